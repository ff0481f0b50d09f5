// Package spell writes typed values as JSON, so that a value reads the same
// whichever binary format held it.
package spell

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"tokpipe/pkg/dataset/internal/row"
	"tokpipe/pkg/internal/python"
	"tokpipe/pkg/internal/rawjson"
)

// Func appends the JSON of a stored value. Numbers are stored with their low byte first.
type Func = func(dst, v []byte) []byte

var le = binary.LittleEndian

// Signed reads an integer of 1, 2, 4 or 8 bytes.
func Signed(v []byte) int64 {
	switch len(v) {
	case 1:
		return int64(int8(v[0]))
	case 2:
		return int64(int16(le.Uint16(v)))
	case 4:
		return int64(int32(le.Uint32(v)))
	}
	return int64(le.Uint64(v))
}

// Unsigned reads an integer of 1, 2, 4 or 8 bytes.
func Unsigned(v []byte) uint64 { return uint64(Signed(v)) & (math.MaxUint64 >> (64 - 8*len(v))) }

// Null ignores its value.
func Null(dst, _ []byte) []byte { return append(dst, "null"...) }

// Bool spells one byte.
func Bool(dst, v []byte) []byte { return strconv.AppendBool(dst, v[0] != 0) }

// Int spells a signed integer.
func Int(dst, v []byte) []byte { return strconv.AppendInt(dst, Signed(v), 10) }

// Uint spells an unsigned integer.
func Uint(dst, v []byte) []byte { return strconv.AppendUint(dst, Unsigned(v), 10) }

// Float spells a number of 2, 4 or 8 bytes as Python does. JSON has no NaN or infinity.
func Float(dst, v []byte) []byte {
	var x float64
	switch len(v) {
	case 2:
		x = half(le.Uint16(v))
	case 4:
		x = float64(math.Float32frombits(le.Uint32(v)))
	default:
		x = math.Float64frombits(le.Uint64(v))
	}
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return append(dst, "null"...)
	}
	return python.AppendFloat(dst, x)
}

func half(bits uint16) float64 {
	sign := float64(1 - 2*int(bits>>15))
	exponent := int(bits >> 10 & 31)
	fraction := float64(bits & 1023)
	switch exponent {
	case 0:
		return sign * math.Ldexp(fraction, -24)
	case 31:
		return math.NaN()
	}
	return sign * math.Ldexp(1024+fraction, exponent-25)
}

// MaxScale is the largest scale of a Decimal, either way. It bounds the digits that a few bytes can ask for.
const MaxScale = 999

// Decimal spells a number that is stored times ten to the power of scale. It
// writes a string, since most readers of JSON would round a number.
func Decimal(scale int, highByteFirst bool) Func {
	ten := big.NewInt(10)
	factor := new(big.Rat).SetInt(ten.Exp(ten, big.NewInt(int64(max(scale, -scale))), nil))
	if scale > 0 {
		factor.Inv(factor)
	}
	return func(dst, v []byte) []byte {
		if !highByteFirst {
			v = slices.Clone(v)
			slices.Reverse(v)
		}
		n := new(big.Int).SetBytes(v)
		if negative := len(v) > 0 && v[0] >= 0x80; negative {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v))))
		}
		x := new(big.Rat).SetInt(n)
		return fmt.Appendf(dst, `"%s"`, x.Mul(x, factor).FloatString(max(scale, 0)))
	}
}

// The layouts of Clock and Time.
const (
	Date          = `"2006-01-02"`
	TimeOfDay     = `"15:04:05.999999999"`
	LocalTime     = `"2006-01-02T15:04:05.999999999"`
	UniversalTime = `"2006-01-02T15:04:05.999999999Z"`
)

// Days spells a count of days since 1970 as a date.
func Days(dst, v []byte) []byte { return Time(dst, time.Unix(Signed(v)*86400, 0), Date) }

// Clock spells a count of units since 1970 or since midnight. A unit is a second at most.
func Clock(unit time.Duration, layout string) Func {
	perSecond := int64(time.Second / unit)
	return func(dst, v []byte) []byte {
		n := Signed(v)
		return Time(dst, time.Unix(n/perSecond, n%perSecond*int64(unit)), layout)
	}
}

// Timestamp is the Clock of an instant in UTC, or else of a time that has no zone.
func Timestamp(unit time.Duration, isUTC bool) Func {
	if isUTC {
		return Clock(unit, UniversalTime)
	}
	return Clock(unit, LocalTime)
}

// Time appends t in UTC.
func Time(dst []byte, t time.Time, layout string) []byte { return t.UTC().AppendFormat(dst, layout) }

// UUID spells 16 bytes.
func UUID(dst, v []byte) []byte {
	return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, v[:4], v[4:6], v[6:8], v[8:10], v[10:])
}

// EmbeddedJSON spells a string that holds JSON as that JSON. It keeps as a string what does not parse.
func EmbeddedJSON(dst, v []byte) []byte {
	value := row.FromBytes(v)
	if value.Kind == row.Text && json.Valid(v) {
		dst, _ = rawjson.AppendStyled(dst, v, rawjson.Compact)
		return dst
	}
	return value.AppendJSON(dst)
}

// Key makes a map's key of the JSON in dst[start:], which it quotes if it is not a string, and adds the colon.
func Key(dst []byte, start int) []byte {
	if dst[start] != '"' {
		end := len(dst)
		dst = rawjson.AppendString(dst, dst[start:])
		dst = append(dst[:start], dst[end:]...)
	}
	return append(dst, ':')
}
