package jsonl

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// Scanner parses records. It allocates nothing once its buffers have grown.
// Use one for each goroutine.
type Scanner struct {
	// Field is where the document is: a key, or a path such as meta.body or
	// turns[0].text. Empty means "text".
	Field string
	// NoText accepts any object, and leaves Record.Text empty.
	NoText bool
	// Foreign reads "_source" and "_special" as keys like any other.
	Foreign bool

	parser
	record Record
	field  string
	path   []string
	names  map[string]string // interned sources and special tokens
}

// Counts is what a Scanner passed over or mended.
type Counts struct {
	// Skipped is the number of bad lines under SkipBad.
	Skipped int64 `json:"skipped"`
	// Surrogates is the number of lone surrogate escapes that became U+FFFD.
	Surrogates int64 `json:"lone_surrogates"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Skipped += other.Skipped
	c.Surrogates += other.Surrogates
}

// String is empty, or the counts as the tail of a summary line.
func (c Counts) String() (s string) {
	if c.Skipped > 0 {
		s += fmt.Sprintf(", %d skipped as bad", c.Skipped)
	}
	if c.Surrogates > 0 {
		s += fmt.Sprintf(", %d lone surrogates replaced by U+FFFD", c.Surrogates)
	}
	return s
}

type badRecord struct{ error }

// Bad marks an error from a visit as the record's fault: Scan adds the file
// and line, or skips the record under SkipBad.
func Bad(err error) error { return badRecord{err} }

// Scan calls visit for each record of b, until one fails. The record and its
// slices are valid only during the call; Line stays valid as long as b.
func (s *Scanner) Scan(b *Batch, visit func(*Record) error) (Counts, error) {
	var counts Counts
	index := b.firstRecord - 1
	for rest, number := b.data, b.firstLine; len(rest) > 0; number++ {
		var raw []byte
		raw, rest, _ = bytes.Cut(rest, []byte{'\n'})
		line := trimLine(raw)
		if len(line) == 0 {
			continue
		}
		if index++; !b.opt.Part.Has(index) {
			continue
		}
		var err error
		if int64(len(raw)) > b.opt.MaxRecord {
			err = tooLong(b.opt.MaxRecord)
		} else if err = s.parse(line); err == nil {
			s.record.Number = number
			s.record.Surrogates = s.surrogates
			if err = visit(&s.record); err == nil {
				counts.Surrogates += int64(s.surrogates)
				continue
			}
			if _, bad := errors.AsType[badRecord](err); !bad {
				return counts, err
			}
		}
		last := b.endsInput && isBlank(rest)
		_, unparsable := errors.AsType[*syntaxError](err)
		if !b.opt.SkipBad || last && (unparsable || int64(len(raw)) > b.opt.MaxRecord) {
			return counts, fmt.Errorf("%s:%d: %w", b.Name, number, explain(err, line, last))
		}
		counts.Skipped++
	}
	return counts, nil
}

// Parse parses one line. The record is valid until the Scanner is used again.
func (s *Scanner) Parse(line []byte) (*Record, error) {
	if err := s.parse(trimLine(line)); err != nil {
		return nil, err
	}
	s.record.Number, s.record.Surrogates = 0, s.surrogates
	return &s.record, nil
}

// explain adds the likely cause and the cure to a line's error.
func explain(err error, line []byte, last bool) error {
	syntax, unparsable := errors.AsType[*syntaxError](err)
	switch {
	case !unparsable:
		return err
	case line[0] == '[':
		return errors.New("this is a JSON array, not one object a line; read it with hfstream")
	case last && syntax.cut:
		return errors.New("the input ends in the middle of a record: the stage before this one died, or the file is cut off")
	case string(line) == "{" || syntax.trailing || last && string(line) == "}":
		return errors.New("this is not one JSON object a line; read such JSON with hfstream")
	case last:
		return fmt.Errorf("%w (the last line is never skipped, since the input may be cut off; mend or remove it)", err)
	}
	return fmt.Errorf("%w (mend the line, or pass --skip-bad)", err)
}

func (s *Scanner) parse(line []byte) error {
	if s.path == nil {
		if s.field = s.Field; s.field == "" {
			s.field = "text"
		}
		s.path = splitPath(s.field)
	}
	r := &s.record
	r.Line, r.Text, r.Source, r.Special = line, nil, "", Special{Tokens: r.Special.Tokens[:0]}
	wanted := s.field
	if s.NoText {
		wanted = ""
	}
	err := s.object(line, wanted)
	r.Members = s.members
	if err != nil {
		return err
	}
	if !s.NoText {
		if err := s.findText(); err != nil {
			return err
		}
	}
	if s.Foreign {
		return nil
	}
	return s.findOurFields()
}

func (s *Scanner) findText() error {
	r := &s.record
	value := r.Get(s.field)
	if value != nil && value[0] == '"' {
		r.Text = s.text // decoded on the way past
		return nil
	}
	if value == nil && len(s.path) > 1 {
		value = walk(r.Get(s.path[0]), s.path[1:])
	}
	switch {
	case value == nil:
		return fmt.Errorf("no %q field among %s (choose one with --field, or pass --skip-bad)", s.field, r.keyList())
	case value[0] != '"':
		return fmt.Errorf("%q is %s, not a string (mend the line, or pass --skip-bad)", s.field, kindOf(value))
	}
	s.text, _, s.surrogates, _ = unquote(s.text[:0], value, 1)
	r.Text = s.text
	return nil
}

func (s *Scanner) findOurFields() error {
	r := &s.record
	if value := r.Get("_source"); value != nil && value[0] != 'n' {
		if value[0] != '"' {
			return fmt.Errorf(`"_source" is %s, but tokpipe keeps the source's name there (rename the field, or pass --skip-bad)`, kindOf(value))
		}
		r.Source = s.intern(value)
	}
	value := r.Get("_special")
	if value == nil || value[0] == 'n' || value[0] == 'f' {
		return nil
	}
	r.Special.All = value[0] == 't'
	ok := r.Special.All || value[0] == '['
	for element := range Elements(value) {
		if ok = ok && element[0] == '"'; ok {
			r.Special.Tokens = append(r.Special.Tokens, s.intern(element))
		}
	}
	if !ok {
		return errors.New(`"_special" must be true or a list of special tokens (mend the line, or pass --skip-bad)`)
	}
	return nil
}

// intern decodes a JSON string that recurs from record to record.
func (s *Scanner) intern(quoted []byte) string {
	if name, ok := s.names[string(quoted)]; ok {
		return name
	}
	if s.names == nil || len(s.names) >= 1<<14 {
		s.names = map[string]string{}
	}
	name := string(AppendUnquoted(nil, quoted))
	s.names[string(quoted)] = name
	return name
}

func (r *Record) keyList() string {
	const most = 12
	var keys []string
	for _, m := range r.Members[:min(len(r.Members), most)] {
		keys = append(keys, fmt.Sprintf("%q", m.Key))
	}
	if len(r.Members) > most {
		keys = append(keys, "...")
	}
	return "[" + strings.Join(keys, ", ") + "]"
}

func kindOf(value []byte) string {
	switch value[0] {
	case '{':
		return "an object"
	case '[':
		return "a list"
	case 'n', 't', 'f':
		return string(value)
	}
	return "a number"
}
