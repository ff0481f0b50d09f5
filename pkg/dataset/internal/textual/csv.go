package textual

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"tokpipe/pkg/dataset/internal/row"
)

// csvSyntax is CSV or TSV. encoding/csv cannot find a row's end without decoding
// it, and rewrites the line ends inside quotes.
type csvSyntax struct {
	separator byte
	columns   [][]byte
}

// cellEnd returns the end of the cell at data[i], or -1 if data ends inside its
// quotes. A cell that goes on after its closing quote was never quoted: it is
// text that starts with a quotation.
func (t *csvSyntax) cellEnd(data []byte, i int) (end int, quoted bool) {
	if i < len(data) && data[i] == '"' {
		for end = i + 1; ; end++ {
			n := bytes.IndexByte(data[end:], '"')
			if n < 0 {
				return -1, true
			}
			end += n + 1
			if end == len(data) || t.endsCell(data[end]) {
				return end, true
			}
			if data[end] != '"' {
				break
			}
		}
	}
	for i < len(data) && !t.endsCell(data[i]) {
		i++
	}
	return i, false
}

func (t *csvSyntax) endsCell(c byte) bool { return c == t.separator || c == '\n' || c == '\r' }

func (t *csvSyntax) cut(data []byte, atEOF bool) (start, end, next int, err error) {
	if n := len(data) - len(bytes.TrimLeft(data, "\r\n")); n > 0 {
		return -1, 0, n, nil
	}
	for ; ; end++ {
		end, _ = t.cellEnd(data, end)
		switch {
		case end < 0 && atEOF:
			return 0, 0, 0, errors.New("a quote in this row is never closed; mend it, unless the file is cut off")
		case end < 0 || end == len(data) && !atEOF:
			return 0, 0, 0, nil
		case end == len(data) || data[end] != t.separator:
			return 0, end, end, nil
		}
	}
}

// split calls visit with each cell of a row. It may use the spare room of scratch, which must be as long as the row.
func (t *csvSyntax) split(line, scratch []byte, visit func(cell []byte)) {
	for i := 0; i <= len(line); i++ {
		end, quoted := t.cellEnd(line, i)
		if end < 0 { // The quote opens no cell, as cut found by looking into a later row.
			end, quoted = i+bytes.IndexByte(append(line[i:len(line):len(line)], t.separator), t.separator), false
		}
		cell := line[i:end]
		if quoted {
			cell = cell[1 : len(cell)-1]
		}
		if quoted && bytes.IndexByte(cell, '"') >= 0 {
			from := len(scratch)
			for k := 0; k < len(cell); k++ {
				scratch = append(scratch, cell[k])
				if cell[k] == '"' {
					k++
				}
			}
			cell = scratch[from:]
		}
		visit(cell)
		i = end
	}
}

// isBlank reports a row of only separators and spaces. In a table of one column, spaces are a value.
func (t *csvSyntax) isBlank(line []byte) bool {
	filled := slices.ContainsFunc(line, func(c byte) bool { return c != t.separator && c != ' ' })
	return !filled && (len(t.columns) != 1 || bytes.IndexByte(line, t.separator) >= 0)
}

func (t *csvSyntax) decode(b *Batch, it item) {
	line, r := b.bytes(it), &b.row
	r.Err, r.Blank = checkText(line), t.isBlank(line)
	if r.Err != nil || r.Blank {
		return
	}
	b.scratch = slices.Grow(b.scratch[:0], len(line))
	cells, filled := 0, 0
	t.split(line, b.scratch, func(cell []byte) {
		if cells < len(t.columns) {
			r.Cells = append(r.Cells, row.Cell{Name: t.columns[cells], Value: row.Value{Kind: row.Text, Bytes: cell}})
		}
		cells++
		if len(cell) > 0 {
			filled = cells
		}
	})
	switch {
	case filled > len(t.columns):
		r.Err = fmt.Errorf("the row has %d cells, but the header has %d (put quotes around a cell that holds %q, or pass --skip-bad)", filled, len(t.columns), t.separator)
	case cells < len(t.columns) && it.end == len(b.data):
		r.Err, r.MayBeCut = fmt.Errorf("the last row has %d of %d cells and no line end, so the file may be cut off; mend or remove it", cells, len(t.columns)), true
	case cells < len(t.columns):
		for _, name := range t.columns[cells:] {
			r.Cells = append(r.Cells, row.Cell{Name: name})
		}
		r.Padded = true
	}
}
