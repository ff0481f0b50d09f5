package parquet

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"tokpipe/pkg/dataset/internal/row"
	"tokpipe/pkg/internal/rawjson"
)

// converter turns a stored value into JSON.
type converter struct {
	typeName string
	// appendJSON is nil for strings and binary, whose bytes are used as they are.
	appendJSON func(dst, value []byte) []byte
	// isText makes bytes that are not UTF-8 an error, where binary falls back on base64.
	isText bool
}

var le = binary.LittleEndian

var widths = map[format.Type]int{format.Boolean: 1, format.Int32: 4, format.Int64: 8, format.Int96: 12, format.Float: 4, format.Double: 8, format.ByteArray: 0}

func newLeaf(e *format.SchemaElement) (*leaf, error) {
	width, known := widths[e.Type.V]
	if e.Type.V == format.FixedLenByteArray {
		width, known = int(e.TypeLength.V), e.TypeLength.V > 0
	}
	l := &leaf{physical: e.Type.V, width: width}
	if !known || !e.Type.Valid {
		return l, errSchema
	}
	l.converter = l.choose(logicalType(e))
	return l, nil
}

// logicalType understands the annotations of older writers too.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: new(format.MilliSeconds)}, format.TimeUnit{Value: new(format.MicroSeconds)}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return new(format.StringType)
	case deprecated.Json:
		return new(format.JsonType)
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V}
	case deprecated.Date:
		return new(format.DateType)
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return new(format.IntType)
	}
	return nil
}

// choose falls back on the physical type where the annotation does not fit it.
func (l *leaf) choose(logical format.LogicalTypeValue) converter {
	isInt := l.physical == format.Int32 || l.physical == format.Int64
	isBytes := l.physical == format.ByteArray || l.physical == format.FixedLenByteArray
	as := func(name string, f func(dst, v []byte) []byte) converter {
		return converter{typeName: name, appendJSON: f}
	}
	switch t := logical.(type) {
	case *format.NullType:
		return as("null", func(dst, _ []byte) []byte { return append(dst, "null"...) })
	case *format.StringType, *format.EnumType:
		if isBytes {
			return converter{typeName: "string", isText: true}
		}
	case *format.JsonType:
		if isBytes {
			return as("json", appendEmbeddedJSON)
		}
	case *format.UUIDType:
		if l.width == 16 {
			return as("uuid", func(dst, v []byte) []byte {
				return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, v[:4], v[4:6], v[6:8], v[8:10], v[10:])
			})
		}
	case *format.Float16Type:
		if l.width == 2 {
			return as("float16", func(dst, v []byte) []byte { return appendFloat(dst, half(le.Uint16(v))) })
		}
	case *format.DecimalType:
		if (isInt || isBytes) && 0 <= t.Scale && t.Scale < 1000 {
			return as("decimal", func(dst, v []byte) []byte { return appendDecimal(dst, v, isInt, int(t.Scale)) })
		}
	case *format.DateType:
		if l.physical == format.Int32 {
			return as("date", func(dst, v []byte) []byte { return appendTime(dst, time.Unix(signed(v)*86400, 0), `"2006-01-02"`) })
		}
	case *format.TimeType:
		if isInt && t.Unit.Value != nil {
			return as("time", clock(t.Unit.Value.Duration(), `"15:04:05.999999999"`))
		}
	case *format.TimestampType:
		if isInt && t.Unit.Value != nil {
			return as("timestamp", clock(t.Unit.Value.Duration(), map[bool]string{false: localTime, true: universalTime}[t.IsAdjustedToUTC]))
		}
	case *format.IntType:
		if isInt && !t.IsSigned {
			return as(fmt.Sprint("uint", 8*l.width), func(dst, v []byte) []byte {
				return strconv.AppendUint(dst, uint64(signed(v))&(math.MaxUint64>>(64-8*len(v))), 10)
			})
		}
	}
	switch l.physical {
	case format.Boolean:
		return as("bool", func(dst, v []byte) []byte { return strconv.AppendBool(dst, v[0] != 0) })
	case format.Int32, format.Int64:
		return as(fmt.Sprint("int", 8*l.width), func(dst, v []byte) []byte { return strconv.AppendInt(dst, signed(v), 10) })
	case format.Int96:
		const julianEpoch = 2440588
		return as("timestamp", func(dst, v []byte) []byte {
			return appendTime(dst, time.Unix((signed(v[8:])-julianEpoch)*86400, signed(v[:8])), localTime)
		})
	case format.Float:
		return as("float32", func(dst, v []byte) []byte { return appendFloat(dst, float64(math.Float32frombits(le.Uint32(v)))) })
	case format.Double:
		return as("float64", func(dst, v []byte) []byte { return appendFloat(dst, math.Float64frombits(le.Uint64(v))) })
	}
	return converter{typeName: "binary"}
}

func signed(v []byte) int64 {
	if len(v) == 4 {
		return int64(int32(le.Uint32(v)))
	}
	return int64(le.Uint64(v))
}

const (
	localTime     = `"2006-01-02T15:04:05.999999999"`
	universalTime = `"2006-01-02T15:04:05.999999999Z"`
)

func clock(unit time.Duration, layout string) func(dst, v []byte) []byte {
	perSecond := int64(time.Second / unit)
	return func(dst, v []byte) []byte {
		n := signed(v)
		return appendTime(dst, time.Unix(n/perSecond, n%perSecond*int64(unit)), layout)
	}
}

func appendTime(dst []byte, t time.Time, layout string) []byte {
	return t.UTC().AppendFormat(dst, layout)
}

// appendFloat spells x as Python does. JSON has no NaN or infinity.
func appendFloat(dst []byte, x float64) []byte {
	size := math.Abs(x)
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return append(dst, "null"...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(dst, x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.AppendFloat(dst, x, 'f', 1, 64)
	}
	return strconv.AppendFloat(dst, x, 'f', -1, 64)
}

func half(bits uint16) float64 {
	sign, exponent, fraction := float64(1-2*int(bits>>15)), int(bits>>10&31), float64(bits&1023)
	switch exponent {
	case 0:
		return sign * math.Ldexp(fraction, -24)
	case 31:
		return math.NaN()
	}
	return sign * math.Ldexp(1024+fraction, exponent-25)
}

// appendDecimal writes a string, since most readers of JSON would round a number.
func appendDecimal(dst, v []byte, isInt bool, scale int) []byte {
	var n big.Int
	if isInt {
		n.SetInt64(signed(v))
	} else {
		n.SetBytes(v)
	}
	if negative := !isInt && len(v) > 0 && v[0] >= 0x80; negative {
		n.Sub(&n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v))))
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return fmt.Appendf(dst, `"%s"`, new(big.Rat).SetFrac(&n, unit).FloatString(scale))
}

// appendEmbeddedJSON keeps as a string what does not parse.
func appendEmbeddedJSON(dst, v []byte) []byte {
	value := bytesValue(v)
	if value.Kind == row.Text && json.Valid(v) {
		dst, _ = rawjson.AppendStyled(dst, v, rawjson.Compact)
		return dst
	}
	return value.AppendJSON(dst)
}
