// Package rawjson looks into valid JSON without losing the order of its keys.
package rawjson

import (
	"bytes"

	"tokpipe/pkg/jsonl"
)

// Value is valid JSON with no space around it. Nil is a value that is not there.
type Value []byte

// Member is a key of an object, decoded, and its value.
type Member struct {
	Key   string
	Value Value
}

// Members is an object.
type Members []Member

func (v Value) begins(c byte) bool { return len(v) > 0 && v[0] == c }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.begins('{') }

// IsList reports whether v is a list.
func (v Value) IsList() bool { return v.begins('[') }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.begins('"') }

// IsNull reports whether v is null, or not there.
func (v Value) IsNull() bool { return len(v) == 0 || v.begins('n') }

// Text is the text of a string, and nil for any other value.
func (v Value) Text() []byte {
	if !v.IsString() {
		return nil
	}
	return jsonl.AppendUnquoted(nil, v)
}

// Elements returns the values of a list, and nothing for any other value.
func (v Value) Elements() []Value {
	if !v.IsList() {
		return nil
	}
	return v.inner()
}

// Members returns the members of an object, and nothing for any other value.
func (v Value) Members() (members Members) {
	if !v.IsObject() {
		return nil
	}
	for inner := v.inner(); len(inner) > 1; inner = inner[2:] {
		members = append(members, Member{string(inner[0].Text()), inner[1]})
	}
	return members
}

// Get returns the value of the first of keys that is there and not null.
func (m Members) Get(keys ...string) Value {
	for _, key := range keys {
		for i := len(m) - 1; i >= 0; i-- { // of repeated keys the last counts
			if m[i].Key == key && !m[i].Value.IsNull() {
				return m[i].Value
			}
		}
	}
	return nil
}

// inner cuts a list or an object at its own commas and colons.
func (v Value) inner() (values []Value) {
	depth, from := 0, 1
	for i := 0; i < len(v); i++ {
		switch v[i] {
		case '"':
			i = stringEnd(v, i) - 1
			continue
		case '[', '{':
			depth++
			continue
		case ']', '}':
			if depth--; depth > 0 {
				continue
			}
		case ',', ':':
			if depth > 1 {
				continue
			}
		default:
			continue
		}
		if value := bytes.TrimSpace(v[from:i]); len(value) > 0 {
			values = append(values, value)
		}
		from = i + 1
	}
	return values
}

// stringEnd returns the place after the string that opens at v[i].
func stringEnd(v Value, i int) int {
	for i++; v[i] != '"'; i++ {
		if v[i] == '\\' {
			i++
		}
	}
	return i + 1
}

// Append writes v on one line as Python's json.dumps does with ensure_ascii
// off: a space after each comma and colon, and no escape that is not needed.
func (v Value) Append(dst []byte) []byte {
	for i := 0; i < len(v); i++ {
		switch c := v[i]; c {
		case '"':
			end := stringEnd(v, i)
			if s := v[i:end]; bytes.IndexByte(s, '\\') < 0 {
				dst = append(dst, s...)
			} else {
				dst = jsonl.AppendString(dst, s.Text())
			}
			i = end - 1
		case ',', ':':
			dst = append(dst, c, ' ')
		case ' ', '\t', '\r', '\n':
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
