package row

import (
	"bytes"
	"iter"
	"strconv"
	"unicode/utf16"

	"tokpipe/pkg/jsonl"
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
		case depth == 0 && i > start && (IsSpace(c) || c == ',' || c == ']' || c == '}'):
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
			if i++; depth <= 0 {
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

// IsSpace reports whether c is white space to JSON.
func IsSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// SkipSpace returns the first place from i that is not white space.
func SkipSpace(data []byte, i int) int {
	for i < len(data) && IsSpace(data[i]) {
		i++
	}
	return i
}

// Items yields the quoted keys and the values of a valid JSON object, or nil and the values of a list.
func Items(container []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for i := SkipSpace(container, 1); i < len(container)-1; {
			var key []byte
			if container[0] == '{' {
				end := StringEnd(container, i)
				key, i = container[i:end], SkipSpace(container, SkipSpace(container, end)+1)
			}
			end := ValueEnd(container, i)
			if !yield(key, container[i:end]) {
				return
			}
			i = SkipSpace(container, SkipSpace(container, end)+1)
		}
	}
}

// AppendCompact appends JSON without the white space between its tokens.
func AppendCompact(dst, value []byte) []byte {
	for i := 0; i < len(value); {
		end := i + 1
		if value[i] == '"' {
			end = StringEnd(value, i)
		}
		if !IsSpace(value[i]) {
			dst = append(dst, value[i:end]...)
		}
		i = end
	}
	return dst
}

// Unquote appends the text of a valid JSON string, and counts the lone surrogates that became U+FFFD.
func Unquote(dst, quoted []byte) (out []byte, surrogates int) {
	out = jsonl.AppendUnquoted(dst, quoted)
	if !bytes.Contains(out[len(dst):], []byte("\ufffd")) {
		return out, 0
	}
	escape := func(i int) rune {
		if i+6 > len(quoted) || quoted[i] != '\\' || quoted[i+1] != 'u' {
			return 0
		}
		c, _ := strconv.ParseUint(string(quoted[i+2:i+6]), 16, 16)
		return rune(c)
	}
	for i := 0; i < len(quoted); i++ {
		switch c := escape(i); {
		case utf16.DecodeRune(c, escape(i+6)) != '\ufffd':
			i += 11
		case utf16.IsSurrogate(c):
			surrogates++
			i++
		case quoted[i] == '\\':
			i++
		}
	}
	return out, surrogates
}
