// Package ucd holds the Unicode classes that decide token ids.
//
// They are probed from Hugging Face tokenizers and committed, because Go's own
// tables follow another version of Unicode and change with the toolchain.
package ucd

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
