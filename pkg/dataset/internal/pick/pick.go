// Package pick turns rows into records: it filters them and chooses their text and columns.
package pick

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"tokpipe/pkg/dataset/internal/row"
	"tokpipe/pkg/internal/python"
	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/jsonl"
)

// Options are the flags of the same names.
type Options struct {
	Fields, Keep, Where []string
	Template            string
	Strip               bool
	MinChars            int
	PythonJSON          bool
}

// Selection is Options, parsed. It is safe for concurrent use.
type Selection struct {
	opt        Options
	texts      []template // one for each record of a row
	keep       []rawjson.Path
	conditions []rawjson.Test
	// textColumn is what --strip and --min-chars work on when nothing else names the text.
	textColumn *rawjson.Path
}

// New parses opt.
func New(opt Options) (*Selection, error) {
	s := &Selection{opt: opt}
	if opt.Template != "" && len(opt.Fields) > 0 {
		return nil, errors.New("--field and --template both make the text; give one of them")
	}
	if slices.Contains(opt.Fields, "") || slices.Contains(opt.Keep, "") {
		return nil, errors.New("--field and --keep need the name of a column")
	}
	for _, field := range opt.Fields {
		s.texts = append(s.texts, template{paths: []rawjson.Path{rawjson.ParsePath(field)}})
	}
	if opt.Template != "" {
		t, err := parseTemplate(opt.Template)
		if err != nil {
			return nil, err
		}
		s.texts = append(s.texts, t)
	}
	for i, name := range opt.Keep {
		p := rawjson.ParsePath(name)
		if p.Name == "text" && len(s.texts) > 0 {
			return nil, errors.New(`--keep text would write "text" twice, since --field and --template write it already`)
		}
		if !slices.Contains(opt.Keep[:i], name) {
			s.keep = append(s.keep, p)
		}
	}
	for _, where := range opt.Where {
		c, err := rawjson.ParseTest(where)
		if err != nil {
			return nil, err
		}
		s.conditions = append(s.conditions, c)
	}
	if len(s.texts) == 0 && (opt.Strip || opt.MinChars > 0) {
		s.textColumn = new(rawjson.ParsePath("text"))
	}
	return s, nil
}

// Paths lists what the selection reads. all means that it writes every column too.
func (s *Selection) Paths() (paths []rawjson.Path, all bool) {
	for _, t := range s.texts {
		paths = append(paths, t.paths...)
	}
	paths = append(paths, s.keep...)
	for _, c := range s.conditions {
		paths = append(paths, c.Paths()...)
	}
	if s.textColumn != nil {
		paths = append(paths, *s.textColumn)
	}
	for i := range paths {
		if paths[i].Name == fileColumn {
			paths[i] = ownFileColumn
		}
	}
	return paths, len(s.texts) == 0 && (len(s.keep) == 0 || s.keepsOnlyFile())
}

// keepsOnlyFile reports a --keep that adds the path to a row and takes nothing from it.
func (s *Selection) keepsOnlyFile() bool { return len(s.keep) == 1 && s.keep[0].Name == fileColumn }

// Counts is what became of the rows.
type Counts struct {
	Records, Filtered, Null, Short, Surrogates int64
}

// Picker applies a Selection. Use one for each goroutine.
type Picker struct {
	*Selection
	Counts
	// Foreign drops "_source" and "_special", which only the user's own files may set.
	Foreign bool
	// File is the path of the file that the rows come from.
	File string
	// Out gains the records.
	Out []byte

	text, scratch, path []byte
	keys                []spelledKey
}

// Add appends the records of r to Out. After an error it has changed nothing.
func (p *Picker) Add(r *row.Row) error {
	length, counts := len(p.Out), p.Counts
	err := p.add(r)
	if err != nil {
		p.Out, p.Counts = p.Out[:length], counts
	}
	return err
}

func (p *Picker) add(r *row.Row) error {
	passes, err := p.passesAll(r)
	if err != nil {
		return err
	}
	if !passes {
		p.Filtered++
		return nil
	}
	if len(p.texts) == 0 {
		return p.addColumns(r)
	}
	for i := range p.texts {
		text, null, err := p.fill(&p.texts[i], r)
		if err != nil {
			return err
		}
		if text, ok := p.vet(text, null); ok {
			p.Out = jsonl.AppendString(append(p.Out, `{"text":`...), text)
			if err := p.finish(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// passesAll reports a cell that a test cannot compare, unless another test leaves the row out anyway.
func (p *Picker) passesAll(r *row.Row) (bool, error) {
	var incomparable error
	for i := range p.conditions {
		test := rawjson.Reading(&p.conditions[i], r.Cells)
		v, err := p.lookup(r, &test.Path)
		if err != nil {
			return false, err
		}
		passes, err := p.passes(test, v)
		if err == nil && !passes {
			return false, nil
		}
		incomparable = cmp.Or(incomparable, err)
	}
	return incomparable == nil, incomparable
}

func (p *Picker) passes(test *rawjson.Test, v row.Value) (bool, error) {
	if v.Kind == row.Text || v.Kind == row.Binary {
		return test.PassesText(v.Bytes)
	}
	return test.Passes(v.Bytes, &p.scratch)
}

// addColumns writes a row that neither --field nor --template has a say in.
func (p *Picker) addColumns(r *row.Row) error {
	object := r.Object
	if p.textColumn != nil {
		v, err := r.Cells.Lookup(p.textColumn)
		if err != nil {
			return fmt.Errorf("--strip and --min-chars need a text; name it with --field: %w", err)
		}
		if p.text, err = p.appendText(p.text[:0], v, p.textColumn); err != nil {
			return err
		}
		text, ok := p.vet(p.text, v.Kind == row.Null)
		if !ok {
			return nil
		}
		if len(text) < len(p.text) {
			i, _ := rawjson.Start(p.textColumn, r.Cells)
			r.Cells[i].Value, object = row.Value{Kind: row.Text, Bytes: text}, nil
		}
	}
	dropped := func(c row.Cell) bool { return p.Foreign && isOurs(c.Name) }
	switch {
	case len(p.keep) > 0 && (!p.keepsOnlyFile() || hasFileColumn(r)):
		p.Out = append(p.Out, '{')
	case object != nil && !slices.ContainsFunc(r.Cells, dropped):
		p.Out = append(p.Out, object[:len(object)-1]...)
	default:
		p.Out = append(p.Out, '{')
		p.addCells(r.Cells)
	}
	return p.finish(r)
}

// spelledKey is a column's name, and that name as JSON with its colon.
type spelledKey struct{ name, json []byte }

// addCells adds to a record that has just been opened. It spells a name only if the row before had another in its place.
func (p *Picker) addCells(cells row.Cells) {
	for len(p.keys) < len(cells) {
		p.keys = append(p.keys, spelledKey{})
	}
	opened := len(p.Out)
	for i := range cells {
		cell, key := &cells[i], &p.keys[i]
		if p.Foreign && isOurs(cell.Name) {
			continue
		}
		if key.json == nil || !bytes.Equal(key.name, cell.Name) {
			key.name = append(key.name[:0], cell.Name...)
			key.json = append(rawjson.AppendString(key.json[:0], cell.Name), ':')
		}
		if len(p.Out) > opened {
			p.Out = append(p.Out, ',')
		}
		p.Out = cell.AppendJSON(append(p.Out, key.json...))
	}
}

func isOurs[T string | []byte](name T) bool {
	return string(name) == "_source" || string(name) == "_special" || string(name) == "_loss"
}

// finish adds the kept columns to the open record, and closes it.
func (p *Picker) finish(r *row.Row) error {
	for i := range p.keep {
		v, err := p.lookup(r, &p.keep[i])
		if err != nil {
			return err
		}
		if name := p.keep[i].Name; !p.Foreign || !isOurs(name) {
			p.Out = v.AppendJSON(rawjson.AppendKey(p.Out, name))
		}
	}
	p.Out = append(p.Out, '}', '\n')
	p.Records++
	return nil
}

// vet strips a text, and counts it if it is not to be written.
func (p *Picker) vet(text []byte, null bool) (stripped []byte, ok bool) {
	if null {
		p.Null++
		return nil, false
	}
	if p.opt.Strip {
		text = bytes.TrimFunc(text, python.IsSpace)
	}
	if len(text)/utf8.UTFMax < p.opt.MinChars && utf8.RuneCount(text) < p.opt.MinChars {
		p.Short++
		return nil, false
	}
	return text, true
}

// appendText appends a string as itself, null as nothing, and any other value as JSON.
func (p *Picker) appendText(dst []byte, v row.Value, path *rawjson.Path) ([]byte, error) {
	var surrogates int
	switch {
	case v.Kind == row.Binary:
		return dst, fmt.Errorf("%q holds bytes that are not UTF-8 text (choose another column, or pass --skip-bad)", path.Name)
	case v.Kind != row.JSON:
		dst = append(dst, v.Bytes...)
	case v.Bytes[0] == '"':
		dst, surrogates = rawjson.Unquote(dst, v.Bytes)
	case p.opt.PythonJSON:
		dst, surrogates = rawjson.AppendStyled(dst, v.Bytes, rawjson.Python)
	default:
		dst, surrogates = rawjson.AppendStyled(dst, v.Bytes, rawjson.Respelled)
	}
	p.Surrogates += int64(surrogates)
	return dst, nil
}
