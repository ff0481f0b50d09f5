package row

import (
	"fmt"
	"strconv"
	"strings"

	"tokpipe/pkg/jsonl"
)

// Path names a column, or a place inside one: meta.url, turns[-1].text.
type Path struct {
	// Name is the path without its question mark. A column of that very name wins.
	Name []byte
	// Steps are the column, and then keys and list indexes.
	Steps [][]byte
	// Optional, written as a final question mark, reads what is absent as null.
	Optional bool

	typed []byte
}

// ParsePath reads a path.
func ParsePath(s string) Path {
	name, optional := strings.CutSuffix(s, "?")
	p := Path{Name: []byte(name), Optional: optional, typed: []byte(s)}
	for step := range strings.SplitSeq(strings.NewReplacer("[", ".", "]", "").Replace(name), ".") {
		p.Steps = append(p.Steps, []byte(step))
	}
	return p
}

// Column returns the index of the cell that p starts in, or -1, and the steps that are left.
func (p *Path) Column(cells []Cell) (index int, rest [][]byte) {
	if p.Optional { // a column of a survey may well end in a question mark
		if i := Find(cells, p.typed); i >= 0 {
			return i, nil
		}
	}
	if i := Find(cells, p.Name); i >= 0 || len(p.Steps) == 1 {
		return i, nil
	}
	return Find(cells, p.Steps[0]), p.Steps[1:]
}

// Missing is the error for a step of p that is not among names.
func (p *Path) Missing(step []byte, names []string) error {
	const most = 40
	var list []string
	for _, name := range names[:min(len(names), most)] {
		list = append(list, fmt.Sprintf("%.60q", name))
	}
	if len(names) > most {
		list = append(list, "...")
	}
	what := fmt.Sprintf("no column %q", p.Name)
	if step != nil {
		what = fmt.Sprintf("no key %q for %s", step, p.Name)
	}
	return fmt.Errorf("%s among [%s] (if only some rows or files have it, write '%s?' to read it as null)", what, strings.Join(list, ", "), p.Name)
}

// Names lists the names of cells.
func Names(cells []Cell) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = string(cell.Name)
	}
	return names
}

// Lookup returns the value at p. Below a null, or past the end of a list, that is null.
func (p *Path) Lookup(cells []Cell) (Value, error) {
	i, steps := p.Column(cells)
	if i < 0 {
		if p.Optional {
			return Value{}, nil
		}
		return Value{}, p.Missing(nil, Names(cells))
	}
	v := cells[i].Value
	for _, step := range steps {
		var found []byte
		switch {
		case v.Kind == Null:
			return v, nil
		case v.Kind == JSON && v.Bytes[0] == '{':
			if found = member(v.Bytes, step); found == nil && !p.Optional {
				return Value{}, p.Missing(step, keys(v.Bytes))
			}
		case v.Kind == JSON && v.Bytes[0] == '[':
			index, err := strconv.Atoi(string(step))
			if err != nil {
				return Value{}, fmt.Errorf("%s looks for %q in a list; put an index such as [0] before it", p.Name, step)
			}
			found = element(v.Bytes, index)
		case !p.Optional:
			return Value{}, fmt.Errorf("%s looks for %q in a value that is neither an object nor a list", p.Name, step)
		}
		if v = (Value{}); found != nil {
			v = FromJSON(found)
		}
	}
	return v, nil
}

func member(object, name []byte) (found []byte) {
	var buffer [64]byte
	for key, value := range Items(object) {
		if len(key) == len(name)+2 && string(key[1:len(key)-1]) == string(name) ||
			len(key) > len(name)+2 && string(jsonl.AppendUnquoted(buffer[:0], key)) == string(name) {
			found = value
		}
	}
	return found
}

func keys(object []byte) (names []string) {
	for key := range Items(object) {
		names = append(names, string(jsonl.AppendUnquoted(nil, key)))
	}
	return names
}

func element(list []byte, index int) []byte {
	if index < 0 {
		for range Items(list) {
			index++
		}
	}
	for _, value := range Items(list) {
		if index--; index == -1 {
			return value
		}
	}
	return nil
}
