package rawjson

import (
	"bytes"
)

// StringEnd returns the place after the JSON string that opens at data[i], or
// -1 if data ends first. It checks nothing else.
func StringEnd(data []byte, i int) int {
	for i++; ; i++ {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1
		}
		i += n
		slashes := 0
		for data[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i + 1
		}
	}
}

// ValueEnd returns the place after the JSON value that starts at data[i], or -1
// if data ends inside a string, list or object. It checks nothing else.
func ValueEnd(data []byte, i int) int {
	for depth, start := 0, i; i < len(data); {
		switch c := data[i]; {
		case depth == 0 && i > start && (isSpace(c) || c == ',' || c == ']' || c == '}'):
			return i
		case c == '"':
			if i = StringEnd(data, i); i < 0 || depth == 0 {
				return i
			}
		case c == '{' || c == '[':
			depth++
			i++
		case c == '}' || c == ']':
			depth--
			i++
			if depth <= 0 {
				return i
			}
		default:
			i++
		}
		if i == len(data) && depth == 0 {
			return i
		}
	}
	return -1
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

// SkipSpace returns the first place from i that is not white space.
func SkipSpace(data []byte, i int) int {
	for i < len(data) && isSpace(data[i]) {
		i++
	}
	return i
}

// Items yields the quoted keys and the values of an object, or nil and the
// values of a list. It yields nothing for any other value.
func (v Value) Items(yield func(key, value Value) bool) {
	if !v.IsObject() && !v.IsList() {
		return
	}
	for i := SkipSpace(v, 1); i < len(v) && v[i] != ']' && v[i] != '}'; {
		var key Value
		if v[0] == '{' {
			end := StringEnd(v, i)
			key, i = v[i:end], SkipSpace(v, SkipSpace(v, end)+1)
		}
		end := ValueEnd(v, i)
		if end < 0 || !yield(key, v[i:end]) {
			return
		}
		i = SkipSpace(v, end)
		if i < len(v) && v[i] == ',' {
			i = SkipSpace(v, i+1)
		}
	}
}
