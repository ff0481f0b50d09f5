package rawjson

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tokpipe/internal/human"
)

// Path names a field of a row, or a place inside one: meta.url, turns[-1].text.
type Path struct {
	// Name is the path without its question mark. A field of that very name wins.
	Name string
	// Steps are the field, and then keys and list indexes.
	Steps []string
	// Optional, written as a final question mark, reads what is absent as null.
	Optional bool

	typed string
}

// Fields are the names at the top of a row: an object's keys, or a table's columns.
type Fields interface {
	Len() int
	Name(i int) []byte
}

// ParsePath reads a path.
func ParsePath(s string) Path {
	name, optional := strings.CutSuffix(s, "?")
	steps := strings.Split(strings.ReplaceAll(strings.ReplaceAll(name, "[", "."), "]", ""), ".")
	return Path{Name: name, Steps: steps, Optional: optional, typed: s}
}

// Start returns the index of the field that p starts in, or -1, and the steps that are left.
func Start[F Fields](p *Path, fields F) (index int, rest []string) {
	if p.Optional { // A column of a survey may well end in a question mark.
		if i := find(fields, p.typed); i >= 0 {
			return i, nil
		}
	}
	if i := find(fields, p.Name); i >= 0 || len(p.Steps) == 1 {
		return i, nil
	}
	return find(fields, p.Steps[0]), p.Steps[1:]
}

// find takes the last of repeated names. Case matters only if some name matches exactly.
func find[F Fields](fields F, name string) int {
	for i := fields.Len() - 1; i >= 0; i-- {
		if string(fields.Name(i)) == name {
			return i
		}
	}
	for i := range fields.Len() {
		if strings.EqualFold(string(bytes.TrimSpace(fields.Name(i))), name) {
			return i
		}
	}
	return -1
}

// Names lists fields for a message.
func Names(fields Fields) string {
	names := make([]string, fields.Len())
	for i := range names {
		names[i] = fmt.Sprintf("%.60q", fields.Name(i))
	}
	return "[" + human.Some(names, 40) + "]"
}

// Suggest returns "; did you mean X?" if name looks like a slip for one of fields, and otherwise "".
func Suggest(name string, fields Fields) string {
	names := make([]string, min(fields.Len(), mostSuggested))
	for i := range names {
		names[i] = fmt.Sprintf("%.60s", fields.Name(i))
	}
	return human.Suggest(name, names)
}

// mostSuggested bounds the work for a wide row, since --skip-bad makes an error for each one that it skips.
const mostSuggested = 40

// Missing is the error for a step of p, or with "" for its start, that is not among fields.
func (p *Path) Missing(step string, fields Fields) error {
	what := fmt.Sprintf("no column %q", p.Name)
	if step != "" {
		what = fmt.Sprintf("no key %q for %s", step, p.Name)
	}
	if column, _, found := strings.Cut(p.Name, "~"); found {
		return fmt.Errorf(`%s among %s (a regular expression that holds = < or > goes in quotes: %s~"REGEX")`, what, Names(fields), column)
	}
	return fmt.Errorf("%s among %s%s (if only some rows or files have it, write '%s?' to read it as null)",
		what, Names(fields), Suggest(cmp.Or(step, p.Name), fields), p.Name)
}

// Follow takes steps down from v. Below a null, or past the end of a list, there is nothing.
func (p *Path) Follow(v Value, steps []string) (Value, error) {
	for i, step := range steps {
		found, isIndex := p.step(v, steps[i:])
		switch {
		case v.IsList() && !isIndex:
			return nil, fmt.Errorf("%s looks for %q in a list; put an index such as [0] before it", p.Name, step)
		case found != nil || p.Optional || v.IsNull() || v.IsList():
		case v.IsObject():
			return nil, p.Missing(step, v.Members())
		default:
			return nil, fmt.Errorf("%s looks for %q in a value that is neither an object nor a list", p.Name, step)
		}
		v = found
	}
	return v, nil
}

// step returns what the first of steps leads to in v, or nil, and whether it could be a list's index.
func (p *Path) step(v Value, steps []string) (found Value, isIndex bool) {
	if v.IsObject() {
		if p.Optional && len(steps) == 1 {
			found = v.child(steps[0] + "?")
		}
		if found == nil {
			found = v.child(steps[0])
		}
		return found, false
	}
	index, err := strconv.Atoi(steps[0])
	if err == nil {
		found = v.element(index)
	}
	return found, err == nil
}

// child returns the value of an object's key, or nil.
func (v Value) child(name string) (found Value) {
	for key, value := range v.Items {
		spelled := key[1 : len(key)-1]
		if bytes.IndexByte(spelled, '\\') >= 0 {
			spelled = key.Text()
		}
		if string(spelled) == name {
			found = value
		}
	}
	return found
}

// element returns a list's value at index, which counts from the end if it is negative, or nil.
func (v Value) element(index int) Value {
	if index < 0 {
		for range v.Items {
			index++
		}
	}
	for _, value := range v.Items {
		if index == 0 {
			return value
		}
		index--
	}
	return nil
}

// Set returns v, which may be nil, with leaf at the end of steps. It makes the
// objects and lists that are missing on the way, and replaces nothing but the leaf.
func (p *Path) Set(v Value, steps []string, leaf Value) (Value, error) {
	if len(steps) == 0 {
		return leaf, nil
	}
	step := steps[0]
	old, _ := p.step(v, steps)
	inner, err := p.Set(old, steps[1:], leaf)
	switch {
	case err != nil:
		return nil, err
	case old != nil:
		at := cap(v) - cap(old) // The old value is a slice of v.
		return slices.Concat(v[:at], inner, v[at+len(old):]), nil
	case v.IsNull() && (step == "0" || step == "-1"):
		return slices.Concat(Value("["), inner, Value("]")), nil
	case v.IsNull():
		v = Value("{}")
	case !v.IsObject():
		return nil, fmt.Errorf("%s cannot be written, since the record has %s with no place for %q", p.Name, v.Kind(), step)
	}
	open := bytes.Clone(bytes.TrimSpace(v[:len(v)-1]))
	return append(append(AppendKey(open, step), inner...), '}'), nil
}
