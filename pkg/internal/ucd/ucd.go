// Package ucd holds the Unicode classes that decide token ids.
//
// They are probed from Hugging Face tokenizers and committed, because Go's own
// tables follow another version of Unicode and change with the toolchain.
package ucd

import "sort"

// A Range is the code points from Lo to Hi, both included.
type Range struct{ Lo, Hi rune }

// A Set is a sorted list of ranges that do not touch. Those of this package
// are shared, and must not be changed.
type Set []Range

// Has reports whether r is in s.
func (s Set) Has(r rune) bool {
	lo, hi := 0, len(s)
	for lo < hi {
		if mid := int(uint(lo+hi) / 2); s[mid].Hi < r {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo < len(s) && s[lo].Lo <= r
}

// A Table is a Set that answers for the first 65,536 code points with one read.
type Table struct {
	bits [1 << 16 / 64]uint64
	set  Set
}

// Table returns s as a Table.
func (s Set) Table() *Table {
	t := &Table{set: s}
	for _, span := range s {
		for r := span.Lo; r <= min(span.Hi, 0xffff); r++ {
			t.bits[r/64] |= 1 << (r % 64)
		}
	}
	return t
}

// Has reports whether r is in the set.
func (t *Table) Has(r rune) bool {
	if uint32(r) <= 0xffff {
		return t.bits[uint32(r)/64]>>(uint32(r)%64)&1 != 0
	}
	return t.set.Has(r)
}

type scriptRange struct {
	lo, hi rune
	script uint8
}

// Script numbers the scripts that the pre-tokenizer UnicodeScripts tells apart. It is 0 for a character that goes with any.
func Script(r rune) uint8 {
	i := sort.Search(len(scripts), func(i int) bool { return scripts[i].hi >= r })
	if i == len(scripts) || r < scripts[i].lo {
		return 0
	}
	return scripts[i].script
}

// A Fold says that From matches To when case is ignored.
type Fold struct{ From, To rune }

// A LongFold says that From matches the characters of To when case is ignored.
type LongFold struct {
	From rune
	To   string
}

type property struct {
	name string
	set  Set
}

// Property returns a general category (L, Lu), a script (Han) or one of the
// common binary properties (Alphabetic, Emoji). As in a regex, case, spaces,
// hyphens and underscores in the name do not count.
func Property(name string) (Set, bool) {
	key := Loose(name)
	for _, p := range properties {
		if Loose(p.name) == key {
			return p.set, true
		}
	}
	return nil, false
}

// Loose returns the form in which two property names are compared.
func Loose(name string) string {
	key := make([]byte, 0, 32)
	for _, c := range []byte(name) {
		switch {
		case 'A' <= c && c <= 'Z':
			key = append(key, c+'a'-'A')
		case c != ' ' && c != '-' && c != '_':
			key = append(key, c)
		}
	}
	return string(key)
}
