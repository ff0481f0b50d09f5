package human

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var decimal = regexp.MustCompile(`^([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?$`)

// Ratio reads 3, 0.75, 1e-3, 75%, 1/3 or 900M, exactly. It returns nil for anything else.
func Ratio(s string) *big.Rat {
	top, bottom, isFraction := strings.Cut(s, "/")
	if !isFraction {
		bottom = "1"
		if percent, ok := strings.CutSuffix(s, "%"); ok {
			top = percent
			bottom = "100"
		}
	}
	a := exactNumber(top)
	b := exactNumber(bottom)
	if a == nil || b == nil || b.Sign() == 0 {
		return nil
	}
	return a.Quo(a, b)
}

func exactNumber(s string) *big.Rat {
	if decimal.MatchString(s) {
		x, _ := new(big.Rat).SetString(s)
		return x
	}
	return parse(s, countUnits)
}

// ParseNumber reads a number that need not be whole, such as 0.5, 2e-3 or 50k.
func ParseNumber(s string) (float64, error) {
	return toFloat(s, exactNumber(s), "a number: write one such as 0.5, 1000 or 50k")
}

// ParseShare reads 0.1, 10% or 1/10, which all give the same float64. It does not check the range.
func ParseShare(s string) (float64, error) {
	return toFloat(s, Ratio(s), "a share: write one such as 0.1, 10% or 1/10")
}

// toFloat falls back on Go's own spellings, such as +1 and -1, which a caller may want to refuse in its own words.
func toFloat(s string, exact *big.Rat, wanted string) (float64, error) {
	if exact != nil {
		x, _ := exact.Float64()
		return x, nil
	}
	x, err := strconv.ParseFloat(s, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not %s", s, wanted)
	}
	return x, nil
}
