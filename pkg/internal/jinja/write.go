package jinja

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"unicode"
	"unicode/utf8"

	"tokpipe/pkg/internal/python"
)

// write appends Python's str of v.
func (m *Machine) write(dst *text, v Value) {
	switch v.kind {
	case kindUndefined:
	case kindString, kindSafe:
		m.reserve(v.len())
		dst.copy(&m.text, int(v.at), int(v.at+v.n))
	default:
		m.writeRepr(dst, v)
	}
}

// str returns Python's str of v. A safe string stays safe.
func (m *Machine) str(v Value) Value {
	if v.isString() {
		return v
	}
	start := len(m.text.bytes)
	m.write(&m.text, v)
	return m.since(start)
}

func (m *Machine) writeRepr(dst *text, v Value) {
	m.reserve(bytesPerStep)
	switch v.kind {
	case kindUndefined:
		dst.add("Undefined")
	case kindNone:
		dst.add("None")
	case kindBool:
		dst.add([]string{"False", "True"}[v.at])
	case kindInt, kindFloat:
		dst.addNumber(v, "inf", "nan")
	case kindHugeInt:
		m.write(dst, v.as(kindString))
	case kindString:
		m.writeQuoted(dst, v)
	case kindSafe:
		dst.add("Markup(")
		m.writeQuoted(dst, v)
		dst.add(")")
	case kindList:
		m.writeElements(dst, "[", m.elements(v), ", ", "]")
	case kindDict:
		m.writeElements(dst, "{", m.pairs(v), ": ", "}")
	case kindTuple:
		closer := ")"
		if v.n == 1 {
			closer = ",)"
		}
		m.writeElements(dst, "(", m.elements(v), ", ", closer)
	default:
		panic(m.unsupported("printing %s", v.kind))
	}
}

// writeElements puts afterOdd after the first element, the third and so on, and commas between the rest.
func (m *Machine) writeElements(dst *text, opener string, elements []Value, afterOdd, closer string) {
	m.descend()
	dst.add(opener)
	for i, element := range elements {
		if i%2 == 1 {
			dst.add(afterOdd)
		} else if i > 0 {
			dst.add(", ")
		}
		m.writeRepr(dst, element)
	}
	dst.add(closer)
	m.depth--
}

func (t *text) addNumber(v Value, infinity, nan string) {
	start := len(t.bytes)
	if v.kind == kindInt {
		t.bytes = strconv.AppendInt(t.bytes, v.int(), 10)
	} else {
		t.bytes = appendFloat(t.bytes, v.float(), infinity, nan)
	}
	t.mark(start, len(t.bytes), Origin(v.extra))
}

// appendFloat appends Python's repr of f.
func appendFloat(dst []byte, f float64, infinity, nan string) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, nan...)
	case math.IsInf(f, 1):
		return append(dst, infinity...)
	case math.IsInf(f, -1):
		return append(append(dst, '-'), infinity...)
	}
	return python.AppendFloat(dst, f)
}

func (m *Machine) writeQuoted(dst *text, v Value) {
	quote := '\''
	if bytes.ContainsRune(m.bytes(v), '\'') && !bytes.ContainsRune(m.bytes(v), '"') {
		quote = '"'
	}
	dst.bytes = append(dst.bytes, byte(quote))
	m.respell(dst, v, func(out, piece []byte) []byte {
		for _, r := range string(piece) {
			out = appendReprRune(out, r, quote)
		}
		return out
	})
	dst.bytes = append(dst.bytes, byte(quote))
}

func appendReprRune(dst []byte, r, quote rune) []byte {
	switch {
	case r == quote || r == '\\':
		return append(dst, '\\', byte(r))
	case unicode.IsPrint(r):
		return utf8.AppendRune(dst, r)
	case r == '\n':
		return append(dst, `\n`...)
	case r == '\r':
		return append(dst, `\r`...)
	case r == '\t':
		return append(dst, `\t`...)
	case r <= 0xff:
		return fmt.Appendf(dst, `\x%02x`, r)
	case r <= 0xffff:
		return fmt.Appendf(dst, `\u%04x`, r)
	}
	return fmt.Appendf(dst, `\U%08x`, r)
}

// escapeHTML is what happens to a string that is added to a safe one, even with no autoescape.
func (m *Machine) escapeHTML(v Value) Value {
	if v.kind == kindSafe {
		return v
	}
	start := len(m.text.bytes)
	m.respell(&m.text, v, func(out, piece []byte) []byte {
		for _, c := range piece {
			if i := bytes.IndexByte([]byte(`&<>'"`), c); i >= 0 {
				out = append(out, [...]string{"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"}[i]...)
			} else {
				out = append(out, c)
			}
		}
		return out
	})
	return m.since(start)
}
