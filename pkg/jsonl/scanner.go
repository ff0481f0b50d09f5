package jsonl

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/rawjson"
)

// Scanner parses records. It allocates nothing once its buffers have grown.
// Use one for each goroutine.
type Scanner struct {
	// Field is where the document is: a key, or a path such as meta.body or
	// turns[0].text, read as --field is. Empty means "text". With a final question
	// mark, a document that is absent or null is empty.
	Field string
	// NoText accepts any object, and leaves Record.Text empty.
	NoText bool
	// Foreign reads "_source", "_special" and "_loss" as keys like any other.
	Foreign bool

	parser rawjson.Parser
	record Record
	counts Counts
	field  string
	path   rawjson.Path
	loss   []Span

	names map[string]string // interned sources and special tokens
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
	defer s.trim()
	s.counts = Counts{}
	index := b.firstRecord - 1
	for rest, number := b.data, b.firstLine; len(rest) > 0; number++ {
		var raw []byte
		raw, rest, _ = bytes.Cut(rest, []byte{'\n'})
		line := trimLine(raw)
		if len(line) == 0 {
			continue
		}
		index++
		if !b.opt.Part.Has(index) {
			continue
		}
		var err error
		if int64(len(raw)) > b.opt.MaxRecord {
			err = tooLong(b.opt.MaxRecord)
		} else if err = s.parse(line); err == nil {
			s.record.Number = number
			if err = visit(&s.record); err == nil {
				s.counts = s.Counts()
				continue
			}
			if _, bad := errors.AsType[badRecord](err); !bad {
				return s.counts, err
			}
		}
		last := b.endsInput && isBlank(rest)
		_, unparsable := errors.AsType[*rawjson.SyntaxError](err)
		if !b.opt.SkipBad || last && (unparsable || int64(len(raw)) > b.opt.MaxRecord) {
			return s.counts, store.Locate(fmt.Sprintf("%s:%d", b.Name, number), explain(err, line, last))
		}
		s.counts.Skipped++
	}
	return s.counts, nil
}

// trim keeps a huge record from staying in memory.
func (s *Scanner) trim() {
	if len(s.record.Line) > longLine || cap(s.parser.Text) > longLine {
		s.parser = rawjson.Parser{}
		s.loss = nil
		s.record = Record{Surrogates: s.record.Surrogates}
	}
}

// Counts, called during a visit, is what Scan would return if that record were the last.
func (s *Scanner) Counts() Counts {
	return Counts{Skipped: s.counts.Skipped, Surrogates: s.counts.Surrogates + int64(s.record.Surrogates)}
}

// Parse parses one line. The record is valid until the Scanner is used again.
func (s *Scanner) Parse(line []byte) (*Record, error) {
	if err := s.parse(trimLine(line)); err != nil {
		return nil, err
	}
	s.record.Number = 0
	return &s.record, nil
}

// explain adds the likely cause and the cure to a line's error.
func explain(err error, line []byte, last bool) error {
	syntax, unparsable := errors.AsType[*rawjson.SyntaxError](err)
	switch {
	case !unparsable:
		return err
	case line[0] == '[':
		return errors.New("this is a JSON array, not one object a line; read it with hfstream")
	case last && syntax.Cut:
		return store.CutOff("the input ends in the middle of a record: its writer died, or it is cut off; copy or make it again")
	case string(line) == "{" || syntax.Trailing || last && string(line) == "}":
		return errors.New("this is not one JSON object a line; read such JSON with hfstream")
	case last:
		return fmt.Errorf("%w (the last line is never skipped, since the input may be cut off; mend or remove it)", err)
	}
	return fmt.Errorf("%w (mend the line, or pass --skip-bad)", err)
}

func (s *Scanner) parse(line []byte) error {
	if s.field == "" {
		s.field = cmp.Or(s.Field, "text")
		s.path = rawjson.ParsePath(s.field)
	}
	r := &s.record
	r.Line, r.Text, r.Source, r.Special = line, nil, "", Special{Tokens: r.Special.Tokens[:0]}
	r.Loss = nil
	wanted := s.field
	if s.NoText {
		wanted = ""
	}
	err := s.parser.Object(line, wanted)
	r.Members, r.Surrogates = s.parser.Members, s.parser.Surrogates
	if err != nil {
		return err
	}
	if !s.NoText {
		if err := s.findText(); err != nil {
			return err
		}
	}
	if s.Foreign || !mayHaveOurFields(r.Members) {
		return nil
	}
	return s.findOurFields()
}

// mayHaveOurFields spares most records a search for each of them.
func mayHaveOurFields(members []Member) bool {
	for i := range members {
		if key := members[i].Key; len(key) > 0 && key[0] == '_' {
			return true
		}
	}
	return false
}

func (s *Scanner) findText() error {
	r, members := &s.record, s.parser.Members
	value := members.Get(s.field)
	if value.IsString() {
		r.Text = s.parser.Text // It was decoded on the way past.
		return nil
	}
	if i, steps := rawjson.Start(&s.path, members); i >= 0 {
		var err error
		if value, err = s.path.Follow(members[i].Value, steps); err != nil {
			return err
		}
	}
	switch {
	case value.IsString():
		s.parser.Text, r.Surrogates = rawjson.Unquote(s.parser.Text[:0], value)
		r.Text = s.parser.Text
	case value.IsNull() && s.path.Optional:
		r.Surrogates = 0
	case value == nil && members.Any("messages", "conversations").IsList():
		return fmt.Errorf("no %q field among %s (tokenize and mixjsonl read conversations with --chat;"+
			" or choose a field with --field, or pass --skip-bad)", s.field, rawjson.Names(members))
	case value == nil && members.Any("prompt") != nil && members.Any("completion") != nil:
		return fmt.Errorf("no %q field among %s (tokenize and mixjsonl join these with --prompt prompt, or with --chat;"+
			" or choose a field with --field, or pass --skip-bad)", s.field, rawjson.Names(members))
	case value == nil:
		return fmt.Errorf("no %q field among %s%s (choose one with --field, or pass --skip-bad)",
			s.field, rawjson.Names(members), rawjson.Suggest(s.field, members))
	default:
		return fmt.Errorf("%q is %s, not a string (mend the line, or pass --skip-bad)", s.field, value.Kind())
	}
	return nil
}

func (s *Scanner) findOurFields() error {
	r := &s.record
	if value := r.Get("_source"); value != nil && value[0] != 'n' {
		if value[0] != '"' {
			return fmt.Errorf(`"_source" is %s, but tokpipe keeps the source's name there (rename the field, or pass --skip-bad)`, rawjson.Value(value).Kind())
		}
		r.Source = s.intern(value)
	}
	if value := rawjson.Value(r.Get("_loss")); !s.NoText && meansMask(value) {
		var err error
		if s.loss, err = parseLoss(s.loss[:0], value, r.Text); err != nil {
			return err
		}
		r.Loss = s.loss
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
