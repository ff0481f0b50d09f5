package tokenize

import (
	"bytes"
	"fmt"
	"slices"

	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokenizer"
	"tokpipe/pkg/tokstream"
)

// Document is an encoded record.
type Document struct {
	// Tokens is what it costs in a shard, with its delimiters. It is 0 for an empty one, which is dropped.
	Tokens int
	// OwnEOS says that the text ended in the EOS, so none was added.
	OwnEOS bool

	text   []uint32
	header *tokstream.Header
}

// AppendIDs appends the document's ids, with its delimiters.
func (d *Document) AppendIDs(dst []uint32) []uint32 {
	if d.Tokens == 0 {
		return dst
	}
	if d.header.AddedBOS {
		dst = append(dst, uint32(d.header.BOS))
	}
	dst = append(dst, d.text...)
	if d.header.AddedEOS && !d.OwnEOS {
		dst = append(dst, uint32(d.header.EOS))
	}
	return dst
}

// Encoder encodes records in batches. Use one for each goroutine.
type Encoder struct {
	scheme *Scheme
	texts  *tokenizer.Encoder
	marked []bool
	docs   []Document
	warned bool
}

// NewEncoder returns an Encoder for s.
func (s *Scheme) NewEncoder() *Encoder { return &Encoder{scheme: s, texts: s.t.NewEncoder()} }

// Add adds a record to the batch, unless it fails. It does not keep r.
func (e *Encoder) Add(r *jsonl.Record) error {
	specials := e.scheme.specials(r)
	if err := e.texts.Add(r.Text, specials); err != nil {
		return jsonl.Bad(err)
	}
	if len(specials.Tokens) > 0 && !e.warned {
		e.warned = e.scheme.checkTags(specials.Tokens)
	}
	e.marked = append(e.marked, specials.All || len(specials.Tokens) > 0)
	return nil
}

// Flush returns a Document for each record since the last Flush. They are valid until the Encoder is used again.
func (e *Encoder) Flush() []Document {
	h := &e.scheme.header
	e.docs = e.docs[:0]
	for i, ids := range e.texts.Flush() {
		d := Document{text: ids, header: h}
		if len(ids) > 0 {
			d.OwnEOS = h.AddedEOS && e.marked[i] && int64(ids[len(ids)-1]) == h.EOS
			d.Tokens = len(ids) + count(h.AddedBOS) + count(h.AddedEOS && !d.OwnEOS)
		}
		e.docs = append(e.docs, d)
	}
	e.marked = e.marked[:0]
	return e.docs
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (s *Scheme) specials(r *jsonl.Record) tokenizer.Specials {
	if s.rules.Special == "marked" {
		return tokenizer.Specials(r.Special)
	}
	return tokenizer.Specials{All: s.rules.Special == "always"}
}

// OwnEOS reports whether text, which is r's, ends in the EOS as a control id.
// A record with ids does not say so itself, though a token stream does.
func (s *Scheme) OwnEOS(r *jsonl.Record, text []byte) bool {
	marked := s.specials(r)
	if !marked.All && len(marked.Tokens) == 0 || s.header.EOS == tokstream.None {
		return false
	}
	eos := s.t.Piece(uint32(s.header.EOS))
	isControl := !s.added[eos].Special || marked.All || slices.Contains(marked.Tokens, eos)
	return isControl && bytes.HasSuffix(text, []byte(eos))
}

// checkTags warns if the tokenizer has none of a record's tags. It reports whether it has.
func (s *Scheme) checkTags(tags []string) bool {
	if slices.ContainsFunc(tags, func(tag string) bool { _, ok := s.added[tag]; return ok }) {
		return false
	}
	if s.rules.Warn != nil {
		s.warnOnce.Do(func() {
			s.rules.Warn(fmt.Sprintf("%s has none of the tags in a record's _special, such as %s, so they are encoded as plain text"+
				" (to make them tokens, give the output of synthgen tags to bpetrain --specials-file)", s.t.Name(), tags[0]))
		})
	}
	return true
}
