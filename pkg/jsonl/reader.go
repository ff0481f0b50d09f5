// Package jsonl reads and writes tokpipe's records: one JSON object a line,
// with the document in "text".
//
// A Reader cuts its input into batches of whole lines, cheaply and in order. A
// Scanner parses a batch, so several can work at once.
package jsonl

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"tokpipe/internal/human"
	"tokpipe/internal/plaintext"
	"tokpipe/internal/store"
	"tokpipe/pkg/part"
)

const (
	batchSize        = 256 << 10
	defaultMaxRecord = 256 << 20
)

// ReadOptions are the choices that every reader of records offers.
type ReadOptions struct {
	// SkipBad skips and counts bad lines. A last line that is not JSON stays
	// fatal: that is how a dead writer shows.
	SkipBad bool
	// MaxRecord is the longest line in bytes; 0 means 256 MiB.
	MaxRecord int64
	// Part keeps every Nth record. Open applies it to regular files only.
	Part part.Part
	// Stdin, if not nil, is read wherever a path is "-". That is how every
	// function that takes paths and these options reads an io.Reader.
	Stdin io.Reader
}

// Batch is a run of whole lines from one input. Its memory is reused when it is read into again.
type Batch struct {
	// Name is the input's path, or "stdin".
	Name string

	data        []byte
	firstLine   int64 // from 1
	firstRecord int64 // from 0; kept only under a Part
	endsInput   bool
	opt         ReadOptions
}

// Size is the batch's length in bytes.
func (b *Batch) Size() int { return len(b.data) }

// Reader reads batches from one input or from several in turn.
type Reader struct {
	ctx   context.Context
	opt   ReadOptions
	paths []string // not yet opened

	src     io.Reader // nil between inputs
	opened  io.Closer
	name    string
	part    part.Part
	begun   bool
	rest    []byte // read, but not yet in a batch
	line    int64
	records int64
	err     error
}

// Open returns a Reader of the files at paths, in turn; "-" is stdin. Each may
// be compressed with zstd, gzip, bzip2, xz or lz4.
func Open(ctx context.Context, paths []string, opt ReadOptions) (*Reader, error) {
	opt.MaxRecord = cmp.Or(opt.MaxRecord, defaultMaxRecord)
	return &Reader{ctx: ctx, opt: opt, paths: paths}, store.Check(paths...)
}

// NewReader returns a Reader of the plain JSONL in src, which errors call name.
func NewReader(src io.Reader, name string, opt ReadOptions) *Reader {
	opt.MaxRecord = cmp.Or(opt.MaxRecord, defaultMaxRecord)
	return &Reader{opt: opt, src: src, name: name, part: opt.Part, line: 1}
}

// Next fills b with the lines that are at hand, and waits only if there are
// none. It returns io.EOF after the last input. A file is closed when it ends or fails.
func (r *Reader) Next(b *Batch) error {
	for r.err == nil {
		if r.src == nil {
			r.err = r.openNext()
		} else if r.err = r.fill(b); r.err == nil && len(b.data) > 0 {
			return nil
		}
	}
	r.endInput()
	return r.err
}

// Close releases the file that is being read, for a caller that stops before
// the end. It must not run beside Next, which fails from then on.
func (r *Reader) Close() error {
	r.endInput()
	r.err = cmp.Or(r.err, fs.ErrClosed)
	return nil
}

func (r *Reader) openNext() error {
	if len(r.paths) == 0 {
		return io.EOF
	}
	in, err := store.Open(r.ctx, r.paths[0], r.opt.Stdin)
	if err != nil {
		return err
	}
	r.paths = r.paths[1:]
	r.src, r.opened, r.name, r.line, r.begun = in, in, in.Name, 1, false
	r.part = part.Part{}
	if !in.IsStream() {
		r.part = r.opt.Part
	}
	return nil
}

func (r *Reader) endInput() {
	if r.opened != nil {
		_ = r.opened.Close()
	}
	r.src, r.opened = nil, nil
}

func (r *Reader) fill(b *Batch) error {
	data := append(b.data[:0], r.rest...)
	cut, atEOF := 0, false
	lineStart := bytes.LastIndexByte(data, '\n') + 1
	for cut == 0 && !atEOF {
		if cap(data)-len(data) < batchSize/2 {
			data = slices.Grow(data, max(batchSize, len(data)/2))
		}
		seen := len(data)
		n, err := r.src.Read(data[seen:min(cap(data), seen+batchSize)])
		data = data[:seen+n]
		if atEOF = err == io.EOF; err != nil && !atEOF { //nolint:errorlint // the io.Reader contract
			return err
		}
		if !r.begun && atEOF && len(data) == 0 {
			return store.EmptyError(r.name)
		}
		if !r.begun && (len(data) >= sniffLength || atEOF || bytes.IndexByte(data, '\n') >= 0) {
			if err := sniff(data); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			r.begun = true
		}
		if data, err = r.limitLine(data, lineStart, seen); err != nil {
			return err
		}
		seen = min(seen, len(data))
		if i := bytes.LastIndexByte(data[seen:], '\n'); i >= 0 {
			lineStart = seen + i + 1
		}
		cut = lineStart
		if r.opt.SkipBad && cut > 0 && isBlank(data[cut:]) {
			// Keep the latest line back until we know whether it is the last.
			cut = bytes.LastIndexByte(bytes.TrimRight(data, blanks), '\n') + 1
		}
	}
	endsInput := atEOF && !store.Continues(r.src)
	if atEOF {
		cut = len(data)
		r.endInput()
	}
	r.rest = append(r.rest[:0], data[cut:]...)
	*b = Batch{Name: r.name, data: data[:cut], firstLine: r.line, firstRecord: r.records, endsInput: endsInput, opt: r.opt}
	b.opt.Part = r.part
	r.line += int64(bytes.Count(b.data, []byte{'\n'}))
	if !r.part.Whole() {
		for line := range bytes.Lines(b.data) {
			if len(trimLine(line)) > 0 {
				r.records++
			}
		}
	}
	return nil
}

// limitLine stops the line at lineStart from growing without end. Under SkipBad
// it keeps just enough of it for the Scanner to see that it is too long. The
// bytes before seen hold no newline after lineStart.
func (r *Reader) limitLine(data []byte, lineStart, seen int) ([]byte, error) {
	if int64(len(data)-lineStart) <= r.opt.MaxRecord+batchSize || bytes.IndexByte(data[seen:], '\n') >= 0 {
		return data, nil
	}
	if r.opt.SkipBad {
		return data[:lineStart+int(r.opt.MaxRecord)+batchSize], nil
	}
	line := r.line + int64(bytes.Count(data[:lineStart], []byte{'\n'}))
	return nil, fmt.Errorf("%s:%d: %w", r.name, line, tooLong(r.opt.MaxRecord))
}

func tooLong(limit int64) error {
	return fmt.Errorf("the line is longer than %s (raise --max-record if it really is one record)", human.Plural(limit, "byte"))
}

const (
	blanks = " \t\r\n"

	sniffLength = 8
)

func isBlank(p []byte) bool { return len(bytes.TrimLeft(p, blanks)) == 0 }

// trimLine drops a byte order mark too, which cat leaves in the middle of a stream.
func trimLine(line []byte) []byte {
	if n := len(line); n > 2 && line[0] == '{' && line[n-1] == '}' {
		return line
	}
	return bytes.Trim(plaintext.TrimBOM(line), blanks)
}

// sniff names what an input is, if its first bytes show that it is not JSONL.
func sniff(head []byte) error {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts("\xff\xfe") || starts("\xfe\xff") || starts("{\x00") || starts("\x00{"):
		return errors.New("this is UTF-16, not UTF-8; read it with hfstream")
	case starts("\x89TOK"):
		return errors.New("this is a token stream, not JSONL; tokenize --decode turns it into records")
	case starts("PAR1"):
		return errors.New("this is Parquet, not JSONL; read it with hfstream")
	}
	return nil
}
