package charsmap

import (
	"unicode/utf8"

	"tokpipe/pkg/internal/ucd"
)

const (
	zeroWidthJoiner             = 0x200d
	firstSyllable, lastSyllable = 0xac00, 0xd7a3
	// syllableForms is how many syllables share a consonant and a vowel. The first has no final consonant.
	syllableForms = 28
)

// joined reports whether the characters before and after a place are in one extended grapheme cluster.
// It leaves out the rule for flags, since no cluster with half a flag and something else is short.
func joined(text []byte, at int) bool {
	if text[at-1] < utf8.RuneSelf && text[at] < utf8.RuneSelf {
		return text[at-1] == '\r' && text[at] == '\n'
	}
	left, size := utf8.DecodeLastRune(text[:at])
	right, _ := utf8.DecodeRune(text[at:])
	switch {
	case control.Has(left) || control.Has(right):
		return false
	case attached.Has(right) || prepend.Has(left):
		return true
	case left == zeroWidthJoiner && pictograph.Has(right):
		base, _ := skipBack(text[:at-size], extend)
		return pictograph.Has(base)
	case consonant.Has(right):
		base, linked := skipBack(text[:at], inConjunct)
		return linked && consonant.Has(base)
	}
	return joinedHangul(left, right)
}

// skipBack returns the last character of text that is not in a set, and whether a linker comes after it.
func skipBack(text []byte, set ucd.Set) (base rune, linked bool) {
	for len(text) > 0 {
		c, size := utf8.DecodeLastRune(text)
		if !set.Has(c) {
			return c, linked
		}
		linked = linked || linker.Has(c)
		text = text[:len(text)-size]
	}
	return 0, false
}

func joinedHangul(left, right rune) bool {
	isSyllable := func(c rune) bool { return firstSyllable <= c && c <= lastSyllable }
	switch {
	case leadingJamo.Has(left):
		return leadingJamo.Has(right) || vowelJamo.Has(right) || isSyllable(right)
	case vowelJamo.Has(left) || isSyllable(left) && (left-firstSyllable)%syllableForms == 0:
		return vowelJamo.Has(right) || trailingJamo.Has(right)
	case trailingJamo.Has(left) || isSyllable(left):
		return trailingJamo.Has(right)
	}
	return false
}
