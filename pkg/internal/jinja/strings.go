package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/internal/python"
)

// methodNamed returns a method, and the kind that has it. A parameter called / has no name in Python.
func methodNamed(name string) (kind, builtin) {
	switch name {
	case "get":
		return kindDict, builtin{"/ /?", func(m *Machine, v Value, args []Value) Value {
			return m.lookup(m.pairs(v), args[0]).or(args[1]).or(None())
		}}
	case "items":
		return kindDict, plain(func(m *Machine, v Value) Value { return m.dictView(v, kindView, pickPair) })
	case "values":
		return kindDict, plain(func(m *Machine, v Value) Value { return m.dictView(v, kindView, pickValue) })
	case "keys":
		return kindDict, plain(func(m *Machine, v Value) Value {
			keys := m.dictView(v, kindView, pickKey)
			keys.extra = ofKeys
			return keys
		})
	}
	return kindString, stringMethodNamed(name)
}

func stringMethodNamed(name string) builtin {
	switch name {
	case "strip", "lstrip", "rstrip":
		return builtin{"/?", func(m *Machine, v Value, args []Value) Value {
			return m.strip(v, args[0], name != "rstrip", name != "lstrip")
		}}
	case "split", "rsplit":
		return builtin{"sep? maxsplit?", func(m *Machine, v Value, args []Value) Value {
			return m.split(v, args[0], m.asInt(args[1].or(integer(-1))), name == "rsplit")
		}}
	case "startswith":
		return affixTest(strings.HasPrefix)
	case "endswith":
		return affixTest(strings.HasSuffix)
	case "find":
		return search(strings.Index)
	case "rfind":
		return search(strings.LastIndex)
	case "replace":
		return builtin{"/ / /?", func(m *Machine, v Value, args []Value) Value {
			m.refuseSafe(v, name)
			return m.replace(v, m.asString(args[0]), m.asString(args[1]), m.asInt(args[2].or(integer(-1))))
		}}
	case "join":
		return builtin{"/", func(m *Machine, v Value, args []Value) Value {
			m.refuseSafe(v, name)
			base := len(m.stack)
			for part := range m.each(args[0]) {
				m.push(m.asString(part))
			}
			return m.join(m.pop(kindList, base), v)
		}}
	case "upper", "lower", "capitalize", "title":
		return plain(func(m *Machine, v Value) Value { return m.recase(v, name) })
	}
	return builtin{}
}

// checkedMethod makes b fail on a value that does not have it.
func checkedMethod(name string, owner kind, b builtin) builtin {
	return builtin{b.parameters, func(m *Machine, v Value, args []Value) Value {
		if v.kind != owner && (owner != kindString || v.kind != kindSafe) {
			panic(m.wrong(v, "has no method "+name))
		}
		return b.run(m, v, args)
	}}
}

// refuseSafe guards the methods in which a safe string escapes its arguments.
func (m *Machine) refuseSafe(v Value, method string) {
	if v.kind == kindSafe {
		panic(m.unsupported("the method %s of a safe string", method))
	}
}

func affixTest(has func(s, affix string) bool) builtin {
	return builtin{"/", func(m *Machine, v Value, args []Value) Value {
		affixes := args[:1]
		if args[0].kind == kindTuple {
			affixes = m.elements(args[0])
		}
		text := m.view(v)
		m.spend(len(affixes))
		return Bool(slices.ContainsFunc(affixes, func(affix Value) bool { return has(text, m.view(m.asString(affix))) }))
	}}
}

func search(index func(s, part string) int) builtin {
	return builtin{"/", func(m *Machine, v Value, args []Value) Value {
		i := index(m.view(v), m.view(m.asString(args[0])))
		if i < 0 {
			return integer(-1)
		}
		return integer(m.length(v.part(0, i)))
	}}
}

// strip takes white space, or the given characters, from the ends of a string.
func (m *Machine) strip(v, characters Value, left, right bool) Value {
	strips := python.IsSpace
	if characters.given() {
		set := m.view(m.asString(characters))
		strips = func(r rune) bool {
			m.spend(len(set) / bytesPerStep)
			return strings.ContainsRune(set, r)
		}
	}
	text := m.view(v)
	if right {
		text = strings.TrimRightFunc(text, strips)
	}
	end := len(text)
	if left {
		text = strings.TrimLeftFunc(text, strips)
	}
	m.spend((v.len() - len(text)) / 2)
	return v.part(end-len(text), end)
}

// split cuts a string at most limit times, or everywhere if limit is negative.
func (m *Machine) split(v, separator Value, limit int, backwards bool) Value {
	atSpace := !separator.given()
	var sep string
	if !atSpace {
		sep = m.view(m.asString(separator))
		if sep == "" {
			panic(m.invalid("a string cannot be split at an empty separator"))
		}
	}
	base := len(m.stack)
	text := m.view(v)
	start, end := 0, len(text)
	for ; ; limit-- {
		if atSpace && backwards {
			end = start + len(strings.TrimRightFunc(text[start:end], python.IsSpace))
		} else if atSpace {
			start = end - len(strings.TrimLeftFunc(text[start:end], python.IsSpace))
		}
		i := findSeparator(text[start:end], sep, backwards)
		if i < 0 || limit == 0 {
			break
		}
		if backwards {
			m.push(v.part(start+i+len(sep), end))
			end = start + i
		} else {
			m.push(v.part(start, start+i))
			start += i + len(sep)
		}
	}
	if start < end || !atSpace {
		m.push(v.part(start, end))
	}
	if atSpace {
		m.spend(len(text) / 2)
	}
	if backwards {
		slices.Reverse(m.stack[base:])
	}
	return m.pop(kindList, base)
}

// findSeparator returns where the first or last sep begins, or -1. An empty
// sep stands for the edge between a word and white space.
func findSeparator(text, sep string, backwards bool) int {
	switch {
	case sep != "" && backwards:
		return strings.LastIndex(text, sep)
	case sep != "":
		return strings.Index(text, sep)
	case !backwards:
		return strings.IndexFunc(text, python.IsSpace)
	}
	i := strings.LastIndexFunc(text, python.IsSpace)
	if i < 0 {
		return -1
	}
	_, size := utf8.DecodeRuneInString(text[i:])
	return i + size
}

// replace replaces at most limit times, or everywhere if limit is negative.
func (m *Machine) replace(v, old, replacement Value, limit int) Value {
	text := m.view(v)
	wanted := m.view(old)
	start := len(m.text.bytes)
	copied := 0
	for from := 0; limit != 0 && from <= len(text); limit-- {
		i := strings.Index(text[from:], wanted)
		if i < 0 {
			break
		}
		m.spend(2)
		m.write(&m.text, v.part(copied, from+i))
		m.write(&m.text, replacement)
		copied = from + i + len(wanted)
		from = copied
		if wanted == "" {
			_, size := utf8.DecodeRuneInString(text[from:])
			from += max(size, 1)
		}
	}
	if copied == 0 && len(m.text.bytes) == start {
		return v.as(kindString)
	}
	m.write(&m.text, v.part(copied, len(text)))
	return m.since(start)
}

// join writes the elements of v with a separator between them.
func (m *Machine) join(v, separator Value) Value {
	v = m.sequence(v)
	m.spend(2 * v.len())
	start := len(m.text.bytes)
	for i := range v.len() {
		if i > 0 {
			m.write(&m.text, separator)
		}
		m.write(&m.text, m.element(v, i))
	}
	return m.since(start)
}
