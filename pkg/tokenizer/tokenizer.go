// Package tokenizer encodes text to the ids that Hugging Face tokenizers gives
// for a tokenizer.json, and that their own libraries give for the other files
// which Load takes, and decodes them.
// What it cannot reproduce, it refuses at load time.
//
// Only the text is encoded: a file's template, truncation, padding and dropout
// are never applied. The spelling of a special token is plain text unless the
// caller says otherwise, so that a web page cannot end a document.
package tokenizer

import (
	"fmt"
	"sync"
	"unicode/utf8"

	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/hfengine"
	"tokpipe/pkg/internal/tokconfig"
)

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	origin *origin
	sha256 string
	spec   *engine.Spec
	vocab  *engine.Vocab

	// One of the two engines is set.
	native *engine.Pipeline
	hf     *hfengine.Engine

	encoders sync.Pool
	decoder  func() (*engine.Decoder, error)
	specials func() tokconfig.Specials
	warn     func(format string, args ...any)
}

// AddedToken is a token that is cut out of a text before the merges.
type AddedToken struct {
	Content string
	ID      uint32
	// Special tokens are cut out only on request.
	Special bool
}

// Name is the Hub or tiktoken name that was loaded, or the base name of the file or folder.
func (t *Tokenizer) Name() string { return t.origin.name }

// SHA256 identifies the tokenizer, in hex. It is the checksum of the file, and
// of all that decides its ids and lies elsewhere, such as a rank file's pattern.
func (t *Tokenizer) SHA256() string { return t.sha256 }

// VocabSize is the number of tokens, added ones included.
func (t *Tokenizer) VocabSize() int { return t.vocab.Count() }

// MaxID is the largest id. Ids may have gaps, so size an embedding by this.
func (t *Tokenizer) MaxID() uint32 { return uint32(t.vocab.Len() - 1) }

// ID searches for a token as the vocabulary spells it, among the added ones first.
func (t *Tokenizer) ID(token string) (id uint32, ok bool) {
	for _, a := range t.spec.Added {
		if a.Content == token {
			return a.ID, true
		}
	}
	return t.vocab.Find(token)
}

// AddedTokens lists the added tokens in the file's order.
func (t *Tokenizer) AddedTokens() []AddedToken {
	tokens := make([]AddedToken, len(t.spec.Added))
	for i, a := range t.spec.Added {
		tokens[i] = AddedToken{a.Content, a.ID, a.Special}
	}
	return tokens
}

// PadID is the padding token that the file names, or else its special token with a usual spelling for one.
// For a format that needs the settings beside it, such as vocab.json, the one that those name comes last.
func (t *Tokenizer) PadID() (id uint32, ok bool) {
	spellings := append([]string{t.spec.PadToken}, tokconfig.Usual("pad_token")...)
	if settings := t.origin.settings; settings != nil {
		spellings = append(spellings, settings.Named["pad_token"].Content)
	}
	for _, spelling := range spellings {
		for _, a := range t.spec.Added {
			if a.Special && a.Content == spelling {
				return a.ID, true
			}
		}
	}
	return 0, false
}

// Dropped counts the characters that were left out of all the texts that were encoded and flushed,
// for want of a token and of an unknown token. The hf engine does not count them.
func (t *Tokenizer) Dropped() int64 {
	if t.native == nil {
		return 0
	}
	return t.native.Dropped()
}

// Encode appends the ids of text, which must be valid UTF-8. For many texts an Encoder is faster.
func (t *Tokenizer) Encode(dst []uint32, text string) ([]uint32, error) {
	return t.EncodeSpecial(dst, text, Specials{})
}

// EncodeSpecial is Encode for a text in which the spellings of specials stand for their control ids.
func (t *Tokenizer) EncodeSpecial(dst []uint32, text string, specials Specials) ([]uint32, error) {
	e, ok := t.encoders.Get().(*Encoder)
	if !ok {
		e = t.NewEncoder()
	}
	defer t.encoders.Put(e)
	e.text = append(e.text[:0], text...)
	if err := e.Add(e.text, specials); err != nil {
		return dst, err
	}
	return append(dst, e.Flush()[0]...), nil
}

// Decode appends the text of ids, special tokens included. If the ids start or
// end inside a character, so does the text.
func (t *Tokenizer) Decode(dst []byte, ids []uint32) ([]byte, error) {
	var unsupported error
	if t.hf == nil {
		var d *engine.Decoder
		if d, unsupported = t.decoder(); unsupported == nil {
			if text, ok := d.Append(dst, ids); ok {
				return text, nil
			}
		}
	}
	for _, id := range ids {
		if t.vocab.Token(id) == "" {
			return dst, fmt.Errorf("%s has no token with the id %d", t.Name(), id)
		}
	}
	if t.hf != nil {
		return t.hf.Decode(dst, ids)
	}
	return dst, fmt.Errorf("%s: %w; decode with the hf engine", t.Name(), unsupported)
}

// Piece returns the text of one token, which may be part of a character. For a
// model whose tokens do not simply join, it is the vocabulary's spelling.
func (t *Tokenizer) Piece(id uint32) string {
	if d, err := t.decoder(); err == nil && t.spec.Decoder != nil {
		return d.Text(id)
	}
	return t.vocab.Token(id)
}

// Normalize appends text, which must be valid UTF-8, as the tokenizer's normalizer leaves it.
func (t *Tokenizer) Normalize(dst, text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return dst, errNotUTF8
	}
	newNormalizer, err := engine.CompileNormalizers(t.spec.Normalizer.Steps())
	if err != nil {
		return dst, err
	}
	return append(dst, newNormalizer().Apply(text)...), nil
}
