package tokenize

import (
	"cmp"
	"context"
	"io"

	"tokpipe/internal/ordered"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokstream"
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
	// Progress, if not nil, gets the bytes of input and the tokens so far. Package progress is the general way.
	Progress func(read, tokens int64)
}

// encodeJob is a batch of records, or of a stream's documents, on its way to the output.
type encodeJob struct {
	docs.Batch
	lines jsonl.Batch
	name  string // of the input
	// streamWidth is the bytes of an id if the documents came encoded, and else 0.
	streamWidth int
	out         []byte // the records, if the output is JSONL
	err         error
}

type encodeWorker struct {
	scanner jsonl.Scanner
	encoder *Encoder
	ids     []uint32
}

// Run encodes records to w, and passes on the documents of token streams that s
// Accepts. After an error, what it has written does not look finished.
func Run(ctx context.Context, w io.Writer, s *Scheme, opt Options) (Stats, error) {
	m := newMeter(ctx, &opt)
	m.stats.Tokenizer = s.t.Name()
	in, err := newInput(ctx, s, &opt)
	if err != nil {
		return m.stats, err
	}
	out, err := newSink(w, s, &opt, &m.stats)
	if err != nil {
		return m.stats, err
	}
	workers := make([]*encodeWorker, max(opt.Jobs, 1))
	err = ordered.Map[encodeJob]{
		Workers: len(workers),
		Read:    in.next,
		Work: func(i int, j *encodeJob) {
			if workers[i] == nil {
				workers[i] = &encodeWorker{scanner: jsonl.Scanner{Field: opt.Field}, encoder: s.NewEncoder()}
			}
			if j.streamWidth > 0 {
				workers[i].pass(j, out.width)
			} else {
				workers[i].encode(j, &out)
			}
		},
		Emit: func(j *encodeJob) error {
			m.count(ctx, &j.Batch, j.name, out.width)
			return cmp.Or(out.write(j), j.err)
		},
	}.Run(ctx)
	if err == nil {
		err = out.finish()
	}
	return m.stats, err
}

// pass stores the ids of a stream's documents as encode would have: back to back, in the output's width.
func (w *encodeWorker) pass(j *encodeJob, width int) {
	j.err = nil
	for i := range j.Docs {
		d := &j.Docs[i]
		w.ids = tokstream.ParseIDs(w.ids[:0], d.IDs, j.streamWidth)
		d.IDs = j.KeepIDs(w.ids, width)
	}
}

func (w *encodeWorker) encode(j *encodeJob, out *sink) {
	j.Reset()
	j.Size, j.out = j.lines.Size(), j.out[:0]
	j.Counts, j.err = w.scanner.Scan(&j.lines, func(r *jsonl.Record) error {
		if err := w.encoder.Add(r); err != nil {
			return err
		}
		d := docs.Doc{Doc: tokstream.Doc{Source: r.Source, TextBytes: len(r.Text)}}
		if out.render != nil {
			d.Record = j.KeepOpen(r, idFields)
		}
		j.Docs = append(j.Docs, d)
		return nil
	})
	for i, encoded := range w.encoder.Flush() {
		d := &j.Docs[i]
		w.ids = encoded.AppendIDs(w.ids[:0])
		d.IDs, d.OwnEOS = j.KeepIDs(w.ids, out.width), encoded.OwnEOS
		if out.render != nil && len(w.ids) > 0 {
			j.out = out.render(j.out, d.Record, w.ids)
		}
	}
}
