package jsonl

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Record is one parsed line.
type Record struct {
	// Line is the JSON object, without the space around it.
	Line []byte
	// Number is the line's number in its input, from 1.
	Number int64
	// Members are the object's keys and values, in order.
	Members []Member
	// Text is the decoded document, and valid UTF-8.
	Text []byte
	// Surrogates is how many lone surrogate escapes became U+FFFD in Text.
	Surrogates int
	// Source is "_source", or empty.
	Source string
	// Special is "_special".
	Special Special
}

// Special says which special-token spellings are control ids in a record.
type Special struct {
	All    bool
	Tokens []string
}

// Any reports whether any spelling is marked.
func (s Special) Any() bool { return s.All || len(s.Tokens) > 0 }

// Member is one key of an object, decoded, and its value as JSON.
type Member struct {
	Key, Value []byte

	start, valueStart int // offsets in the line
}

// Get returns the JSON value of key, or nil. Of repeated keys the last counts, as in Python and jq.
func (r *Record) Get(key string) []byte {
	for i := len(r.Members) - 1; i >= 0; i-- {
		if string(r.Members[i].Key) == key {
			return r.Members[i].Value
		}
	}
	return nil
}

// Lookup returns the JSON value at a path such as meta.body or turns[0].text, or
// nil. A key that is spelled like the whole path wins.
func (r *Record) Lookup(path string) []byte {
	if value := r.Get(path); value != nil || !strings.ContainsAny(path, ".[") {
		return value
	}
	steps := splitPath(path)
	return walk(r.Get(steps[0]), steps[1:])
}

// AppendOpen appends the record to dst without the given keys and without its
// closing brace. The rest keeps its bytes. Go on with AppendKey, and end with "}\n".
func (r *Record) AppendOpen(dst []byte, without ...string) []byte {
	dropped := func(m Member) bool {
		for _, key := range without {
			if string(m.Key) == key {
				return true
			}
		}
		return false
	}
	end := func(m Member) int { return m.valueStart + len(m.Value) }
	if len(r.Members) > 0 && !slices.ContainsFunc(r.Members, dropped) {
		return append(dst, r.Line[:end(r.Members[len(r.Members)-1])]...)
	}
	dst = append(dst, '{')
	for _, m := range r.Members {
		if !dropped(m) {
			dst = append(appendComma(dst), r.Line[m.start:end(m)]...)
		}
	}
	return dst
}

// AppendKey appends a key and its colon to the open object at the end of dst, after a comma if one is needed.
func AppendKey(dst []byte, key string) []byte {
	return append(AppendString(appendComma(dst), key), ':')
}

func appendComma(dst []byte) []byte {
	if dst[len(dst)-1] == '{' {
		return dst
	}
	return append(dst, ',')
}

func splitPath(path string) []string {
	return strings.Split(strings.NewReplacer("[", ".", "]", "").Replace(path), ".")
}

// walk follows keys and list indexes down from a valid JSON value.
func walk(value []byte, steps []string) []byte {
	for _, step := range steps {
		var found []byte
		if len(value) > 0 && value[0] == '{' {
			var p parser
			_ = p.object(value, "")
			found = (&Record{Members: p.members}).Get(step)
		} else if index, err := strconv.Atoi(step); err == nil {
			elements := slices.Collect(Elements(value))
			if index < 0 {
				index += len(elements)
			}
			if index >= 0 && index < len(elements) {
				found = elements[index]
			}
		}
		value = found
	}
	return value
}

// Elements yields the values of a valid JSON list, and nothing for any other value.
func Elements(list []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if len(list) == 0 || list[0] != '[' {
			return
		}
		var p parser
		for i := skipSpace(list, 1); i < len(list) && list[i] != ']'; {
			end, err := p.value(list, i, 0)
			if err != nil || !yield(list[i:end]) {
				return
			}
			i = skipSpace(list, skipSpace(list, end)+1)
		}
	}
}
