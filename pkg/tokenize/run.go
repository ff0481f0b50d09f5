package tokenize

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"unicode/utf8"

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
	// Field is where a record has its document. Empty means "text".
	Field string
	// To is "stream" (the default), "jsonl", "raw", "pieces" or "count".
	To string
	// DType is "uint16", "uint32" or "int32". Empty means the narrowest that holds the tokenizer's ids.
	DType string
	Jobs  int
	// Progress, if not nil, gets the bytes of input and the tokens so far.
	Progress func(read, tokens int64)
}

// width is how many bytes an id takes.
func (o *Options) width(s *Scheme) (int, error) {
	switch o.DType {
	case "":
		return s.header.Width, nil
	case "uint32", "int32":
		return 4, nil
	case "uint16":
		if s.header.MaxID > math.MaxUint16 {
			return 0, fmt.Errorf("%s has ids up to %d, which uint16 cannot hold; use --dtype uint32", s.t.Name(), s.header.MaxID)
		}
		return 2, nil
	}
	return 0, fmt.Errorf("--dtype takes uint16, uint32 or int32, not %q", o.DType)
}

// job is a batch of records on its way to the output.
type job struct {
	batch  jsonl.Batch
	docs   []entry
	open   []byte // each record without its closing brace, for the formats that keep records
	out    []byte
	counts jsonl.Counts
	err    error
}

// entry is one record of a job.
type entry struct {
	Document
	source          string
	textBytes       int
	openEnd, outEnd int
}

type worker struct {
	scanner jsonl.Scanner
	encoder *Encoder
}

// Run encodes records to w. After an error, what it has written does not look finished.
func Run(ctx context.Context, w io.Writer, s *Scheme, opt Options) (Stats, error) {
	stats := Stats{Tokenizer: s.t.Name(), Sources: map[string]*Amount{}}
	reader, err := opt.open(ctx)
	if err != nil {
		return stats, err
	}
	out, err := newFormat(w, s, &opt, &stats)
	if err != nil {
		return stats, err
	}
	workers := make([]*worker, max(opt.Jobs, 1))
	var read int64
	err = ordered.Map[job]{
		Workers: len(workers),
		Read:    func(j *job) error { return reader.Next(&j.batch) },
		Work: func(i int, j *job) {
			if workers[i] == nil {
				workers[i] = &worker{jsonl.Scanner{Field: opt.Field}, s.NewEncoder()}
			}
			workers[i].encode(j, &out)
		},
		Emit: func(j *job) error {
			input := filepath.Base(j.batch.Name)
			for i := range j.docs {
				stats.add(cmp.Or(j.docs[i].source, input), j.docs[i].textBytes, j.docs[i].Tokens)
			}
			stats.Counts.Add(j.counts)
			if read += int64(j.batch.Size()); opt.Progress != nil {
				opt.Progress(read, stats.Tokens)
			}
			return cmp.Or(out.write(j), j.err)
		},
	}.Run(ctx)
	if err == nil {
		err = out.finish()
	}
	return stats, err
}

func (o *Options) open(ctx context.Context) (*jsonl.Reader, error) {
	if o.Text == nil {
		return jsonl.Open(ctx, o.Files, o.Read)
	}
	if !utf8.ValidString(*o.Text) {
		return nil, errors.New("--text is not valid UTF-8")
	}
	o.Field = ""
	line := append(jsonl.AppendString([]byte(`{"text":`), *o.Text), "}\n"...)
	return jsonl.NewReader(bytes.NewReader(line), "text", jsonl.ReadOptions{}), nil
}

func (w *worker) encode(j *job, out *format) {
	j.docs, j.open, j.out = j.docs[:0], j.open[:0], j.out[:0]
	j.counts, j.err = w.scanner.Scan(&j.batch, func(r *jsonl.Record) error {
		if err := w.encoder.Add(r); err != nil {
			return err
		}
		if out.replaces != nil {
			j.open = r.AppendOpen(j.open, out.replaces...)
		}
		j.docs = append(j.docs, entry{source: r.Source, textBytes: len(r.Text), openEnd: len(j.open)})
		return nil
	})
	start := 0
	for i, d := range w.encoder.Flush() {
		e := &j.docs[i]
		if e.Document = d; d.Tokens > 0 {
			j.out = out.render(append(j.out, j.open[start:e.openEnd]...), &e.Document)
		}
		start, e.outEnd = e.openEnd, len(j.out)
	}
}
