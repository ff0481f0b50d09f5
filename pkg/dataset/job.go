package dataset

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
	"tokpipe/pkg/dataset/internal/card"
	"tokpipe/pkg/dataset/internal/pick"
	"tokpipe/pkg/dataset/internal/row"
	"tokpipe/pkg/dataset/internal/textual"
	"tokpipe/pkg/progress"
)

type job struct {
	batches
	foreign bool
	done    int64
	turn    *turn
	// bundle, if not nil, has the small files that the job has yet to read.
	bundle *feed

	picker pick.Picker
	shaped card.Scratch
	counts Counts
	// marks are the counts at each record, so that those of a limited run do not depend on its batches.
	marks    []Counts
	unread   []unreadAt
	firstBad error
	err      error
}

// unreadAt is an unread file, and how many records of its job come before it.
type unreadAt struct {
	*unread
	records int64
}

// unfinished reports whether the job stopped at a bound in bytes, so that more work yields more records.
func (j *job) unfinished() bool { return j.bundle != nil || j.hasMore() }

// hasMore reports whether another Each of the batch yields more rows.
func (j *job) hasMore() bool {
	batch, ok := j.batch.(interface{ More() bool })
	return ok && batch.More()
}

func (r *run) work(j *job, selection *pick.Selection) {
	j.picker.Selection, j.picker.Out = selection, j.picker.Out[:0]
	j.counts, j.marks, j.unread, j.firstBad, j.err = Counts{}, j.marks[:0], j.unread[:0], nil, nil
	if j.bundle == nil {
		r.pick(j)
		return
	}
	for j.err == nil && len(j.picker.Out) < bundleOutput {
		if !j.hasMore() {
			j.err = j.bundle.next(j)
		}
		if j.err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			j.done = j.bundle.done
			j.bundle, j.err = nil, nil
			return
		}
		if j.err == nil {
			r.pick(j)
		}
	}
}

// pick adds the records of the job's batch.
func (r *run) pick(j *job) {
	p := &j.picker
	p.Foreign, p.File = j.foreign, j.turn.file.Name
	if u, ok := j.batch.(*unread); ok {
		j.unread = append(j.unread, unreadAt{u, j.counts.Records})
	}
	damage := j.batch.Each(func(next *row.Row) bool {
		err := next.Err
		p.Counts = (pick.Counts{})
		if err == nil && !next.Blank {
			err = j.add(next)
		}
		if err != nil && (j.firstBad == nil || next.MayBeCut) {
			j.firstBad = store.Locate(j.batch.Place(next.Number), err)
		}
		if err != nil && (!r.opt.Read.SkipBad && !errors.Is(err, textual.ErrUnwanted) || next.MayBeCut) {
			j.err = j.firstBad
			return false
		}
		j.counts.addRow(next, p.Counts, err != nil)
		for r.limit >= 0 && int64(len(j.marks)) < j.counts.Records {
			j.marks = append(j.marks, j.counts)
		}
		return true
	})
	j.err = j.turn.place(r.feed.ctx, cmp.Or(j.err, damage))
}

// add makes the records of a row, once the card has had its say.
func (j *job) add(read *row.Row) error {
	shaped, err := j.turn.file.Config.Rules.Apply(read, &j.shaped)
	switch {
	case err != nil:
		return err
	case shaped == nil:
		j.picker.Filtered++
		return nil
	}
	return j.picker.Add(shaped)
}

func (r *run) emit(ctx context.Context, j *job) error {
	out := j.picker.Out
	if left := r.limit - r.stats.Records; r.limit >= 0 && j.counts.Records >= left {
		end := 0
		for range left {
			end += bytes.IndexByte(out[end:], '\n') + 1
		}
		out, j.counts, j.err = out[:end], j.marks[left-1], io.EOF
		j.counts.Records = left
	}
	for _, u := range j.unread {
		if r.limit < 0 || r.stats.Records+u.records < r.limit {
			r.noteUnread(u.unread)
		}
	}
	r.stats.add(j.counts)
	r.firstBad = cmp.Or(r.firstBad, j.firstBad)
	report := progress.Report{Done: j.done, Total: r.feed.total, Unit: "bytes", Note: human.Count(r.stats.Records) + " records"}
	if r.limit >= 0 {
		report = progress.Report{Done: r.stats.Records, Total: r.limit, Unit: "records"}
	}
	progress.Send(ctx, report)
	if r.opt.Progress != nil {
		r.opt.Progress(j.done, r.feed.total, r.stats.Records)
	}
	return cmp.Or(r.out.WriteLines(out), r.out.Flush(), j.err)
}
