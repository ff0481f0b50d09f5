package norm

import (
	"cmp"
	"slices"
)

// props is what is known of one character: from the low bits up, its combining
// class (renumbered, in the same order), some flags and its place in records.
type props uint32

const class props = 63

const (
	notNFD  props = 64 << iota // the character alone is changed by NFD
	notNFKD                    // and so on
	notNFC
	notNFKC
	notLower
	joinsNext // it is the first of some composition
	joinsPrevious
)

const recordShift = 13

func propsOf(r rune) props { return blocks[blockOf[r>>6]][r&63] }

// propsOfThree is propsOf for the three-byte character that text starts with.
func propsOfThree(text []byte) props {
	return blocks[blockOf[uint(text[0]&15)<<6|uint(text[1]&63)]][text[2]&63]
}

// The fields of a record.
const (
	canonical = iota
	compatible
	lowered
)

func (p props) field(i int) string {
	at := int(p >> recordShift)
	for range i {
		at += 1 + int(records[at])
	}
	return records[at+1:][:records[at]]
}

// Hangul syllables are a leading consonant, a vowel and perhaps a trailing consonant.
const (
	syllableBase, syllables = 0xAC00, leads * vowels * trails
	leadBase, leads         = 0x1100, 19
	vowelBase, vowels       = 0x1161, 21
	trailBase, trails       = 0x11A7, 28 // the first stands for none
)

func within(r, base, count rune) bool { return uint32(r-base) < uint32(count) }

type composition struct{ first, second, result rune }

// compose returns the character that a and b make together, if any.
func compose(a, b rune) (rune, bool) {
	switch {
	case within(a, leadBase, leads) && within(b, vowelBase, vowels):
		return syllableBase + ((a-leadBase)*vowels+b-vowelBase)*trails, true
	case within(a, syllableBase, syllables):
		return a + b - trailBase, (a-syllableBase)%trails == 0 && within(b, trailBase+1, trails-1)
	}
	i, ok := slices.BinarySearchFunc(compositions[:], composition{first: a, second: b}, func(x, y composition) int {
		return cmp.Or(int(x.first-y.first), int(x.second-y.second))
	})
	if !ok {
		return 0, false
	}
	return compositions[i].result, true
}
