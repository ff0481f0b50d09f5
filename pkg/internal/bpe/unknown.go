package bpe

import "unicode/utf8"

// FirstUnknown finds the first symbol of text that has neither a token nor a fallback. Without one, start is len(text).
func (m *Model) FirstUnknown(text []byte) (start, end int) {
	for start < len(text) {
		if b := text[start]; (m.Bytes || b < utf8.RuneSelf) && m.hasSymbol(b) {
			start++
			continue
		}
		r, size := m.firstSymbol(text[start:])
		if !m.knows(r) && !m.hasFallback(text[start:start+size]) {
			return start, start + size
		}
		start += size
	}
	return start, start
}

// CountUnknown counts the characters of text that have a symbol which FirstUnknown would find.
func (m *Model) CountUnknown(text []byte) (n int) {
	for {
		start, end := m.FirstUnknown(text)
		if start == end {
			return n
		}
		n++
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		text = text[end:]
	}
}
