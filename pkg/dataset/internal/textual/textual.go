// Package textual reads the rows of JSON, CSV and plain text files.
//
// A Reader only finds where rows begin and end, so it can count, skip and deal
// them cheaply. Its batches are decoded in parallel.
package textual

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	fastutf8 "github.com/segmentio/asm/utf8"
	"golang.org/x/text/transform"

	"tokpipe/internal/human"
	"tokpipe/internal/plaintext"
	"tokpipe/internal/store"
	"tokpipe/pkg/dataset/internal/row"
	"tokpipe/pkg/jsonl"
)

const (
	readSize = 256 << 10
	// firstRead is small, since many a run reads nothing but small files.
	firstRead = 4 << 10
)

// Options say how a file is read.
type Options struct {
	// Format is jsonl, json, csv, tsv or text. Empty is JSON of any shape.
	Format string
	// SampleBy is line, paragraph or document, for text.
	SampleBy string
	// Encoding is the file's, unless a byte order mark says otherwise. Empty is UTF-8.
	Encoding string
	// MendText writes U+FFFD for bytes that are not UTF-8.
	MendText bool
	// KeepLineEnds leaves the line end on each line of text.
	KeepLineEnds bool
	// TextColumn is the name of a row's only value, if that has none. Empty is text.
	TextColumn string
	// Dialect is for a table, and Rows, which may be nil, for JSON.
	Dialect Dialect
	Rows    *RowsPath
	// MaxRecord is the longest row in bytes.
	MaxRecord int64
	// SkipBad passes over a line that is longer, instead of failing.
	SkipBad bool
	// Continues says that more of the file follows, so that the last row here is not its last.
	Continues bool
	// Warn gets the place and the text of a warning.
	Warn func(place, message string)
}

// rowSyntax is how the rows of one format are found and decoded.
type rowSyntax interface {
	// cut finds the first row, data[start:end], and where to go on. With start
	// below 0 it only passes over next bytes, and with next 0 it needs more data.
	// The error io.EOF ends the file early.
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
	// lineEnd is what is counted for the numbers of lines.
	lineEnd []byte
	warned  map[string]bool

	data  []byte // read, but not yet in a batch
	seen  int    // how much has been read, up to readSize
	atEOF bool
	line  int64
	held  *item // the latest row, at the start of data, until it is known not to be the last
	at    int   // where cutting goes on in data
	err   error

	// plain is nil once it is known that no more of the file will be read by offset.
	plain    plainFile
	blocks   *blocks
	keepsAll bool
}

// NewReader reads the head of src, to learn its encoding and layout.
func NewReader(src io.Reader, name string, opt Options) (*Reader, error) {
	plain, _ := src.(plainFile)
	src, err := toUTF8(src, opt.Encoding, opt.MendText)
	if err != nil {
		return nil, err
	}
	r := &Reader{name: name, opt: opt, src: src, line: 1, lineEnd: newline}
	_, decoded := src.(*transform.Reader)
	if !decoded {
		r.isUTF8 = true
		r.plain = plain
	}
	switch opt.Format {
	case "text":
		r.src, r.syntax = &unixLines{src: src}, newPlainText(&opt)
	case "csv", "tsv":
		r.syntax, err = r.readHeader()
	default:
		r.syntax = newJSONRows(&opt, r.warnOnce)
	}
	return r, err
}

func (r *Reader) isText(by string) bool {
	text, ok := r.syntax.(*plainText)
	return ok && text.by == by
}

// place puts the line that cutting has reached in front of err, unless that is nil.
func (r *Reader) place(err error) error {
	if err == nil {
		return nil
	}
	return store.Locate(fmt.Sprintf("%s:%d", r.name, r.line), err)
}

func (r *Reader) warnAt(line int64, message string) {
	r.opt.Warn(fmt.Sprintf("%s:%d", r.name, line), message)
}

// warnOnce warns of the line that cutting has reached, unless the file has had that warning.
func (r *Reader) warnOnce(message string) {
	if r.warned == nil {
		r.warned = map[string]bool{}
	}
	if !r.warned[message] {
		r.warned[message] = true
		r.warnAt(r.line, message)
	}
}

// advance moves the cutting on by n bytes.
func (r *Reader) advance(n int) {
	r.line += int64(bytes.Count(r.data[r.at:][:n], r.lineEnd))
	r.at += n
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
	b.block = block{}
	if r.err == nil && r.claimBlock(b) {
		return nil
	}
	for r.err == nil {
		if r.fillFromFrame(b) {
			return nil
		}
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
		if r.err == nil && r.frame() == nil {
			r.err = r.more()
		}
	}
	return r.err
}

// frame returns the table whose rows come next, or nil.
func (r *Reader) frame() *frame {
	if rows, isJSON := r.syntax.(*jsonRows); isJSON && rows.frame != nil && rows.frame.rows > 0 {
		return rows.frame
	}
	return nil
}

// fillFromFrame gives b some rows of a frame, if there is one.
func (r *Reader) fillFromFrame(b *Batch) bool {
	f := r.frame()
	if f == nil {
		return false
	}
	for b.data = b.data[:0]; f.rows > 0 && len(b.data) < readSize; f.rows-- {
		start := len(b.data)
		b.data = f.appendRow(b.data)
		b.items = append(b.items, item{start: start, end: len(b.data), line: r.line})
	}
	return true
}

// cutRows moves the whole rows of r.data into b. Under SkipBad the latest is
// held back, because a bad last row is a cut file and may not be skipped.
func (r *Reader) cutRows(b *Batch) error {
	for {
		rest := r.data[r.at:]
		start, end, next, err := r.syntax.cut(rest, r.atEOF)
		if err != nil {
			r.release(b)
			if err == io.EOF { //nolint:errorlint // The syntax wants no more of the file.
				return err
			}
			return r.place(err)
		}
		if next == 0 {
			break
		}
		if start >= 0 {
			r.release(b)
			b.items = append(b.items, item{start: r.at + start, end: r.at + end, line: r.line, tooLong: int64(end-start) > r.opt.MaxRecord})
		}
		r.advance(next)
		if start < 0 && r.frame() != nil {
			r.release(b)
			return nil
		}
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
		return r.dropLongRow()
	}
	want := 1
	if pending > readSize {
		want = int(min(int64(pending), r.opt.MaxRecord+readSize+1-int64(pending)))
	}
	return r.read(want)
}

// read adds at least want bytes to r.data, unless the file ends.
func (r *Reader) read(want int) error {
	for goal := len(r.data) + want; len(r.data) < goal && !r.atEOF; {
		room := firstRead
		if r.seen >= firstRead {
			room = max(goal-len(r.data), min(4*r.seen, readSize))
		}
		r.data = r.grow(r.data, room)
		n, err := r.src.Read(r.data[len(r.data):min(cap(r.data), len(r.data)+readSize)])
		r.data = r.data[:len(r.data)+n]
		r.seen = min(r.seen+n, readSize)
		r.atEOF = err == io.EOF //nolint:errorlint // the io.Reader contract
		if err != nil && !r.atEOF {
			return err
		}
	}
	return nil
}

// grow makes room for n more bytes. Large sizes are the most that a row can need, divided
// by a power of four, so that all the buffers which a long row outgrows add up to a third of it.
func (r *Reader) grow(data []byte, n int) []byte {
	need := int64(len(data) + n)
	if need <= max(int64(cap(data)), 4*readSize) {
		return slices.Grow(data, n)
	}
	size := max(need, min(r.opt.MaxRecord, 1<<40)+3*readSize)
	for size/4 >= need {
		size /= 4
	}
	return append(make([]byte, 0, size), data...)
}

// dropLongRow keeps just enough of an overlong line or document for it to be counted as bad.
// No other row can be dropped, because nothing shows where the next begins.
func (r *Reader) dropLongRow() error {
	rows, isJSON := r.syntax.(*jsonRows)
	isLine := r.isText("line") || isJSON && rows.shape == lines
	switch {
	case r.opt.SkipBad && r.isText("document"):
		r.atEOF = true
		return nil
	case !r.opt.SkipBad || !isLine:
		return r.place(r.tooLong())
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
	var cure string
	switch r.syntax.(type) {
	case *plainText:
		cure = "raise --max-record, or pass --skip-bad"
		if r.isText("paragraph") {
			cure = "raise --max-record"
		}
	case *jsonRows:
		cure = "if the rows are under a key, pass --rows KEY; else look for a quote or bracket that is not closed, or raise --max-record"
	default:
		cure = "if quotes are plain text, pass --quote none; else look for a quote that is not closed, or raise --max-record"
	}
	return fmt.Errorf("the row is longer than %s (%s)", human.Plural(r.opt.MaxRecord, "byte"), cure)
}

// Batch is a run of rows. Its memory is reused when it is filled again.
type Batch struct {
	r     *Reader
	data  []byte
	items []item
	// block, if it has a file, stands for the rows until Each reads it. joined is its first line, with the part before the block.
	block  block
	joined []byte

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
	if b.block.file != nil {
		return b.eachOfBlock(visit)
	}
	b.visitItems(visit)
	return nil
}

// visitItems reports whether visit wants more.
func (b *Batch) visitItems(visit func(*row.Row) bool) bool {
	for _, it := range b.items {
		b.row = row.Row{Cells: b.row.Cells[:0], Number: it.line}
		if it.tooLong {
			b.row.Err, b.row.MayBeCut = b.r.tooLong(), it.last && !b.r.isText("document")
		} else {
			b.r.syntax.decode(b, it)
		}
		if !visit(&b.row) {
			return false
		}
	}
	return true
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

var errCutOff = store.CutOff("the input ends in the middle of a row: its writer died, or it is cut off; copy or make it again")
