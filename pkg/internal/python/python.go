// Package python has the habits of Python that our output must share with the reference libraries.
package python

import (
	"math"
	"strconv"
	"unicode"
)

// IsSpace is str.isspace, which takes the four ASCII separators too.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

// AppendFloat appends the repr of f, which is finite.
func AppendFloat(dst []byte, f float64) []byte {
	size := math.Abs(f)
	switch {
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.AppendFloat(dst, f, 'f', 1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}
