package split

import (
	"sync"

	"tokpipe/pkg/internal/ucd"
)

// class is what a pattern asks about a character. Control, format and unassigned characters have none.
type class uint8

const (
	lower class = 1 << iota
	upper
	caseless
	mark
	digit
	white
	newline // CR and LF, which are white too
	punct   // punctuation and symbols

	letter = lower | upper | caseless
)

// tabled is where the class table ends. Emoji are below it.
const tabled = 0x20000

type classTable [tabled]class

type classSet struct {
	set   ucd.Set
	class class
}

var classSets = sync.OnceValue(func() []classSet {
	sets := []classSet{{ucd.Space, white}}
	for name, c := range map[string]class{
		"Ll": lower, "Lu": upper, "Lt": upper, "Lm": caseless, "Lo": caseless, "M": mark, "N": digit, "P": punct, "S": punct,
	} {
		set, _ := ucd.Property(name)
		sets = append(sets, classSet{set, c})
	}
	return sets
})

func newClassTable(sets []classSet) *classTable {
	t := new(classTable)
	for _, s := range sets {
		for _, r := range s.set {
			for c := r.Lo; c <= min(r.Hi, tabled-1); c++ {
				t[c] = s.class
			}
		}
	}
	t['\r'], t['\n'] = white|newline, white|newline
	return t
}

var (
	regexClasses = sync.OnceValue(func() *classTable { return newClassTable(classSets()) })
	// The Digits pre-tokenizer knows a few more digits than the regex engines do.
	digitsClasses = sync.OnceValue(func() *classTable {
		return newClassTable(append([]classSet{{ucd.Numeric, digit}}, classSets()...))
	})
)

func (t *classTable) of(r rune) class {
	if uint32(r) < tabled {
		return t[r]
	}
	return rareClass(r)
}

func rareClass(r rune) class {
	for _, s := range classSets() {
		if s.set.Has(r) {
			return s.class
		}
	}
	return 0
}

// isCJK reports whether DeepSeek's second split takes r.
func isCJK(r rune) bool {
	return uint32(r-0x4e00) <= 0x9fa5-0x4e00 || uint32(r-0x3040) <= 0x30ff-0x3040
}
