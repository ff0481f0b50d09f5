package input

import "unicode/utf8"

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
