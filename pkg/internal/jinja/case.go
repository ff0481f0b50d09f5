package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"tokpipe/pkg/internal/python"
)

// recase is Python's upper, lower, capitalize or title.
func (m *Machine) recase(v Value, method string) Value {
	whole := m.view(v)
	m.spend(len(whole))
	at := 0
	afterCased := false
	start := len(m.text.bytes)
	m.respell(&m.text, v, func(out, piece []byte) []byte {
		for i, r := range string(piece) {
			switch {
			case method == "upper":
				out = m.appendRaised(out, r, unicode.UpperCase)
			case method == "capitalize" && at+i == 0, method == "title" && !afterCased:
				out = m.appendRaised(out, r, unicode.TitleCase)
			default:
				out = appendLowered(out, r, whole, at+i)
			}
			afterCased = method == "title" && isCased(r)
		}
		at += len(piece)
		return out
	})
	return m.since(start).as(v.kind)
}

func (m *Machine) appendRaised(dst []byte, r rune, to int) []byte {
	switch {
	case r == 'ß' && to == unicode.UpperCase:
		return append(dst, "SS"...)
	case r == 'ß':
		return append(dst, "Ss"...)
	case raisesToSeveral(r):
		panic(m.unsupported("the capital of %q", r))
	}
	return utf8.AppendRune(dst, unicode.To(to, r))
}

// raisesToSeveral reports whether the capital of r may be several characters,
// as for ligatures and much of polytonic Greek. Go has no table of those.
func raisesToSeveral(r rune) bool {
	if r < utf8.RuneSelf {
		return false
	}
	return strings.ContainsRune("\u0149\u01f0\u0390\u03b0\u0587", r) ||
		0x1e96 <= r && r <= 0x1e9a || 0x1f50 <= r && r <= 0x1ffc || 0xfb00 <= r && r <= 0xfb17
}

// appendLowered appends the small form of r, which lies at i in text.
func appendLowered(dst []byte, r rune, text string, i int) []byte {
	switch r {
	case 'İ':
		return append(dst, "i\u0307"...)
	case 'Σ':
		before, _ := utf8.DecodeLastRuneInString(strings.TrimRightFunc(text[:i], isCaseIgnorable))
		after, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text[i+len("Σ"):], isCaseIgnorable))
		if isCased(before) && !isCased(after) {
			return append(dst, "ς"...)
		}
	}
	return utf8.AppendRune(dst, unicode.ToLower(r))
}

func isCased(r rune) bool {
	return unicode.In(r, unicode.Ll, unicode.Lu, unicode.Lt, unicode.Other_Lowercase, unicode.Other_Uppercase)
}

func isCaseIgnorable(r rune) bool {
	const insideWords = "'.:\u00b7\u0387\u055f\u05f4\u2018\u2019\u2024\u2027\ufe13\ufe52\ufe55\uff07\uff0e\uff1a"
	return unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf, unicode.Lm, unicode.Sk) || strings.ContainsRune(insideWords, r)
}

// titleWords is Jinja's filter title, whose words begin only after white space, a hyphen or a bracket.
func titleWords(m *Machine, v Value) Value {
	v = m.str(v)
	text := m.view(v)
	separates := func(r rune) bool { return python.IsSpace(r) || strings.ContainsRune("-({[<", r) }
	base := len(m.stack)
	for at := 0; at < len(text); {
		first, size := utf8.DecodeRuneInString(text[at:])
		end := at + size
		if !separates(first) {
			end = len(text) - len(strings.TrimLeftFunc(text[at:], func(r rune) bool { return !separates(r) }))
		}
		m.push(m.recase(v.part(at, at+size), "upper"))
		m.push(m.recase(v.part(at+size, end), "lower"))
		at = end
	}
	return m.join(m.pop(kindList, base), emptyString())
}
