package rawjson

import (
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"tokpipe/pkg/internal/simd"
)

// Unquote appends the text of a JSON string, and counts the lone surrogates that became U+FFFD.
func Unquote(dst, quoted []byte) (out []byte, surrogates int) {
	dst, _, surrogates, _ = unquote(dst, quoted, 1)
	return dst, surrogates
}

// unquote appends the string whose first character is at line[i], and returns
// the place after its closing quote and the number of lone surrogates.
func unquote(dst, line []byte, i int) (out []byte, end, surrogates int, err error) {
	dst = slices.Grow(dst, len(line)-i) // no escape is shorter than what it stands for
	for {
		read, written := simd.Unescape(dst[len(dst):cap(dst)], line[i:])
		dst, i = dst[:len(dst)+written], i+read
		switch {
		case i >= len(line):
			return dst, 0, 0, unexpected(line, i, "the closing quote")
		case line[i] == '"':
			return dst, i + 1, surrogates, nil
		case line[i] != '\\':
			return dst, 0, 0, &SyntaxError{offset: i, problem: fmt.Sprintf("the control character %q must be escaped", line[i])}
		}
		// Python writes all that is not ASCII as \u escapes, so they come in runs.
		for first := true; first || i+1 < len(line) && line[i] == '\\' && line[i+1] == 'u'; first = false {
			c, bad := hexEscape(line, i)
			if bad >= 0 {
				return dst, 0, 0, unexpected(line, bad, "the rest of an escape")
			}
			i += 6
			if utf16.IsSurrogate(c) {
				low, _ := hexEscape(line, i)
				if c = utf16.DecodeRune(c, low); c == utf8.RuneError {
					surrogates++
				} else {
					i += 6
				}
			}
			dst = utf8.AppendRune(dst, c)
		}
	}
}

// hexEscape reads \uXXXX at i. bad is -1, or the place of the first byte that does not fit.
func hexEscape(line []byte, i int) (c rune, bad int) {
	if i >= len(line) || line[i] != '\\' {
		return 0, i
	}
	if i+1 >= len(line) || line[i+1] != 'u' {
		return 0, i + 1
	}
	for k := i + 2; k < i+6; k++ {
		switch {
		case k < len(line) && line[k]-'0' < 10:
			c = c<<4 | rune(line[k]-'0')
		case k < len(line) && line[k]|0x20-'a' < 6:
			c = c<<4 | rune(line[k]|0x20-'a'+10)
		default:
			return 0, k
		}
	}
	return c, -1
}

// AppendString appends text as a JSON string, escaping only what JSON requires.
// The text must be valid UTF-8.
func AppendString[T string | []byte](dst []byte, text T) []byte {
	const hex = "0123456789abcdef"
	// A string and a slice both begin with a pointer, and the bytes are only read.
	src := unsafe.Slice(*(**byte)(unsafe.Pointer(&text)), len(text))
	dst = append(dst, '"')
	for len(src) > 0 {
		chunk := src[:min(len(src), 64<<10)]
		dst = slices.Grow(dst, 2*len(chunk))
		read, written := simd.Escape(dst[len(dst):cap(dst)], chunk)
		dst, src = dst[:len(dst)+written], src[read:]
		if read < len(chunk) {
			dst = append(dst, '\\', 'u', '0', '0', hex[src[0]>>4], hex[src[0]&15])
			src = src[1:]
		}
	}
	return append(dst, '"')
}
