// Package human reads what people type and writes what they read: numbers, lists and suggestions.
package human

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var quantity = regexp.MustCompile(`^([0-9]+(?:_[0-9]+)*(?:\.[0-9]+)?(?:[eE]\+?[0-9]{1,2})?) ?([A-Za-z]*)$`)

var countUnits = map[string]int64{"": 1, "k": 1e3, "m": 1e6, "b": 1e9, "g": 1e9, "t": 1e12}

var sizeUnits = map[string]int64{
	"": 1, "b": 1,
	"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// ParseCount reads a whole number such as 15B, 900M, 80k, 1.5e9 or 15_000.
func ParseCount(s string) (int64, error) {
	if n := parse(s, countUnits); n != nil && n.IsInt() && n.Num().IsInt64() {
		return n.Num().Int64(), nil
	}
	return 0, fmt.Errorf("%q is not a count: write a whole number such as 1000, 80k, 900M, 15B or 1.5e9", s)
}

// ParseInt reads a count, or anything that strconv.Atoi does, such as +3 and -1.
func ParseInt(s string) (int, error) {
	if n, err := strconv.Atoi(s); err == nil {
		return n, nil
	}
	n, err := ParseCount(s)
	return int(n), err
}

// ParseSize reads a number of bytes such as 512MiB or 2GB.
func ParseSize(s string) (int64, error) {
	if n := parse(s, sizeUnits); n != nil {
		if whole := new(big.Int).Quo(n.Num(), n.Denom()); whole.IsInt64() {
			return whole.Int64(), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size: write bytes such as 4096, 512MiB or 2GB", s)
}

func parse(s string, units map[string]int64) *big.Rat {
	m := quantity.FindStringSubmatch(s)
	if m == nil {
		return nil
	}
	unit, known := units[strings.ToLower(m[2])]
	n, ok := new(big.Rat).SetString(strings.ReplaceAll(m[1], "_", ""))
	if !known || !ok {
		return nil
	}
	return n.Mul(n, new(big.Rat).SetInt64(unit))
}

// Exact writes n with thousands separators: 1,234,567.
func Exact(n int64) string {
	s := strconv.FormatInt(n, 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Plural writes a count with its noun: 1 document, 1,200 documents.
func Plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Exact(n) + " " + noun + "s"
}

// Count rounds n for a glance: 1.23M.
func Count(n int64) string { return rounded(n, "", "k", "M", "B", "T") }

// Size rounds a number of bytes for a glance: 1.23 MB.
func Size(n int64) string { return rounded(n, " B", " kB", " MB", " GB", " TB") }

func rounded(n int64, units ...string) string {
	x, unit := float64(n), 0
	for x >= 999.5 && unit < len(units)-1 {
		x /= 1000
		unit++
	}
	if x >= 999.5 {
		return fmt.Sprintf("%.0f%s", x, units[unit])
	}
	return fmt.Sprintf("%.3g%s", x, units[unit])
}

// Some lists the first few names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
