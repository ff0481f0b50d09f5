package mix

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/mix/internal/shuffle"
	"tokpipe/pkg/tokenize"
)

const sourceKey = "_source"

// worker turns batches of lines into documents, for any source. Sharing the
// workers keeps every core busy whatever the weights, with one cache a core.
type worker struct {
	opt     *Options
	scanner jsonl.Scanner
	scheme  *tokenize.Scheme // nil if tokens are not counted
	encoder *tokenize.Encoder
}

func (w *worker) parse(c *chunk) {
	if w.scheme != nil && w.encoder == nil {
		w.encoder = w.scheme.NewEncoder()
	}
	c.edited = c.edited[:0]
	c.counts, c.err = w.scanner.Scan(&c.batch, func(r *jsonl.Record) error {
		if w.encoder != nil {
			if err := w.encoder.Add(r); err != nil {
				return err
			}
		}
		d := doc{Doc: shuffle.Doc{TextBytes: len(r.Text), Empty: len(r.Text) == 0}, line: r.Number}
		d.Data, d.tail = c.labelled(r)
		if w.opt.Dedup {
			d.hash = xxh3.Hash128Seed(r.Text, w.reading(r))
		}
		c.docs = append(c.docs, d)
		return nil
	})
	if w.encoder == nil {
		return
	}
	for i, encoded := range w.encoder.Flush() {
		d := &c.docs[i]
		d.tokens, d.Empty = encoded.Tokens, encoded.Tokens == 0
		d.hash.Hi += uint64(encoded.Tokens)
	}
}

// reading tells apart records whose text is the same but whose ids are not,
// because of "_special". They are not repeats after tokenize either. Where
// there is an encoder, the number of tokens shows whether a mark had an effect.
func (w *worker) reading(r *jsonl.Record) uint64 {
	switch {
	case w.encoder != nil || w.opt.IgnoreSpecial || !r.Special.Any():
		return 0
	case r.Special.All:
		return 1
	}
	var sum uint64
	for i, token := range r.Special.Tokens {
		if !slices.Contains(r.Special.Tokens[:i], token) && bytes.Contains(r.Text, []byte(token)) {
			sum += xxh3.HashString(token)
		}
	}
	return sum
}

// relabels reports whether a document that calls its source old gets the name of s.
func (s *source) relabels(old string) bool { return s.named || old == "" }

var newline = []byte{'\n'}

// labelled returns the line of r, in two pieces, with its "_source" set. Every other byte of it stays.
func (c *chunk) labelled(r *jsonl.Record) (head, tail []byte) {
	if !c.source.relabels(r.Source) {
		return r.Line, newline
	}
	start, copied := len(c.edited), 0
	for i := range r.Members {
		if m := &r.Members[i]; string(m.Key) == sourceKey {
			at := cap(r.Line) - cap(m.Value) // the value is a slice of the line
			c.edited = append(append(c.edited, r.Line[copied:at]...), c.source.quotedName...)
			copied = at + len(m.Value)
		}
	}
	if copied == 0 {
		return r.Line[:len(r.Line)-1], c.source.label
	}
	c.edited = append(c.edited, r.Line[copied:]...)
	return c.edited[start:], newline
}

// countsThrough is c.counts for the lines up to the end of its first n
// documents. Where a chunk ends depends on timing, and Stats must not.
func (c *chunk) countsThrough(n int, field string) jsonl.Counts {
	if n == 0 || c.counts == (jsonl.Counts{}) {
		return jsonl.Counts{}
	}
	var last int
	taken, scanner := c.docs[:n], jsonl.Scanner{Field: field}
	counts, _ := scanner.Scan(&c.batch, func(r *jsonl.Record) error {
		if r.Number != taken[0].line {
			return jsonl.Bad(errors.New("refused by the encoder"))
		}
		if taken = taken[1:]; len(taken) > 0 {
			return nil
		}
		last = r.Surrogates
		return io.EOF
	})
	counts.Surrogates += int64(last)
	return counts
}
