package tokenizer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/segmentio/asm/utf8"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/engine"
)

var errNotUTF8 = errors.New("the text is not valid UTF-8")

// Specials says which special tokens are control ids in a text. The zero value means none.
type Specials struct {
	All    bool
	Tokens []string
}

// Encoder encodes texts in batches, and remembers the words that it has met in
// up to about 100 MB. Use one for each goroutine, and flush it every few hundred kilobytes.
type Encoder struct {
	t      *Tokenizer
	native *engine.Encoder
	texts  [][]uint32
	text   []byte
}

// NewEncoder returns an Encoder for t.
func (t *Tokenizer) NewEncoder() *Encoder {
	e := &Encoder{t: t}
	if t.native != nil {
		e.native = t.native.NewEncoder()
	}
	return e
}

// Add adds a text to the batch, unless it fails. It does not keep text, which must be valid UTF-8.
func (e *Encoder) Add(text []byte, specials Specials) error {
	if !utf8.Valid(text) {
		return errNotUTF8
	}
	if e.native != nil {
		e.native.Add(text, added.Specials(specials))
		return nil
	}
	return e.addHF(text, specials)
}

// addHF works with a library that takes all special tokens or none.
func (e *Encoder) addHF(text []byte, specials Specials) error {
	ids, err := e.t.hf.Encode(nil, text, specials.All || len(specials.Tokens) > 0)
	if err != nil {
		return err
	}
	if !specials.All && len(specials.Tokens) > 0 {
		for _, a := range e.t.spec.Added {
			shouldBeText := a.Special && !slices.Contains(specials.Tokens, a.Content)
			if shouldBeText && bytes.Contains(text, []byte(a.Content)) && slices.Contains(ids, a.ID) {
				return fmt.Errorf("the hf engine cannot keep %q as text beside special tokens that are control ids", a.Content)
			}
		}
	}
	e.texts = append(e.texts, ids)
	return nil
}

// Flush returns the ids of each text since the last Flush. They are valid until the Encoder is used again.
func (e *Encoder) Flush() [][]uint32 {
	texts := e.texts
	if e.native != nil {
		ids, ends := e.native.Flush()
		start := 0
		for _, end := range ends {
			texts, start = append(texts, ids[start:end:end]), end
		}
	}
	e.texts = texts[:0]
	return texts
}
