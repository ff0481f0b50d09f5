package tokenize

import (
	"cmp"
	"context"
	"io"

	"tokpipe/internal/ordered"
	"tokpipe/pkg/jsonl"
)

// Options are the choices of Run and Decode.
type Options struct {
	// Files are read in turn; "-" is stdin.
	Files []string
	// Text, if not nil, is the one document to encode, in place of Files.
	Text *string
	Read jsonl.ReadOptions
	// Field is where a record has its document. Empty means "text". A scheme that Composes goes by its Rules instead.
	Field string
	// To is "stream" (the default), "jsonl", "raw", "pieces" or "count".
	To string
	// DType is "uint16", "uint32" or "int32". Empty means the narrowest that holds the tokenizer's ids.
	DType string
	Jobs  int
	// Progress, if not nil, gets the bytes of input and the tokens so far. Package progress is the general way.
	Progress func(read, tokens int64)
}

// Run encodes records to w, and passes on the documents of token streams that s
// Accepts. After an error, what it has written does not look finished.
func Run(ctx context.Context, w io.Writer, s *Scheme, opt Options) (Stats, error) {
	m := newMeter(ctx, &opt)
	m.stats.Tokenizer = s.t.Name()
	m.stats.Template = s.Template()
	in, err := newInput(ctx, s, &opt)
	if err != nil {
		return m.stats, err
	}
	defer in.ahead.Close()
	out, err := newSink(w, s, &opt, &m.stats)
	if err != nil {
		return m.stats, err
	}
	droppedBefore := s.t.Dropped()
	workers := make([]*encodeWorker, max(opt.Jobs, 1))
	err = ordered.Map[encodeJob]{
		Workers: len(workers),
		Read:    in.next,
		Work: func(i int, j *encodeJob) {
			if workers[i] == nil {
				scanner := jsonl.Scanner{Field: opt.Field, NoText: s.Composes()}
				workers[i] = &encodeWorker{scanner: scanner, encoder: s.newEncoder(out.width), out: out}
				workers[i].encoder.onlyCounts = opt.To == "count"
			}
			workers[i].work(j)
		},
		Emit: func(j *encodeJob) error {
			m.add(ctx, &j.tally)
			err := cmp.Or(out.write(j), j.err)
			j.trim()
			return err
		},
	}.Run(ctx)
	m.finish(ctx)
	m.stats.DroppedChars = s.t.Dropped() - droppedBefore
	s.warnOfDropped(m.stats.DroppedChars)
	if err == nil {
		err = out.finish()
	}
	return m.stats, err
}
