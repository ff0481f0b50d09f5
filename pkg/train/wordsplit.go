package train

import (
	"iter"
	"sync"
	"unicode/utf8"

	"tokpipe/pkg/internal/simd"
	"tokpipe/pkg/internal/ucd"
)

// A model of characters, such as Llama 2's, may have no pre-tokenizer, so nothing in its file says where a
// word ends. SentencePiece kept to rules when it learned that model, and new tokens keep to ones like them.

type charKind int

const (
	letter charKind = iota
	sign
	space // or the mark that stands for one
	alone // a digit, or any other white space
)

// spaceMark is how such a model spells a space. Pieces keep it where the engine cannot put a space in its place.
const spaceMark = '▁'

// categories are not Go's own, which would make the new tokens depend on the toolchain.
var categories = sync.OnceValue(func() (c struct{ letter, mark, number, control *ucd.Table }) {
	table := func(name string) *ucd.Table {
		set, _ := ucd.Property(name)
		return set.Table()
	}
	c.letter, c.mark, c.number, c.control = table("L"), table("M"), table("N"), table("Cc")
	return c
})

func kindOf(r rune) charKind {
	const zeroWidthNonJoiner, zeroWidthJoiner = 0x200c, 0x200d
	switch c := categories(); {
	case c.letter.Has(r) || c.mark.Has(r) || r == zeroWidthNonJoiner || r == zeroWidthJoiner:
		return letter
	case r == ' ' || r == spaceMark:
		return space
	case c.number.Has(r) || c.control.Has(r) || ucd.Space.Has(r):
		return alone
	}
	return sign
}

// joinable reports whether a new token may hold two characters in a row.
func joinable(left, right rune) bool {
	first, second := kindOf(left), kindOf(right)
	return (second == letter || second == sign) && (first == second || first == space)
}

// badJoints yields the characters in a row that are not joinable.
func badJoints(text string) iter.Seq[[2]rune] {
	return func(yield func([2]rune) bool) {
		var left rune
		for i, right := range text {
			if i > 0 && !joinable(left, right) && !yield([2]rune{left, right}) {
				return
			}
			left = right
		}
	}
}

// isWordLike reports whether text is all letters or all signs, after at most one space.
func isWordLike(text string) bool {
	for range badJoints(text) {
		return false
	}
	return true
}

// wordSplitter cuts between two characters that no token, old or new, can hold in a row. So the
// words have the ids that they have in the whole text. It holds the pairs that only old tokens join.
type wordSplitter map[[2]rune]bool

func newWordSplitter(oldTokens []string) wordSplitter {
	s := wordSplitter{}
	for _, token := range oldTokens {
		for joint := range badJoints(token) {
			s[joint] = true
		}
	}
	return s
}

func (s wordSplitter) Append(ends []uint32, text []byte, base uint32) ([]uint32, int) {
	left, end := utf8.DecodeRune(text)
	for end < len(text) {
		right, size := utf8.DecodeRune(text[end:])
		if !joinable(left, right) && !s[[2]rune{left, right}] {
			if end >= simd.Span {
				break
			}
			ends = append(ends, base+uint32(end))
		}
		left = right
		end += size
	}
	return append(ends, base+uint32(end)), end
}
