package lang

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// number is the exact fraction n/d with d > 0. It is not kept in lowest terms,
// which would cost more than the arithmetic. A d of 0 marks a result that does not fit.
type number struct{ n, d int64 }

func whole(n int64) number { return number{n, 1} }

// parseNumber reads 12, -3 or 0.25. Its d shows how many decimals were written.
func parseNumber(s string) (number, bool) {
	digits, decimals, hasPoint := strings.Cut(s, ".")
	n, err := strconv.ParseInt(digits+decimals, 10, 64)
	strayPoint := hasPoint && (decimals == "" || !isDigit(decimals[0]))
	if err != nil || n == math.MinInt64 || len(decimals) > 18 || strayPoint {
		return number{}, false
	}
	return number{n, powerOfTen(len(decimals))}, true
}

// powerOfTen is exact, since a float64 holds every power of ten that fits an int64.
func powerOfTen(places int) int64 { return int64(math.Pow10(places)) }

// small reports whether cross products of a and b, and their sums, fit in 64 bits.
func small(a, b number) bool { return (abs(a.n)|a.d|abs(b.n)|b.d)>>31 == 0 }

func abs(n int64) int64 { return max(n, -n) }

func (a number) rat() *big.Rat { return big.NewRat(a.n, a.d) }

func fromRat(r *big.Rat) number {
	if r.Num().BitLen() > 63 || r.Denom().BitLen() > 63 {
		return number{}
	}
	return number{r.Num().Int64(), r.Denom().Int64()}
}

func add(a, b number) number {
	switch {
	case a.d == b.d && (abs(a.n)|abs(b.n))>>62 == 0:
		return number{a.n + b.n, a.d}
	case small(a, b):
		return number{a.n*b.d + b.n*a.d, a.d * b.d}
	}
	return fromRat(new(big.Rat).Add(a.rat(), b.rat()))
}

func subtract(a, b number) number { return add(a, number{-b.n, b.d}) }

func multiply(a, b number) number {
	if small(a, b) {
		return number{a.n * b.n, a.d * b.d}
	}
	return fromRat(new(big.Rat).Mul(a.rat(), b.rat()))
}

func divide(a, b number) number {
	q := multiply(a, number{b.d, abs(b.n)})
	if b.n < 0 {
		q.n = -q.n
	}
	if q.d > 1 && q.n%q.d == 0 {
		return whole(q.n / q.d)
	}
	return q
}

func floor(a number) number {
	if a.d <= 1 {
		return a
	}
	q := a.n / a.d
	if a.n%a.d < 0 {
		q--
	}
	return whole(q)
}

func floorDivide(a, b number) number { return floor(divide(a, b)) }

// remainder has the sign of b, as in Python.
func remainder(a, b number) number {
	q := floorDivide(a, b)
	if q.d != 0 {
		q = multiply(q, b)
	}
	if q.d == 0 {
		return q
	}
	return subtract(a, q)
}

func compare(a, b number) int {
	if !small(a, b) {
		return a.rat().Cmp(b.rat())
	}
	return cmp.Compare(a.n*b.d, b.n*a.d)
}

// round keeps so many decimals, and takes a half away from zero.
func round(a number, places int) number {
	scale := powerOfTen(places)
	r := multiply(number{abs(a.n), a.d}, whole(scale))
	if r.d != 0 {
		r = floor(add(r, number{1, 2}))
	}
	if r.d == 0 {
		return r
	}
	if a.n < 0 {
		r.n = -r.n
	}
	return number{r.n, scale}
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return abs(a)
}

// appendNumber writes a exactly: as a decimal with at least so many places if
// it has an end, and otherwise as a fraction in lowest terms.
func appendNumber(dst []byte, a number, places int) []byte {
	if a.d == 1 && places == 0 {
		return strconv.AppendInt(dst, a.n, 10)
	}
	begin := len(dst)
	if a.n < 0 {
		dst = append(dst, '-')
	}
	rest := abs(a.n) % a.d
	dst = strconv.AppendInt(dst, abs(a.n)/a.d, 10)
	if rest != 0 || places > 0 {
		dst = append(dst, '.')
	}
	for written := 0; rest != 0 || written < places; written++ {
		if written == 62 || rest > math.MaxInt64/10 { // a decimal that ends does so within 62 places, since d < 2^63
			common := gcd(a.n, a.d)
			dst = append(strconv.AppendInt(dst[:begin], a.n/common, 10), '/')
			return strconv.AppendInt(dst, a.d/common, 10)
		}
		rest *= 10
		dst = append(dst, byte('0'+rest/a.d))
		rest %= a.d
	}
	return dst
}
