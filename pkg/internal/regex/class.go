package regex

import (
	"cmp"
	"math/big"
	"slices"
	"unicode/utf8"

	"tokpipe/pkg/internal/ucd"
)

func single(r rune) ucd.Set { return ucd.Set{{Lo: r, Hi: r}} }

// union accepts ranges in any order.
func union(sets ...ucd.Set) ucd.Set {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b ucd.Range) int { return cmp.Compare(a.Lo, b.Lo) })
	out := all[:0]
	for _, r := range all {
		if last := len(out) - 1; last >= 0 && r.Lo <= out[last].Hi+1 {
			out[last].Hi = max(out[last].Hi, r.Hi)
		} else {
			out = append(out, r)
		}
	}
	return out
}

func negate(s ucd.Set) ucd.Set {
	var out ucd.Set
	next := rune(0)
	for _, r := range s {
		if next < r.Lo {
			out = append(out, ucd.Range{Lo: next, Hi: r.Lo - 1})
		}
		next = r.Hi + 1
	}
	if next <= utf8.MaxRune {
		out = append(out, ucd.Range{Lo: next, Hi: utf8.MaxRune})
	}
	return out
}

func intersect(a, b ucd.Set) ucd.Set { return negate(union(negate(a), negate(b))) }

// nextFold steps round the cycle of r's other cases.
func nextFold(r rune) rune {
	if i, ok := slices.BinarySearchFunc(ucd.Folds, r, func(f ucd.Fold, r rune) int { return cmp.Compare(f.From, r) }); ok {
		return ucd.Folds[i].To
	}
	return r
}

// foldCase adds the other cases of every character in s.
func foldCase(s ucd.Set) ucd.Set {
	var more ucd.Set
	for _, f := range ucd.Folds {
		if s.Has(f.From) {
			for r := f.To; !s.Has(r); r = nextFold(r) {
				more = append(more, ucd.Range{Lo: r, Hi: r})
			}
		}
	}
	return union(s, more)
}

// A class is a set of characters laid out for matching.
type class struct {
	ascii [utf8.RuneSelf]bool
	bmp   *[1 << 16 / 64]uint64 // nil when set is short enough to search
	set   ucd.Set
}

func newClass(s ucd.Set) *class {
	c := &class{set: s}
	for r := range c.ascii {
		c.ascii[r] = s.Has(rune(r))
	}
	if len(s) > 2 {
		c.bmp = new([1 << 16 / 64]uint64)
		for _, span := range s {
			for r := span.Lo; r <= min(span.Hi, 0xFFFF); r++ {
				c.bmp[r/64] |= 1 << (r % 64)
			}
		}
	}
	return c
}

// width returns the length of the character at pos if it is in c, else 0.
func (c *class) width(text []byte, pos int) int {
	if pos >= len(text) {
		return 0
	}
	var r rune
	var n int
	switch b := text[pos]; {
	case b < utf8.RuneSelf:
		if c.ascii[b] {
			return 1
		}
		return 0
	case b < 0xE0 && pos+1 < len(text):
		r, n = rune(b&0x1F)<<6|rune(text[pos+1]&0x3F), 2
	case b < 0xF0 && pos+2 < len(text):
		r, n = rune(b&0x0F)<<12|rune(text[pos+1]&0x3F)<<6|rune(text[pos+2]&0x3F), 3
	default:
		r, n = utf8.DecodeRune(text[pos:])
	}
	if c.bmp != nil && r <= 0xFFFF {
		return n & -int(c.bmp[uint16(r)/64]>>(uint(r)%64)&1)
	}
	if c.set.Has(r) {
		return n
	}
	return 0
}

// endOfText is the byte after the last.
const endOfText = 256

func byteAt(text []byte, pos int) int {
	if pos < len(text) {
		return int(text[pos])
	}
	return endOfText
}

// firstBytes has a bit for each byte that a character of s may start with.
func firstBytes(s ucd.Set) *big.Int {
	first := new(big.Int)
	lead := func(r rune) int {
		switch {
		case r < utf8.RuneSelf:
			return int(r)
		case r < 0x800:
			return 0xC0 | int(r>>6)
		case r < 0x10000:
			return 0xE0 | int(r>>12)
		}
		return 0xF0 | int(r>>18)
	}
	for _, r := range s {
		for b := lead(r.Lo); b <= lead(r.Hi); b++ {
			first.SetBit(first, b, 1)
		}
	}
	return first
}
