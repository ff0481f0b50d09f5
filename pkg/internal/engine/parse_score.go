package engine

import (
	"math"
	"strconv"
	"strings"
)

// parseScore reads a JSON number as the reference does, which is often one bit off the nearest
// float. It rounds the digits to a float, and then divides by a power of ten. That bit decides ties.
func parseScore(number string) (score float64, ok bool) {
	if _, err := strconv.ParseFloat(number, 64); err != nil {
		return 0, false
	}
	number, negative := strings.CutPrefix(strings.ToLower(number), "-")
	number, written, _ := strings.Cut(number, "e")
	whole, fraction, _ := strings.Cut(number, ".")
	// With no exponent this is 0, and with a huge one it is the nearest that fits.
	exponent, _ := strconv.ParseInt(written, 10, 16)

	digits, used := takeDigits(0, whole)
	exponent += int64(len(whole) - used)
	digits, used = takeDigits(digits, fraction)
	exponent -= int64(used)

	const largestPower = 308
	score = float64(digits)
	for ; exponent < -largestPower; exponent += largestPower {
		score /= 1e308
	}
	// math.Pow10 multiplies two powers, and so is not always the nearest float.
	power, _ := strconv.ParseFloat("1e"+strconv.FormatInt(min(max(exponent, -exponent), largestPower), 10), 64)
	if exponent < 0 {
		score /= power
	} else {
		score *= power
	}
	if negative {
		score = -score
	}
	return score, true
}

// takeDigits appends decimal digits to n for as long as it fits.
func takeDigits(n uint64, digits string) (_ uint64, used int) {
	for ; used < len(digits); used++ {
		digit := uint64(digits[used] - '0')
		if n > (math.MaxUint64-digit)/10 {
			break
		}
		n = n*10 + digit
	}
	return n, used
}
