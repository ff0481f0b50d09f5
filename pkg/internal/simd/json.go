package simd

import (
	"encoding/binary"
	"math/bits"
)

// jsonStep is the least that the vector loops need ahead of them. They leave the rest to their twins.
const jsonStep = 33

// wideFrom is the length from which the AVX-512 loops go first.
const wideFrom = 128

// unescaped maps the letter after a backslash to its byte; escaped is the reverse. 0 means none.
var (
	unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
	escaped   = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}
)

// copyPlain copies src to dst up to the first quote, backslash or control
// character, and returns its place. It may write more of dst, up to len(src).
func copyPlain(dst, src []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i := 0
	for ; i+8 <= len(src); i += 8 {
		x := binary.LittleEndian.Uint64(src[i:])
		binary.LittleEndian.PutUint64(dst[i:], x)
		// Flipping bit 1 turns the quote into 0x20 and keeps the controls below it.
		// A borrow can only spoil the bytes after the first match.
		if found := (((x ^ 0x02*ones) - 0x21*ones) | ((x ^ '\\'*ones) - ones)) &^ x & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for ; i < len(src) && src[i] >= ' ' && src[i] != '"' && src[i] != '\\'; i++ {
		dst[i] = src[i]
	}
	return i
}

func unescapeGo(dst, src []byte) (read, written int) {
	for {
		n := copyPlain(dst[written:], src[read:])
		read, written = read+n, written+n
		if read+1 >= len(src) || src[read] != '\\' || unescaped[src[read+1]] == 0 {
			return read, written
		}
		dst[written] = unescaped[src[read+1]]
		read, written = read+2, written+1
	}
}

func escapeGo(dst, src []byte) (read, written int) {
	for {
		n := copyPlain(dst[written:], src[read:])
		read, written = read+n, written+n
		if read == len(src) || escaped[src[read]] == 0 {
			return read, written
		}
		dst[written], dst[written+1] = '\\', escaped[src[read]]
		read, written = read+1, written+2
	}
}

// Unescape copies the inside of a JSON string from src to dst, decoding the
// two-character escapes. It stops at a quote, a control character, any other
// escape or the end. dst must be as long as src.
func Unescape(dst, src []byte) (read, written int) {
	dst = dst[:len(src)]
	if wide && len(src) >= wideFrom {
		read, written = unescapeWide(dst, src)
	}
	if vector && len(src)-read >= jsonStep {
		r, w := unescapeVector(dst[written:], src[read:])
		read, written = read+r, written+w
		if read < len(src) && src[read] == '"' {
			return read, written
		}
	}
	r, w := unescapeGo(dst[written:], src[read:])
	return read + r, written + w
}

// Escape copies text from src to dst, writing JSON's two-character escapes. It
// stops at a control character that has none. dst must be twice as long as src.
func Escape(dst, src []byte) (read, written int) {
	dst = dst[:2*len(src)]
	if wide && len(src) >= wideFrom {
		read, written = escapeWide(dst, src)
	}
	if vector && len(src)-read >= jsonStep {
		r, w := escapeVector(dst[written:], src[read:])
		read, written = read+r, written+w
	}
	r, w := escapeGo(dst[written:], src[read:])
	return read + r, written + w
}
