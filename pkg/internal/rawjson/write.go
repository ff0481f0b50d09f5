package rawjson

import (
	"bytes"
	"slices"
)

// AppendOpen appends the object in line, whose members a Parser found, without
// the given keys and without its closing brace. The rest keeps its bytes.
func AppendOpen(dst, line []byte, members Members, without ...string) []byte {
	dropped := func(m Member) bool {
		return slices.ContainsFunc(without, func(key string) bool { return string(m.Key) == key })
	}
	if len(members) > 0 && !slices.ContainsFunc(members, dropped) {
		return append(dst, line[:members[len(members)-1].end]...)
	}
	dst = append(dst, '{')
	for _, m := range members {
		if !dropped(m) {
			dst = append(appendComma(dst), line[m.start:m.end]...)
		}
	}
	return dst
}

// AppendKey appends a key and its colon to the open object at the end of dst, after a comma if one is needed.
func AppendKey[T string | []byte](dst []byte, key T) []byte {
	return append(AppendString(appendComma(dst), key), ':')
}

func appendComma(dst []byte) []byte {
	if dst[len(dst)-1] == '{' {
		return dst
	}
	return append(dst, ',')
}

// Style is how AppendStyled spells a value. None leaves a line end in it.
type Style int

// The styles.
const (
	// Compact drops the space between tokens.
	Compact Style = iota
	// Respelled also drops each escape that is not needed, so that a text does not depend on how its file was written.
	Respelled
	// Python also puts a space after each comma and colon, as json.dumps does with ensure_ascii off.
	Python
)

// AppendStyled appends v, and counts the lone surrogates that became U+FFFD.
func AppendStyled(dst []byte, v Value, style Style) (out []byte, surrogates int) {
	var text []byte
	for i := 0; i < len(v); i++ {
		switch c := v[i]; {
		case c == '"':
			quoted := v[i:StringEnd(v, i)]
			i += len(quoted) - 1
			if style == Compact || bytes.IndexByte(quoted, '\\') < 0 {
				dst = append(dst, quoted...)
				continue
			}
			var lone int
			text, lone = Unquote(text[:0], quoted)
			dst, surrogates = AppendString(dst, text), surrogates+lone
		case style == Python && (c == ',' || c == ':'):
			dst = append(dst, c, ' ')
		case !isSpace(c):
			dst = append(dst, c)
		}
	}
	return dst, surrogates
}

// Append appends v in the Python style.
func (v Value) Append(dst []byte) []byte {
	dst, _ = AppendStyled(dst, v, Python)
	return dst
}
