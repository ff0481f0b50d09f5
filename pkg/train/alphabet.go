package train

import "strings"

// alphabet is the bytes in the order of the characters that stand for them in
// a tokenizer.json, which is the order of their ids.
var alphabet, standIns, byteOf = func() (order []byte, standIns [256]rune, byteOf map[rune]byte) {
	var hidden []byte
	for b := range 256 {
		if '!' <= b && b <= '~' || b > 0xa0 && b != 0xad {
			order, standIns[b] = append(order, byte(b)), rune(b)
		} else {
			hidden, standIns[b] = append(hidden, byte(b)), rune(256+len(hidden))
		}
	}
	byteOf = map[rune]byte{}
	for b, r := range standIns {
		byteOf[r] = byte(b)
	}
	return append(order, hidden...), standIns, byteOf
}()

// spell writes bytes as their stand-ins.
func spell(raw string) string {
	var s strings.Builder
	for _, b := range []byte(raw) {
		s.WriteRune(standIns[b])
	}
	return s.String()
}

// unspell undoes spell, if token has only stand-ins.
func unspell(token string) (raw string, ok bool) {
	var s strings.Builder
	for _, r := range token {
		b, ok := byteOf[r]
		if !ok {
			return "", false
		}
		s.WriteByte(b)
	}
	return s.String(), true
}
