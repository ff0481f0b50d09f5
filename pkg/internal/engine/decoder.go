package engine

import (
	"strconv"
	"strings"
)

// Decoder turns ids back into text. It is read-only, and may be shared.
type Decoder struct {
	vocab *Vocab
	// A file's decoder works on each token until a step joins them, and then on the whole text.
	each, whole []decodeStep
	texts       *Vocab // what the steps in each make of a token that does not start the text
}

// A decodeStep changes a token or the whole text. first says that it starts the text.
type decodeStep func(text string, first bool) string

// NewDecoder fails with an UnsupportedError for a decoder that it lacks.
func NewDecoder(spec *Spec, vocab *Vocab) (*Decoder, error) {
	d := &Decoder{vocab: vocab}
	steps := &d.each
	for _, c := range spec.Decoder.Steps() {
		if c.Type != "Fuse" {
			step, err := compileDecoder(c)
			if err != nil {
				return nil, err
			}
			*steps = append(*steps, step)
		}
		if c.Type == "Fuse" || c.Type == "ByteLevel" {
			steps = &d.whole
		}
	}
	if spec.Decoder == nil { // the reference then puts spaces between tokens
		d.each = append(d.each, func(token string, first bool) string {
			if first {
				return token
			}
			return " " + token
		})
	}
	texts := make([]string, vocab.Len())
	for id := range texts {
		texts[id] = run(d.each, vocab.Token(uint32(id)), false)
	}
	if spec.Tiktoken { // tiktoken keeps its specials out of the byte-level spelling
		for _, token := range spec.Added {
			texts[token.ID] = token.Content
		}
		d.each = nil
	}
	d.texts = newVocab(texts)
	return d, nil
}

func run(steps []decodeStep, text string, first bool) string {
	for _, step := range steps {
		text = step(text, first)
	}
	return text
}

func compileDecoder(c Component) (decodeStep, error) {
	switch {
	case c.Type == "ByteLevel":
		return func(token string, _ bool) string {
			if raw, ok := AppendStoodFor(make([]byte, 0, 64), token); ok {
				return string(raw)
			}
			return token
		}, nil
	case c.Type == "ByteFallback":
		return func(token string, _ bool) string {
			if b, ok := fallbackByte(token); ok {
				return string([]byte{b})
			}
			return token
		}, nil
	case c.Type == "Replace" && c.Pattern.String != nil:
		return func(text string, _ bool) string { return strings.ReplaceAll(text, *c.Pattern.String, c.Content) }, nil
	case c.Type == "Metaspace":
		return func(token string, first bool) string {
			if first && c.prependScheme() != "never" {
				return strings.ReplaceAll(token, c.Replacement, "")
			}
			return strings.ReplaceAll(token, c.Replacement, " ")
		}, nil
	case c.Type == "Strip":
		return func(text string, _ bool) string {
			for range min(c.Start, len(text)) {
				text = strings.TrimPrefix(text, c.Content)
			}
			for range min(c.Stop, len(text)) {
				text = strings.TrimSuffix(text, c.Content)
			}
			return text
		}, nil
	}
	return nil, unsupported("the decoder %q", c.Type)
}

// fallbackByte reads a token such as <0x0A>.
func fallbackByte(token string) (b byte, ok bool) {
	if len(token) != len("<0x00>") || token[:3] != "<0x" || token[5] != '>' {
		return 0, false
	}
	n, err := strconv.ParseUint(token[3:5], 16, 8)
	return byte(n), err == nil
}

// Text returns what id stands for in the middle of a text.
func (d *Decoder) Text(id uint32) string { return d.texts.Token(id) }

// Append appends the text of ids.
func (d *Decoder) Append(dst []byte, ids []uint32) []byte {
	start := len(dst)
	if len(ids) > 0 && len(d.each) > 0 {
		dst, ids = append(dst, run(d.each, d.vocab.Token(ids[0]), true)...), ids[1:]
	}
	for _, id := range ids {
		dst = append(dst, d.texts.Token(id)...)
	}
	if len(d.whole) > 0 {
		dst = append(dst[:start], run(d.whole, string(dst[start:]), true)...)
	}
	return dst
}
