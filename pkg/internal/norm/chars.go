package norm

import (
	"math/bits"
	"unicode/utf8"

	"tokpipe/pkg/internal/ucd"
)

// Clean returns the Step that removes the characters of one set, and puts a space for those of another.
// Neither may hold printable ASCII.
func Clean(removed, blanked ucd.Set) Step {
	remove, blank := removed.Table(), blanked.Table()
	return func(dst, src []byte) ([]byte, bool) {
		copied := 0
		for at := PrintablePrefix(src); at < len(src); at += PrintablePrefix(src[at:]) {
			r, size := utf8.DecodeRune(src[at:])
			if remove.Has(r) {
				dst = append(dst, src[copied:at]...)
				copied = at + size
			} else if blank.Has(r) {
				dst = append(append(dst, src[copied:at]...), ' ')
				copied = at + size
			}
			at += size
		}
		return finish(dst, src, copied)
	}
}

// SetApart returns the Step that puts a space on both sides of each character of a set without ASCII.
func SetApart(set ucd.Set) Step {
	table := set.Table()
	return func(dst, src []byte) ([]byte, bool) {
		copied := 0
		for at := PrintablePrefix(src); at < len(src); at += PrintablePrefix(src[at:]) {
			r, size := utf8.DecodeRune(src[at:])
			if table.Has(r) {
				dst = append(append(dst, src[copied:at]...), ' ')
				dst = append(append(dst, src[at:at+size]...), ' ')
				copied = at + size
			}
			at += size
		}
		return finish(dst, src, copied)
	}
}

// finish ends a Step whose result so far stands for src[:copied].
func finish(dst, src []byte, copied int) ([]byte, bool) {
	if copied == 0 {
		return dst, false
	}
	return append(dst, src[copied:]...), true
}

// PrintablePrefix returns the length of the start of text that is printable ASCII.
func PrintablePrefix(text []byte) (n int) {
	for ; len(text)-n >= 8; n += 8 {
		// A byte below a space borrows, and one above a tilde has its high bit set or gains it.
		// A carry can spoil only the bytes after the first that is flagged.
		w := word(text[n:])
		if others := (w | (w - ' '*ones) | (w + ones)) & highs; others != 0 {
			return n + bits.TrailingZeros64(others)/8
		}
	}
	for n < len(text) && ' ' <= text[n] && text[n] <= '~' {
		n++
	}
	return n
}
