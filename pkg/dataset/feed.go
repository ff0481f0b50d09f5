package dataset

import (
	"context"
	"io"
	"slices"

	"tokpipe/internal/store/fetch"
	"tokpipe/pkg/dataset/internal/catalog"
	"tokpipe/pkg/dataset/internal/parquet"
	"tokpipe/pkg/dataset/internal/pick"
	"tokpipe/pkg/part"
)

// mostAhead is how many remote files are opened before their turn, to hide their round trips.
const mostAhead = 6

// feed hands out the rows of this part, after --skip, in batches.
type feed struct {
	ctx       context.Context
	opt       *Options
	selection *pick.Selection
	queue     *fetch.Queue

	waiting  []*turn // not yet started
	started  []*turn // the first is being read
	skip     int64   // rows yet to pass over
	dealt    int64   // rows of text files that the parts have shared
	finished int     // files
	// done and total are stored bytes of this part's files. total is 0 if it is not known.
	done, total int64
}

// turn is a file's place in the run.
type turn struct {
	file catalog.File
	// mine is false for another part's file, which is opened only to count rows for --skip.
	mine bool
	// slice is this part's share of the file's rows.
	slice part.Part

	ready   chan struct{}
	open    *openFile
	scanner *parquet.Scanner
	rows    int64 // that the scanner began with
	skipped int64
	err     error
}

func newFeed(ctx context.Context, files []catalog.File, selection *pick.Selection, opt *Options) *feed {
	f := &feed{ctx: ctx, opt: opt, selection: selection, queue: fetch.NewQueue(ctx), skip: opt.Skip}
	p, sized := opt.Read.Part, true
	byFile := len(slices.DeleteFunc(slices.Clone(files), func(file catalog.File) bool { return file.IsStream() })) >= p.Count
	var index int64
	for _, file := range files {
		t := &turn{file: file, mine: true}
		switch {
		case file.IsStream():
		case byFile:
			t.mine = p.Has(index)
			index++
		default:
			t.slice = p
		}
		f.waiting = append(f.waiting, t)
		if t.mine {
			f.total, sized = f.total+file.Size, sized && file.Size >= 0
		}
	}
	if !sized {
		f.total = 0
	}
	return f
}

// next fills j with a batch, or returns io.EOF.
func (f *feed) next(j *job) error {
	for {
		f.start()
		if len(f.started) == 0 {
			return io.EOF
		}
		t := f.started[0]
		<-t.ready
		if t.err != nil {
			return t.err
		}
		f.skip, t.skipped = f.skip-t.skipped, 0
		if err := f.read(t, j); err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			j.foreign = t.file.Remote != nil
			return err
		}
		t.open.close()
		if t.mine {
			f.done += t.file.Size
		}
		f.started[0], f.started, f.finished = nil, f.started[1:], f.finished+1
	}
}

// start opens the next file, and more of them as the run goes on. What is
// wanted of a file is not known while rows before it are still being skipped.
func (f *feed) start() {
	for len(f.waiting) > 0 {
		t := f.waiting[0]
		if n := len(f.started); n > 0 && (f.skip > 0 || t.file.Remote == nil || n > min(2*f.finished+1, mostAhead)) {
			return
		}
		f.waiting[0], f.waiting = nil, f.waiting[1:]
		if !t.mine && f.skip == 0 {
			continue
		}
		var before chan struct{}
		if n := len(f.started); n > 0 {
			before = f.started[n-1].ready
		}
		t.ready, f.started = make(chan struct{}), append(f.started, t)
		go f.prepare(t, f.skip, before)
	}
}

func (f *feed) prepare(t *turn, skip int64, before chan struct{}) {
	defer close(t.ready)
	t.open, t.err = open(f.ctx, t.file, f.opt)
	if before != nil {
		<-before // ranges are fetched in the order that they are queued
	}
	if t.err != nil || t.open.table == nil {
		return
	}
	starts := t.open.table.GroupStarts()
	t.skipped = min(skip, starts[len(starts)-1])
	from, to := sliceOf(starts, t.skipped, t.slice)
	if !t.mine {
		return
	}
	queue := f.queue
	if t.file.Remote == nil {
		queue = nil
	}
	paths, all := f.selection.Paths()
	t.scanner, t.err = t.open.table.Scan(f.ctx, paths, all, from, to, queue)
	t.rows = to - from
}

// sliceOf returns a part's run of the rows from first on: whole row groups, if there are enough.
func sliceOf(starts []int64, first int64, p part.Part) (from, to int64) {
	end, i, n := starts[len(starts)-1], int64(p.Index), int64(max(p.Count, 1))
	after, _ := slices.BinarySearch(starts, first+1)
	edges := append([]int64{first}, starts[after:]...)
	if groups := int64(len(edges) - 1); groups >= n {
		return edges[groups*i/n], edges[groups*(i+1)/n]
	}
	return first + (end-first)*i/n, first + (end-first)*(i+1)/n
}

func (f *feed) read(t *turn, j *job) error {
	switch {
	case t.scanner != nil:
		err := t.scanner.Next(&j.table)
		j.batch, j.done = &j.table, f.done+int64(float64(t.file.Size)*(1-float64(t.scanner.Left())/float64(max(t.rows, 1))))
		return err
	case t.open.text == nil || !t.mine && f.skip == 0:
		return io.EOF
	}
	if err := t.open.text.Next(&j.text); err != nil {
		return err
	}
	j.batch, j.done = &j.text, f.done+t.open.in.Stored()
	j.text.Keep(func() bool {
		if f.skip > 0 {
			f.skip--
			return false
		}
		if !t.slice.Whole() {
			f.dealt++
		}
		return t.mine && t.slice.Has(f.dealt-1)
	})
	return nil
}
