package train

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"unicode/utf8"

	"tokpipe/pkg/internal/bpejson"
	"tokpipe/pkg/internal/ucd"
	"tokpipe/pkg/jsonl"
)

// cutter finds the added tokens in a text where the finished tokenizer will.
type cutter struct {
	byFirst  [256][]bpejson.Added // the longest first
	hasWords bool
}

func newCutter(tokens []bpejson.Added) *cutter {
	c := new(cutter)
	for _, token := range tokens {
		c.byFirst[token.Content[0]] = append(c.byFirst[token.Content[0]], token)
		c.hasWords = c.hasWords || !token.Special
	}
	for _, list := range c.byFirst {
		slices.SortFunc(list, func(a, b bpejson.Added) int { return cmp.Compare(len(b.Content), len(a.Content)) })
	}
	return c
}

// gaps yields the text between the reserved words and the marked specials.
func (c *cutter) gaps(text []byte, marked jsonl.Special) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start := 0
		for i := 0; i < len(text) && (c.hasWords || marked.Any()); i++ {
			for _, token := range c.byFirst[text[i]] {
				if !bytes.HasPrefix(text[i:], []byte(token.Content)) {
					continue
				}
				// A match that does not count still hides those that overlap it.
				end := i + len(token.Content)
				plain := token.Special && !marked.All && !slices.Contains(marked.Tokens, token.Content)
				inWord := token.SingleWord && (endsWithWord(text[:i]) || startsWithWord(text[end:]))
				if !plain && !inWord {
					if !yield(text[start:i]) {
						return
					}
					start = end
				}
				i = end - 1
				break
			}
		}
		yield(text[start:])
	}
}

func startsWithWord(text []byte) bool {
	r, _ := utf8.DecodeRune(text)
	return ucd.Word.Has(r)
}

func endsWithWord(text []byte) bool {
	r, _ := utf8.DecodeLastRune(text)
	return ucd.Word.Has(r)
}
