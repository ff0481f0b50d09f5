package tokenize

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"unicode/utf8"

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

// encodeJob is a batch of records on its way to the output.
type encodeJob struct {
	docs.Batch
	lines jsonl.Batch
	out   []byte // the records, if the output is JSONL
	err   error
}

type encodeWorker struct {
	scanner jsonl.Scanner
	encoder *Encoder
	ids     []uint32
}

// Run encodes records to w. After an error, what it has written does not look finished.
func Run(ctx context.Context, w io.Writer, s *Scheme, opt Options) (Stats, error) {
	m := newMeter(ctx, &opt)
	m.stats.Tokenizer = s.t.Name()
	reader, err := opt.open(ctx)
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
		Read:    func(j *encodeJob) error { return reader.Next(&j.lines) },
		Work: func(i int, j *encodeJob) {
			if workers[i] == nil {
				workers[i] = &encodeWorker{scanner: jsonl.Scanner{Field: opt.Field}, encoder: s.NewEncoder()}
			}
			workers[i].encode(j, &out)
		},
		Emit: func(j *encodeJob) error {
			m.count(ctx, &j.Batch, j.lines.Name, out.width)
			return cmp.Or(out.write(j), j.err)
		},
	}.Run(ctx)
	if err == nil {
		err = out.finish()
	}
	return m.stats, err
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
