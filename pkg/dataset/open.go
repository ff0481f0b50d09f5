package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/term"

	"tokpipe/internal/input"
	"tokpipe/internal/pipe"
	"tokpipe/pkg/dataset/internal/layout"
	"tokpipe/pkg/dataset/internal/parquet"
	"tokpipe/pkg/dataset/internal/source"
	"tokpipe/pkg/dataset/internal/textual"
)

// openFile is a file whose format is known. It has a table or a text, or neither if it is empty.
type openFile struct {
	source.File
	table *parquet.File
	text  *textual.Reader

	read    atomic.Int64 // bytes of a text, as stored
	closers []io.Closer
}

func (f *openFile) close() {
	for _, c := range f.closers {
		_ = c.Close()
	}
}

// open reads as much of a file as shows its format.
func open(ctx context.Context, file source.File, opt *Options) (*openFile, error) {
	f := &openFile{File: file}
	if f.Name == "-" {
		f.Name = "stdin"
	}
	var err error
	format := cmp.Or(opt.Format, layout.FormatOf(file.Name))
	if format == "parquet" && f.Remote != nil && (opt.Format != "" || strings.HasSuffix(f.Name, ".parquet")) {
		err = f.openTable(ctx, nil)
	} else {
		err = f.sniff(ctx, file, format, opt)
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *openFile) sniff(ctx context.Context, file source.File, format string, opt *Options) error {
	stored, local, err := f.openBytes(ctx, file)
	if err != nil {
		return err
	}
	raw := bufio.NewReader(counting{stored, &f.read})
	head, err := raw.Peek(6)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(head) == 0 {
		if !f.Listed || f.Remote == nil && format != "text" {
			return fmt.Errorf("%s: the input is empty, so whatever should have written it failed (no records is one newline)", f.Name)
		}
		return nil
	}
	isTable := func(head []byte) bool {
		return format == "parquet" || opt.Format == "" && bytes.HasPrefix(head, []byte(parquet.Magic+"\x15"))
	}
	if bytes.HasPrefix(head, []byte(parquet.Magic)) && isTable(head) && !file.IsStream() {
		return f.openTable(ctx, local)
	}
	plain := input.NewReader(decompress(raw, head), f.Name)
	if head, err = plain.Peek(6); err != nil {
		return err
	}
	if err := refuse(head, format); err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	if isTable(head) {
		return f.spool(ctx, plain)
	}
	text := textOptions(format, &f.Config, opt)
	// U+FFFD stands for any byte that is not UTF-8, such as those of UTF-16's mark.
	if first := bytes.TrimLeft(head, " \t\r\n\x00\ufeff\ufffd"); text.Format == "" && len(first) > 0 && first[0] != '{' && first[0] != '[' {
		return fmt.Errorf("%s is neither JSON nor Parquet, and its name shows no format; pass --format text, csv or tsv", f.Name)
	}
	f.text, err = textual.NewReader(plain, f.Name, text)
	return err
}

// openBytes returns the file from its start, and the local file behind it, if there is one.
func (f *openFile) openBytes(ctx context.Context, file source.File) (io.Reader, *os.File, error) {
	switch {
	case f.Remote != nil:
		r := f.Remote.Open(ctx, 0, -1)
		f.closers = append(f.closers, r)
		return r, nil, nil
	case file.Name == "-" && term.IsTerminal(int(os.Stdin.Fd())):
		return nil, nil, errors.New("no input: name a dataset or a file, or pipe something in")
	case file.Name == "-":
		return pipe.Interruptible(ctx, os.Stdin), nil, nil
	}
	local, err := pipe.Open(ctx, f.Name)
	if err != nil {
		return nil, nil, err
	}
	f.closers = append(f.closers, local)
	return pipe.Interruptible(ctx, local), local, nil
}

func (f *openFile) openTable(ctx context.Context, local *os.File) (err error) {
	if local != nil {
		f.table, err = parquet.Open(ctx, f.Name, sections{local}, f.Size)
	} else if f.Size, err = f.Remote.Size(ctx); err == nil {
		f.table, err = parquet.Open(ctx, f.Name, f.Remote, f.Size)
	}
	return err
}

// spool copies Parquet that is piped or compressed to a nameless file, because it is read from its end.
func (f *openFile) spool(ctx context.Context, src io.Reader) error {
	temp, err := os.CreateTemp("", "hfstream")
	if err != nil {
		return err
	}
	f.closers = append(f.closers, temp)
	_ = os.Remove(temp.Name())
	size, err := io.Copy(temp, src)
	if err == nil {
		f.table, err = parquet.Open(ctx, f.Name, sections{temp}, size)
	}
	return err
}

func textOptions(format string, card *layout.Config, opt *Options) textual.Options {
	t := textual.Options{
		Format: format, SampleBy: cmp.Or(opt.SampleBy, card.SampleBy, "line"), Encoding: cmp.Or(opt.Encoding, card.Encoding),
		Columns: card.Names, Field: card.Field, MaxRecord: cmp.Or(opt.Read.MaxRecord, 256<<20), SkipBad: opt.Read.SkipBad, Warn: opt.Warn,
	}
	if card.ColumnNames != nil {
		t.Columns = card.ColumnNames
	}
	if separator := strings.ReplaceAll(cmp.Or(card.Delimiter, card.Sep), `\t`, "\t"); len(separator) == 1 {
		t.Separator = separator[0]
	}
	if format == "" && opt.SampleBy != "" {
		t.Format = "text"
	}
	return t
}

// refuse names what has no reader here.
func refuse(head []byte, format string) error {
	switch starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }; {
	case starts("PK\x03\x04"):
		return errors.New("this is a zip archive or a spreadsheet; unpack it, or save it as CSV")
	case starts("\x89TOK"):
		return errors.New("this is a token stream; tokenize --decode turns it into records")
	case format == layout.Unreadable || starts("ARROW1") || starts("\xff\xff\xff\xff"):
		return errors.New("only Parquet, JSON, CSV and text are read, not Arrow, archives, XML or HDF5; convert it, or for a Hub dataset try --revision refs/convert/parquet")
	}
	return nil
}

type counting struct {
	io.Reader
	total *atomic.Int64
}

func (c counting) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.total.Add(int64(n))
	return n, err
}

// sections reads ranges of a local file.
type sections struct{ file *os.File }

func (s sections) Open(_ context.Context, offset, length int64) io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(s.file, offset, length))
}
