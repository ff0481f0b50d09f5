package textual

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"tokpipe/internal/plaintext"
	"tokpipe/internal/store"
	"tokpipe/pkg/dataset/internal/row"
	"tokpipe/pkg/internal/rawjson"
)

// shape is how the rows of a JSON file are set apart.
type shape int

const (
	unknown shape = iota
	lines         // one a line, so a bad one can be skipped
	values        // one after another, or in arrays, over any number of lines
)

// listReach is the longest first line that is looked past, to see whether it is one of many lists.
const listReach = 1 << 20

type jsonRows struct {
	shape shape
	// seeker is nil unless a path says where the rows are.
	seeker *seeker
	// checked says that the first row is known not to be a whole file of rows, and doubted that it may be.
	checked, doubted bool
	inArray          bool
	arrays           int
	// frame, if not nil, has the next rows.
	frame *frame

	maxRecord  int
	textColumn string
	warn       func(message string)
}

func newJSONRows(opt *Options, warn func(string)) *jsonRows {
	j := &jsonRows{maxRecord: int(opt.MaxRecord), textColumn: cmp.Or(opt.TextColumn, "text"), warn: warn}
	switch {
	case opt.Rows != nil:
		j.shape, j.seeker, j.checked = values, &seeker{path: opt.Rows}, true
	case opt.Format == "jsonl":
		j.shape, j.checked = lines, true
	case opt.Format == "json":
		j.shape = values
	}
	return j
}

func (j *jsonRows) cut(data []byte, atEOF bool) (start, end, next int, err error) {
	if start = rawjson.SkipSpace(data, 0); start > 0 {
		return -1, 0, start, nil
	}
	switch {
	case bytes.HasPrefix(data, []byte(plaintext.BOM)): // cat leaves one in the middle
		return -1, 0, len(plaintext.BOM), nil
	case len(data) == 0 && atEOF && (j.inArray || j.seeker != nil && j.seeker.isInside()):
		return 0, 0, 0, store.CutOff("the input ends before its closing bracket: the file is cut off")
	case len(data) == 0 || !atEOF && strings.HasPrefix(plaintext.BOM, string(data[:min(len(data), len(plaintext.BOM))])):
		return 0, 0, 0, nil
	case j.shape == unknown:
		if j.shape = j.shapeOf(data, atEOF); j.shape == unknown {
			return 0, 0, 0, nil
		}
	}
	if !j.checked {
		if next = j.checkSole(data, atEOF); next > 0 || !j.checked {
			return -1, 0, next, nil
		}
	}
	if j.shape == values {
		return j.cutValue(data, atEOF)
	}
	if end = bytes.IndexByte(data, '\n'); end >= 0 {
		return 0, end, end + 1, nil
	} else if atEOF {
		return 0, len(data), len(data), nil
	}
	return 0, 0, 0, nil
}

// checkSole looks whether the file is one object that holds its rows. It returns
// the object's length if j.frame has them, and leaves j.checked false if it needs more data.
func (j *jsonRows) checkSole(data []byte, atEOF bool) (next int) {
	first := data
	whole := atEOF
	if i := bytes.IndexByte(data, '\n'); i >= 0 && j.shape == lines {
		first, whole = data[:i], true
	}
	end := -1
	if data[0] == '{' {
		if end = rawjson.ValueEnd(first, 0); end < 0 && !whole {
			return 0
		}
	}
	if end < 0 || end > j.maxRecord || rawjson.SkipSpace(data, end) < len(data) {
		j.checked = true
		return 0
	}
	members := parseObject(bytes.Clone(data[:end]))
	f := frameOf(members, false)
	advice := rowsInside(members, f)
	isFrame := f != nil && f.isSure
	if !atEOF && (isFrame || advice != "") { // Any other row goes out at once, as a live pipe wants.
		return 0
	}
	j.checked, j.doubted = true, isFrame || advice != ""
	if isFrame {
		j.warn(fmt.Sprintf("this is read as a table that pandas wrote with orient=%q; if it is one row, pass --rows none", f.orient))
		j.frame = f
		return end
	}
	if advice != "" {
		j.warn("the file is one object, which is read as one row, as --rows none does; " + advice)
	}
	return 0
}

// shapeOf looks at the first line, and at the second if that may just be a bad one.
func (j *jsonRows) shapeOf(data []byte, atEOF bool) shape {
	if data[0] == '[' {
		return j.shapeOfList(data, atEOF)
	}
	first, rest, whole := bytes.Cut(data, newline)
	end := rawjson.ValueEnd(first, 0)
	after := rawjson.SkipSpace(first, max(end, 0))
	second := rawjson.SkipSpace(rest, 0)
	switch {
	case data[0] != '{':
		return lines
	case end >= 0 && after < len(first) && (first[after] == '{' || first[after] == ','):
		return values
	case end >= 0 && (whole || atEOF):
		return lines
	case second < len(rest) && (rest[second] != '{' || second > 0 && rest[second-1] != '\n'):
		return values
	case second < len(rest) || atEOF:
		return lines
	}
	return unknown
}

// shapeOfList tells a list of rows from a row that is a list, which has a line to itself and more lines after it.
func (j *jsonRows) shapeOfList(data []byte, atEOF bool) shape {
	reach := min(listReach, j.maxRecord)
	first, _, whole := bytes.Cut(data[:min(len(data), reach)], newline)
	if !whole && !atEOF && len(data) < reach {
		return unknown
	}
	end := rawjson.ValueEnd(first, 0)
	if !whole || end < 0 || rawjson.SkipSpace(first, end) < len(first) {
		return values
	}
	switch {
	case rawjson.SkipSpace(data, end) < len(data):
		if json.Valid(first) && holdsRows(first[:end], false) {
			j.warn("each list is read as one row, as by --rows none; if its items are the rows, pass --rows .")
		}
		return lines
	case atEOF:
		return values
	}
	return unknown
}

func (j *jsonRows) cutValue(data []byte, atEOF bool) (start, end, next int, err error) {
	switch c := data[0]; {
	case !j.inArray && j.seeker != nil:
		return j.cutOnPath(data, atEOF)
	case c == ',':
		return -1, 0, 1, nil
	case j.inArray && c == ']':
		j.inArray = false
		return -1, 0, 1, nil
	case !j.inArray && c == '[':
		j.inArray = true
		j.arrays++
		if j.arrays == 2 {
			j.warn("a second list starts here, and its items are read as rows too, as --rows . does; if each list is one row, pass --rows none")
		}
		return -1, 0, 1, nil
	}
	end, err = valueEnd(data, atEOF)
	return 0, end, end, err
}

// valueEnd returns the length of the value that data starts with, or 0 if it needs more data.
func valueEnd(data []byte, atEOF bool) (int, error) {
	end := rawjson.ValueEnd(data, 0)
	switch {
	case end >= 0 && (end < len(data) || atEOF || data[0] == '{'): // A number may go on.
		return end, nil
	case atEOF:
		return 0, errCutOff
	}
	return 0, nil
}

// cutOnPath passes over one piece of what is around the rows, or cuts the value that the path ends at.
func (j *jsonRows) cutOnPath(data []byte, atEOF bool) (start, end, next int, err error) {
	s := j.seeker
	next, arrived, err := s.seek(data, atEOF)
	switch {
	case !arrived && next == 0 && err == nil && atEOF:
		return 0, 0, 0, errCutOff
	case !arrived:
		return -1, 0, next, err
	case data[0] == '[' && !s.path.namesRows():
		s.taken()
		j.inArray = true
		return -1, 0, 1, nil
	}
	if end, err = valueEnd(data, atEOF); end == 0 {
		return 0, 0, 0, err
	}
	s.taken()
	// An object that is too long is cut as a row, which is then refused for its length.
	if s.path.namesRows() || end > j.maxRecord {
		return 0, end, end, nil
	}
	members := parseObject(bytes.Clone(data[:end]))
	j.frame = frameOf(members, true)
	isOneOfMany := slices.Contains(s.path.Steps, anyKey)
	switch {
	case j.frame != nil && (!isOneOfMany || j.frame.isSure):
		return -1, 0, end, nil
	case isOneOfMany || members == nil:
		j.frame = nil
		return 0, end, end, nil
	}
	return 0, 0, 0, fmt.Errorf("%s leads to an object that is no table, with the keys %s; go on to the key of the rows, or end the path with .* if each key has one",
		s.path.origin, rawjson.Names(members))
}

// isBare reports a row that is a value and no object. It becomes the column text.
func (j *jsonRows) isBare(value []byte) bool {
	return value[0] == '"' && j.shape == values || value[0] == '[' && rawjson.ValueEnd(value, 0) == len(value)
}

func (j *jsonRows) decode(b *Batch, it item) {
	written := bytes.TrimRight(b.bytes(it), " \t\r")
	value := written
	if j.isBare(value) {
		b.scratch = append(rawjson.AppendKey(append(b.scratch[:0], '{'), j.textColumn), value...)
		b.scratch = append(b.scratch, '}')
		value = b.scratch
	}
	b.scanner.NoText, b.scanner.Foreign = true, true
	record, err := b.scanner.Parse(value)
	if err != nil && value[0] == '{' {
		if mended := WithoutNaN(value); mended != nil {
			record, err = b.scanner.Parse(mended)
		}
	}
	if err == nil && j.shape == values && hasLineEnd(record.Line) {
		b.scratch, _ = rawjson.AppendStyled(b.scratch[:0], record.Line, rawjson.Compact)
		record, err = b.scanner.Parse(b.scratch)
	}
	if err != nil {
		b.row.MayBeCut, b.row.Err = j.explain(err, written, it.last && j.shape == lines)
		return
	}
	b.row.Object = record.Line
	for _, m := range record.Members {
		b.row.Cells = append(b.row.Cells, row.Cell{Name: m.Key, Value: row.FromJSON(m.Value)})
	}
}

// hasLineEnd is many times faster than bytes.ContainsAny.
func hasLineEnd(data []byte) bool {
	return bytes.IndexByte(data, '\n') >= 0 || bytes.IndexByte(data, '\r') >= 0
}

func (j *jsonRows) explain(err error, value []byte, last bool) (mayBeCut bool, _ error) {
	end := rawjson.ValueEnd(value, 0)
	notText := checkText(value)
	switch {
	case last && end < 0:
		return true, errCutOff
	case notText != nil:
		return last && value[0] != '{', notText
	case j.shape == lines && (string(value) == "{" || value[0] == '[' || end > 0 && end < len(value) && value[0] == '{'):
		return last, fmt.Errorf("%w (if rows are not one a line here, pass --format json)", err)
	case last:
		return true, fmt.Errorf("%w (the last line is never skipped, since the input may be cut off; mend or remove it)", err)
	}
	return false, fmt.Errorf("%w (mend the row, or pass --skip-bad)", err)
}

// WithoutNaN returns value with null for Python's NaN and Infinity, or nil if it has neither.
func WithoutNaN(value []byte) (mended []byte) {
	copied := 0
	for i := 0; i < len(value); i++ {
		if value[i] == '"' {
			if i = rawjson.StringEnd(value, i) - 1; i < 0 {
				return nil
			}
		}
		for _, word := range []string{"NaN", "-Infinity", "Infinity"} {
			if bytes.HasPrefix(value[i:], []byte(word)) {
				mended, copied = append(append(mended, value[copied:i]...), "null"...), i+len(word)
				i = copied - 1
			}
		}
	}
	if mended == nil {
		return nil
	}
	return append(mended, value[copied:]...)
}
