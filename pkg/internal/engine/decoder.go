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
	// short has those texts again, by id, so that one move copies one.
	short []shortText
}

// shortText is a token's text, with its length in the last byte. That is 0 if the text is empty or does not fit.
type shortText [16]byte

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
	d.short = make([]shortText, len(texts))
	for id, text := range texts {
		if short := &d.short[id]; len(text) < len(short) && vocab.Token(uint32(id)) != "" {
			short[len(short)-1] = byte(copy(short[:], text))
		}
	}
	return d, nil
}

func run(steps []decodeStep, text string, first bool) string {
	for _, step := range steps {
		text = step(text, first)
	}
	return text
}

// compileDecoder is the table of decoders.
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

// Append appends the text of ids, and reports whether each has a token. If not, it returns dst as it was.
func (d *Decoder) Append(dst []byte, ids []uint32) ([]byte, bool) {
	start := len(dst)
	if len(ids) > 0 && len(d.each) > 0 {
		first := d.vocab.Token(ids[0])
		if first == "" {
			return dst, false
		}
		dst, ids = append(dst, run(d.each, first, true)...), ids[1:]
	}
	for {
		var taken int
		dst, taken = d.appendShort(dst, ids)
		if taken == len(ids) {
			break
		}
		if d.vocab.Token(ids[taken]) == "" {
			return dst[:start], false
		}
		dst = append(dst, d.texts.Token(ids[taken])...)
		ids = ids[taken+1:]
	}
	if len(d.whole) > 0 {
		dst = append(dst[:start], run(d.whole, string(dst[start:]), true)...)
	}
	return dst, true
}

// appendShort takes ids for as long as their texts are short and dst has room, and returns how many it took.
// It writes beyond the end of what it appends.
func (d *Decoder) appendShort(dst []byte, ids []uint32) ([]byte, int) {
	const size = len(shortText{})
	short, room, end := d.short, dst[:cap(dst)], len(dst)
	for i, id := range ids {
		if int(id) >= len(short) || short[id][size-1] == 0 || end+size > len(room) {
			return room[:end], i
		}
		*(*shortText)(room[end:]) = short[id]
		end += int(short[id][size-1])
	}
	return room[:end], len(ids)
}
