package split

import (
	"math/bits"

	"tokpipe/pkg/internal/simd"
)

// paintKind is what the window form of a pattern makes of a character that is not ASCII.
type paintKind uint8

const (
	signKind paintKind = iota
	letterKind
	upperKind
	caselessKind // for DeepSeek, the letters that its second split takes
	markKind
	hardKind // left to the scalar form
	kindCount
)

func (s *Splitter) kindOf(c class) paintKind {
	switch {
	case c&(digit|white) != 0 || c == 0 && s.family == deepSeek:
		return hardKind
	case s.family == o200k && c == upper:
		return upperKind
	case s.family == o200k && c == caseless:
		return caselessKind
	case s.family == o200k && c == mark:
		return markKind
	case c&s.letters != 0:
		return letterKind
	}
	return signKind
}

// paint looks up each character of text[:size] that is not ASCII, and sets the
// bits of all its bytes in the planes of its kind.
func (s *Splitter) paint(text []byte, size int) {
	carried := signKind // of a character that began in the block before
	for w := range (size + 63) / 64 {
		high := s.planes[simd.NonASCII].Word(w)
		if high == 0 {
			// The rules read the painted planes only in windows that are not all ASCII,
			// and mask them with NonASCII.
			continue
		}
		continuation := s.planes[simd.Continuation].Word(w)
		var leads [8]uint64
		leads[carried&7] = continuation & 1
		block := text[w*64:]
		for rest := high &^ continuation; rest != 0; rest &= rest - 1 {
			r := decodeValid(block[bits.TrailingZeros64(rest):])
			carried = s.kinds[s.classes.of(r)]
			if s.family == deepSeek && isCJK(r) {
				carried = hardKind
				if s.classes[r] == caseless {
					carried = caselessKind
				}
			}
			leads[carried&7] |= rest & -rest
		}
		whole := func(leads uint64) uint64 { return leads | fill(leads<<1&continuation, continuation) }
		letters := leads[letterKind] | leads[upperKind] | leads[caselessKind] | leads[markKind]
		s.planes[letterPlane].SetWord(w, s.planes[letterPlane].Word(w)|whole(letters))
		s.painted[hardKind].SetWord(w, leads[hardKind])
		if s.family == o200k || s.family == deepSeek {
			s.planes[upperPlane].SetWord(w, s.planes[upperPlane].Word(w)|whole(leads[upperKind]))
			s.painted[caselessKind].SetWord(w, whole(leads[caselessKind]))
			s.painted[markKind].SetWord(w, whole(leads[markKind]))
		}
	}
}

// decodeValid decodes a character of two or more bytes that is known to be whole.
func decodeValid(p []byte) rune {
	r := rune(p[0])<<6 | rune(p[1]&0x3f)
	switch {
	case p[0] < 0xe0:
		return r & 0x7ff
	case p[0] < 0xf0:
		return (r<<6 | rune(p[2]&0x3f)) & 0xffff
	}
	return (r<<12 | rune(p[2]&0x3f)<<6 | rune(p[3]&0x3f)) & 0x1fffff
}
