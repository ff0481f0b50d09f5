package engine

import "unicode/utf8"

// A byte-level vocabulary spells each byte as a printable character: itself if
// it is one in Latin-1, or else the next free one from U+0100.
var standIns, standsFor = func() (chars [256]rune, bytes [256 + 68]int16) {
	for r := range bytes {
		bytes[r] = -1
	}
	next := rune(256)
	for b := range rune(256) {
		chars[b] = b
		unprintable := b <= ' ' || b >= 0x7f && b <= 0xa0 || b == 0xad
		if unprintable {
			chars[b] = next
			next++
		}
		bytes[chars[b]] = int16(b)
	}
	return chars, bytes
}()

// AppendStandIns appends the byte-level spelling of raw.
func AppendStandIns(dst, raw []byte) []byte {
	for _, b := range raw {
		dst = utf8.AppendRune(dst, standIns[b])
	}
	return dst
}

// AppendStoodFor is the reverse of AppendStandIns. It appends nothing if token has any other character.
func AppendStoodFor(dst []byte, token string) (_ []byte, ok bool) {
	start := len(dst)
	for _, r := range token {
		if int(r) >= len(standsFor) || standsFor[r] < 0 {
			return dst[:start], false
		}
		dst = append(dst, byte(standsFor[r]))
	}
	return dst, true
}
