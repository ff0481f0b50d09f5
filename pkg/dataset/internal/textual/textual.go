// Package textual reads the rows of JSON, CSV and plain text files.
//
// A Reader only finds where rows begin and end, so it can count, skip and deal
// them cheaply. Its batches are decoded in parallel.
package textual

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	fastutf8 "github.com/segmentio/asm/utf8"
	"golang.org/x/text/transform"

	"tokpipe/internal/human"
	"tokpipe/internal/plaintext"
	"tokpipe/pkg/dataset/internal/row"
	"tokpipe/pkg/jsonl"
)

const readSize = 256 << 10

// Options say how a file is read.
type Options struct {
	// Format is jsonl, json, csv, tsv or text. Empty is JSON of any shape.
	Format string
	// SampleBy is line, paragraph or document, for text.
	SampleBy string
	// Encoding is the file's, unless a byte order mark says otherwise. Empty is UTF-8.
	Encoding string
	// Separator and Columns, if set, take the place of what a CSV file's head shows.
	Separator byte
	Columns   []string
	// Field names the list of rows inside a JSON object.
	Field string
	// MaxRecord is the longest row in bytes.
	MaxRecord int64
	// SkipBad passes over a line that is longer, instead of failing.
	SkipBad bool
	// Continues says that more of the file follows, so that the last row here is not its last.
	Continues bool
	Warn      func(string)
}

// rowSyntax is how the rows of one format are found and decoded.
type rowSyntax interface {
	// cut finds the first row, data[start:end], and where to go on. With start
	// below 0 it only passes over next bytes, and with next 0 it needs more data.
	cut(data []byte, atEOF bool) (start, end, next int, err error)
	// decode fills b.row. Calls may overlap, so it changes nothing but b.
	decode(b *Batch, it item)
}

// Reader cuts one file into batches.
type Reader struct {
	name   string
	opt    Options
	src    io.Reader
	syntax rowSyntax
	isUTF8 bool

	data  []byte // read, but not yet in a batch
	atEOF bool
	line  int64
	held  *item // the latest row, at the start of data, until it is known not to be the last
	at    int   // where cutting goes on in data
	err   error
}

// NewReader reads the head of src, to learn its encoding and layout.
func NewReader(src io.Reader, name string, opt Options) (*Reader, error) {
	src, err := toUTF8(src, opt.Encoding)
	if err != nil {
		return nil, err
	}
	r := &Reader{name: name, opt: opt, src: src, line: 1}
	_, decoded := src.(*transform.Reader)
	r.isUTF8 = !decoded
	switch opt.Format {
	case "text":
		r.src, r.syntax = &unixLines{src: src}, plainText(opt.SampleBy)
	case "csv", "tsv":
		r.syntax, err = r.readHeader()
	default:
		r.syntax = &jsonRows{shape: map[string]shape{"jsonl": lines, "json": values}[opt.Format], field: opt.Field}
	}
	return r, err
}

// item is a row that is not yet decoded.
type item struct {
	start, end int
	line       int64
	last       bool
	tooLong    bool
}

// Next fills b with the rows that are at hand, or returns io.EOF.
func (r *Reader) Next(b *Batch) error {
	b.r, b.items = r, b.items[:0]
	for r.err == nil {
		r.err = r.cutRows(b)
		if len(b.items) > 0 {
			keep := r.at
			if r.held != nil {
				keep = r.held.start
				r.held.start, r.held.end = 0, r.held.end-keep
			}
			b.data, r.data = r.data, append(b.data[:0], r.data[keep:]...)
			r.at -= keep
			return nil
		}
		if r.err == nil {
			r.err = r.more()
		}
	}
	return r.err
}

// cutRows moves the whole rows of r.data into b. Under SkipBad the latest is
// held back, because a bad last row is a cut file and may not be skipped.
func (r *Reader) cutRows(b *Batch) error {
	for {
		rest := r.data[r.at:]
		start, end, next, err := r.syntax.cut(rest, r.atEOF)
		if err != nil {
			r.release(b)
			return fmt.Errorf("%s:%d: %w", r.name, r.line, err)
		}
		if next == 0 {
			break
		}
		if start >= 0 {
			r.release(b)
			line := r.line + int64(bytes.Count(rest[:start], newline))
			b.items = append(b.items, item{start: r.at + start, end: r.at + end, line: line, tooLong: int64(end-start) > r.opt.MaxRecord})
		}
		r.at, r.line = r.at+next, r.line+int64(bytes.Count(rest[:next], newline))
	}
	n := len(b.items)
	switch {
	case r.atEOF:
		r.release(b)
		if len(b.items) > 0 {
			b.items[len(b.items)-1].last = !r.opt.Continues
		}
		return io.EOF
	case r.opt.SkipBad && n > 0:
		r.held, b.items = new(b.items[n-1]), b.items[:n-1]
	}
	return nil
}

func (r *Reader) release(b *Batch) {
	if r.held != nil {
		b.items, r.held = append(b.items, *r.held), nil
	}
}

var newline = []byte{'\n'}

// more reads on. A long row is at least doubled, so that it is not searched over and over.
func (r *Reader) more() error {
	if r.held == nil && r.at > 0 {
		r.data, r.at = append(r.data[:0], r.data[r.at:]...), 0
	}
	pending := len(r.data) - r.at
	if int64(pending) > r.opt.MaxRecord+readSize {
		return r.dropLongLine()
	}
	want := 1
	if pending > readSize {
		want = int(min(int64(pending), r.opt.MaxRecord+readSize+1-int64(pending)))
	}
	return r.read(want)
}

// read adds at least want bytes to r.data, unless the file ends.
func (r *Reader) read(want int) error {
	r.data = slices.Grow(r.data, max(want, readSize))
	for goal := len(r.data) + want; len(r.data) < goal && !r.atEOF; {
		n, err := r.src.Read(r.data[len(r.data):min(cap(r.data), len(r.data)+readSize)])
		r.data = r.data[:len(r.data)+n]
		r.atEOF = err == io.EOF //nolint:errorlint // the io.Reader contract
		if err != nil && !r.atEOF {
			return err
		}
	}
	return nil
}

// dropLongLine keeps just enough of an overlong line for it to be counted as bad.
// A row that is not a line cannot be dropped, because nothing shows where the next begins.
func (r *Reader) dropLongLine() error {
	rows, isJSON := r.syntax.(*jsonRows)
	isLine := r.syntax == plainText("line") || isJSON && rows.shape == lines
	if !isLine || !r.opt.SkipBad {
		return fmt.Errorf("%s:%d: %w", r.name, r.line, r.tooLong())
	}
	keep := len(r.data)
	for !r.atEOF && bytes.IndexByte(r.data[keep:], '\n') < 0 {
		r.data = r.data[:keep]
		if err := r.read(1); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) tooLong() error {
	return fmt.Errorf("the row is longer than %s (look for a quote or bracket that is not closed, or raise --max-record)", human.Plural(r.opt.MaxRecord, "byte"))
}

// Batch is a run of rows. Its memory is reused when it is filled again.
type Batch struct {
	r     *Reader
	data  []byte
	items []item

	row     row.Row
	scanner jsonl.Scanner
	scratch []byte
}

// Keep drops the rows for which keep, called once for each in order, is false.
func (b *Batch) Keep(keep func() bool) {
	b.items = slices.DeleteFunc(b.items, func(item) bool { return !keep() })
}

// Place names a row in a message.
func (b *Batch) Place(line int64) string { return fmt.Sprintf("%s:%d", b.r.name, line) }

// Each visits the rows in order.
func (b *Batch) Each(visit func(*row.Row) bool) error {
	for _, it := range b.items {
		b.row = row.Row{Cells: b.row.Cells[:0], Number: it.line}
		if it.tooLong {
			b.row.Err, b.row.MayBeCut = b.r.tooLong(), it.last
		} else {
			b.r.syntax.decode(b, it)
		}
		if !visit(&b.row) {
			break
		}
	}
	return nil
}

func (b *Batch) bytes(it item) []byte { return b.data[it.start:it.end] }

// checkText returns an error for what is not UTF-8.
func checkText(data []byte) error {
	if fastutf8.Valid(data) {
		return nil
	}
	i := plaintext.FirstInvalid(data)
	return fmt.Errorf("invalid UTF-8 at byte %d (0x%02X); name the file's encoding, such as --encoding windows-1252, or pass --skip-bad", i+1, data[i])
}

var errCutOff = errors.New("the input ends in the middle of a row: the stage before this one died, or the file is cut off")
