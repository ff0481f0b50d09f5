// Package plaintext holds the rules that the readers of UTF-8 text share.
package plaintext

import (
	"strings"
	"unicode/utf8"
)

// BOM is the byte order mark that Windows programs put in front of UTF-8.
const BOM = "\xef\xbb\xbf"

// TrimBOM drops one byte order mark from the start of text. Anywhere else it is a character.
func TrimBOM[T string | []byte](text T) T {
	if len(text) >= len(BOM) && string(text[:len(BOM)]) == BOM {
		return text[len(BOM):]
	}
	return text
}

// UnixLines makes LF of each CRLF and CR, as Python does when it reads text.
func UnixLines[T string | []byte](text T) T {
	return T(strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r", "\n"))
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

// IsMissing reports a cell that pandas takes for no value: an empty one, or NA in one of its spellings.
func IsMissing(cell []byte) bool {
	switch string(cell) {
	case "", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null", "None",
		"NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN":
		return true
	}
	return false
}
