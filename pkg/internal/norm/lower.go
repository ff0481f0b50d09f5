package norm

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

// Lowercase is the Step that lowers each character on its own, so that a
// final Σ becomes σ and never ς.
func Lowercase(dst, src []byte) ([]byte, bool) {
	at := lowerPrefix(src)
	if at == len(src) {
		return dst, false
	}
	dst = append(slices.Grow(dst, len(src)), src[:at]...)
	for src = src[at:]; len(src) > 0; {
		if len(src) >= 8 {
			if w := binary.LittleEndian.Uint64(src); w&highs == 0 {
				dst, src = binary.LittleEndian.AppendUint64(dst, w|capitals(w)>>2), src[8:]
				continue
			}
		}
		r, n := utf8.DecodeRune(src)
		if p := propsOf(r); p&notLower != 0 {
			dst = append(dst, p.field(lowered)...)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
		src = src[n:]
	}
	return dst, true
}

// lowerPrefix returns the length of the start of text that Lowercase leaves alone.
func lowerPrefix(text []byte) (at int) {
	for at < len(text) {
		if len(text)-at >= 8 {
			if w := binary.LittleEndian.Uint64(text[at:]); w&highs == 0 && capitals(w) == 0 {
				at += 8
				continue
			}
		}
		r, n := utf8.DecodeRune(text[at:])
		if propsOf(r)&notLower != 0 {
			break
		}
		at += n
	}
	return at
}

// capitals sets the high bit of each capital among eight ASCII bytes.
func capitals(w uint64) uint64 {
	return (w + (0x80-'A')*ones) &^ (w + (0x80-'Z'-1)*ones) & highs
}
