// Package rawjson is the one JSON walker. It checks, searches and edits JSON
// where it lies, so that keys keep their order and what is untouched keeps its bytes.
//
// A Parser checks text against the grammar. Everything else takes JSON that has been checked.
package rawjson

// Value is valid JSON with no space around it. Nil is a value that is not there.
type Value []byte

// Member is one key of an object, decoded, and its value as JSON.
type Member struct {
	Key, Value []byte

	start, end int // in the line, if a Parser found it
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

// Kind says what v is, for a message.
func (v Value) Kind() string {
	switch v[0] {
	case '"':
		return "a string"
	case '{':
		return "an object"
	case '[':
		return "a list"
	case 'n', 't', 'f':
		return string(v)
	}
	return "a number"
}

// Text is the text of a string, and nil for any other value.
func (v Value) Text() []byte {
	if !v.IsString() {
		return nil
	}
	text, _ := Unquote(nil, v)
	return text
}

// Elements returns the values of a list, and nothing for any other value.
func (v Value) Elements() (elements []Value) {
	if !v.IsList() {
		return nil
	}
	for _, element := range v.Items {
		elements = append(elements, element)
	}
	return elements
}

// Members returns the members of an object, and nothing for any other value.
func (v Value) Members() (members Members) {
	if !v.IsObject() {
		return nil
	}
	for key, value := range v.Items {
		members = append(members, Member{Key: key.Text(), Value: value})
	}
	return members
}

// Get returns the value of key, or nil. Of repeated keys the last counts, as in Python and jq.
func (m Members) Get(key string) Value {
	for i := len(m) - 1; i >= 0; i-- {
		if string(m[i].Key) == key {
			return m[i].Value
		}
	}
	return nil
}

// Any returns the value of the first of keys that is there and not null.
func (m Members) Any(keys ...string) Value {
	for _, key := range keys {
		for i := len(m) - 1; i >= 0; i-- {
			if string(m[i].Key) == key && !Value(m[i].Value).IsNull() {
				return m[i].Value
			}
		}
	}
	return nil
}

// Len is the number of members.
func (m Members) Len() int { return len(m) }

// Name is the key of member i.
func (m Members) Name(i int) []byte { return m[i].Key }
