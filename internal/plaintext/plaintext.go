// Package plaintext holds the two rules that every reader of UTF-8 text shares.
package plaintext

import "unicode/utf8"

// BOM is the byte order mark that Windows programs put in front of UTF-8.
const BOM = "\xef\xbb\xbf"

// TrimBOM drops one byte order mark from the start of text. Anywhere else it is a character.
func TrimBOM[T string | []byte](text T) T {
	if len(text) >= len(BOM) && string(text[:len(BOM)]) == BOM {
		return text[len(BOM):]
	}
	return text
}

// FirstInvalid returns the place of the first byte of data that is not UTF-8. There must be one.
func FirstInvalid(data []byte) int {
	for i := 0; ; {
		c, size := utf8.DecodeRune(data[i:])
		if c == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
}
