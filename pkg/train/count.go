package train

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"tokpipe/internal/ordered"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/wordcache"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/progress"
	"tokpipe/pkg/train/internal/words"
)

// countJob is a batch of records, and what was found in it.
type countJob struct {
	batch jsonl.Batch
	// limit is how many of its documents are within the budget, or 0 for all.
	limit       int64
	docs, bytes int64
	counts      jsonl.Counts
	err         error
}

var errEnough = errors.New("the budget is met")

// count reads the records at paths, and counts their pieces.
func (p *training) count(ctx context.Context, paths []string, stats *Stats) (*words.Frequencies, error) {
	paths, stats.EmptyFiles = store.WithoutEmpty(ctx, paths)
	p.Read.Jobs = p.Jobs
	reader, err := jsonl.Open(ctx, paths, p.Read)
	if err != nil {
		return nil, err
	}
	table := new(words.Frequencies)
	workers := make([]*pieceCounter, p.Jobs)
	input := &budgetedReader{reader: reader, scanner: jsonl.Scanner{Field: p.Field},
		docs: cmp.Or(p.MaxDocs, math.MaxInt64), bytes: cmp.Or(p.MaxBytes, math.MaxInt64), limited: p.MaxDocs > 0 || p.MaxBytes > 0}
	read := progress.Report{Phase: "counting", Unit: "bytes"}
	if !input.limited {
		read.Total = store.TotalSize(ctx, paths)
	}
	err = ordered.Map[countJob]{
		Workers: p.Jobs,
		Read:    input.next,
		Work: func(i int, j *countJob) {
			if workers[i] == nil {
				workers[i] = p.newPieceCounter(table)
			}
			workers[i].count(j)
		},
		Emit: func(j *countJob) error {
			stats.Docs += j.docs
			stats.Bytes += j.bytes
			stats.Add(j.counts)
			stats.BudgetMet = j.limit > 0
			read.Done += int64(j.batch.Size())
			progress.Send(ctx, read)
			return j.err
		},
	}.Run(ctx)
	if err != nil {
		return nil, err
	}
	p.gather(slices.DeleteFunc(workers, func(w *pieceCounter) bool { return w == nil }), stats)
	stats.DistinctPieces = table.Len()
	return table, nil
}

func (p *training) gather(workers []*pieceCounter, stats *Stats) {
	var wg sync.WaitGroup
	for _, w := range workers {
		wg.Go(w.counter.Flush)
	}
	wg.Wait()
	marked := map[string]bool{}
	for _, w := range workers {
		stats.Pieces += w.counter.Pieces
		stats.DroppedPieces += w.counter.Dropped
		stats.DroppedBytes += w.counter.DroppedBytes
		maps.Copy(marked, w.marked)
	}
	for _, token := range p.added {
		delete(marked, token.Content)
	}
	if len(marked) > 0 {
		p.Warn(fmt.Sprintf(`records list %s in "_special", but these are not special tokens, and were learned as text; `+
			"name them with --special or --specials-file", someOf(slices.Sorted(maps.Keys(marked)))))
	}
}

// someOf quotes the first few names.
func someOf(names []string) string {
	const most = 5
	list := strings.Trim(fmt.Sprintf("%q", names[:min(len(names), most)]), "[]")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}

// budgetedReader reads batches until a budget is met. It has to parse them to know,
// since a count cannot be taken back.
type budgetedReader struct {
	reader      *jsonl.Reader
	scanner     jsonl.Scanner
	limited     bool
	docs, bytes int64 // what is left of the budget
}

func (b *budgetedReader) next(j *countJob) error {
	if b.docs <= 0 || b.bytes <= 0 {
		return io.EOF
	}
	j.limit = 0
	if !b.limited {
		return b.reader.Claim(&j.batch)
	}
	if err := b.reader.Next(&j.batch); err != nil {
		return err
	}
	before := b.docs
	// The worker meets any other error again, and reports it in its turn.
	_, err := b.scanner.Scan(&j.batch, func(r *jsonl.Record) error {
		b.docs--
		b.bytes -= int64(len(r.Text))
		if b.docs <= 0 || b.bytes <= 0 {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		j.limit = before - b.docs
	}
	return nil
}

// pieceCounter cuts documents into pieces just as the finished tokenizer will, and counts them.
type pieceCounter struct {
	*training
	scanner jsonl.Scanner
	cut     func(text []byte, specials added.Specials)
	counter *words.Counter
	marked  map[string]bool // spellings that records list in "_special"
}

// maxMarked bounds what a worker remembers for a warning.
const maxMarked = 1 << 16

func (p *training) newPieceCounter(table *words.Frequencies) *pieceCounter {
	w := &pieceCounter{training: p, scanner: jsonl.Scanner{Field: p.Field},
		counter: table.NewCounter(cmp.Or(p.MaxPieceLength, math.MaxInt)), marked: map[string]bool{}}
	w.cut = p.pieces.NewCutter(func(text []byte, splitter wordcache.Splitter) {
		if splitter == nil {
			splitter = p.lastSplitter
		}
		w.counter.Add(text, splitter)
	})
	return w
}

func (w *pieceCounter) count(j *countJob) {
	j.docs, j.bytes, j.counts = 0, 0, jsonl.Counts{}
	if j.err = j.batch.Load(); j.err != nil {
		return
	}
	var lastSurrogates int
	j.counts, j.err = w.scanner.Scan(&j.batch, func(r *jsonl.Record) error {
		w.countRecord(r)
		j.bytes += int64(len(r.Text))
		j.docs++
		if j.docs == j.limit {
			lastSurrogates = r.Surrogates
			return errEnough
		}
		return nil
	})
	if errors.Is(j.err, errEnough) {
		j.err = nil
		j.counts.Surrogates += int64(lastSurrogates)
	}
}

func (w *pieceCounter) countRecord(r *jsonl.Record) {
	for _, token := range r.Special.Tokens {
		if len(w.marked) < maxMarked {
			w.marked[token] = true
		}
	}
	specials := added.Specials{All: r.Special.All, Tokens: r.Special.Tokens}
	if !w.ByLine {
		w.cut(r.Text, specials)
		return
	}
	for line := range bytes.Lines(r.Text) {
		w.cut(line, specials)
	}
}

// wholeText is the Splitter that leaves a text as one piece.
type wholeText struct{}

func (wholeText) Append(ends []uint32, text []byte, base uint32) ([]uint32, int) {
	return append(ends, base+uint32(len(text))), len(text)
}
