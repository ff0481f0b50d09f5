package mix

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/mix/internal/command"
	"tokpipe/pkg/tokstream"
)

// format is what a source holds: JSONL, or a token stream with this header.
type format struct {
	stream bool
	header tokstream.Header
	holder string // the name of the source or file, for messages
}

func (f format) agrees(other format) error {
	if f.stream != other.stream {
		if f.stream {
			f, other = other, f
		}
		return fmt.Errorf("%s is JSONL and %s is a token stream; make them two sources, and pass --to stream", f.holder, other.holder)
	}
	if err := f.header.Compatible(other.header); err != nil {
		return fmt.Errorf("%s and %s were %w", f.holder, other.holder, err)
	}
	return nil
}

// fatalError stops the mix even if its source is optional, since the source is not to blame.
type fatalError struct{ error }

// directSupply reads files, a pipe or a command as they are.
type directSupply struct {
	ctx     context.Context
	opt     jsonl.ReadOptions
	format  format
	process *command.Process
	in      *store.Reader
	records *jsonl.Reader
	stream  *docs.Reader
	files   []string // of token streams, not yet opened
}

// direct opens s without a cache.
func (m *mixer) direct(s *lane) opener {
	if s.Command != "" {
		return m.commanded(s.Name, s.Command, nil)
	}
	return func(ctx context.Context) (supply, format, error) {
		var err error
		if s.files == nil {
			if s.files, err = m.listFiles(ctx, s.Path); err != nil {
				return new(directSupply), format{}, err
			}
		}
		return fromFiles(s.files, m.opt.Read)(ctx)
	}
}

func fromFiles(files []string, opt jsonl.ReadOptions) opener {
	return func(ctx context.Context) (_ supply, _ format, err error) {
		d := &directSupply{ctx: ctx, opt: opt, files: files[1:]}
		if d.in, err = store.Open(ctx, files[0], opt.Stdin); err == nil {
			err = d.begin()
		}
		if err == nil && !d.format.stream && !d.in.IsStream() {
			// The records are dealt to parts across all the files, just as tokenize deals them.
			d.records, err = jsonl.Open(ctx, files, opt)
			_ = d.in.Close()
		}
		return d, d.format, err
	}
}

// commanded runs script. If silent is not nil, a command that ends well and
// writes nothing sets it, instead of failing. env is added to its environment.
func (m *mixer) commanded(name, script string, silent *bool, env ...string) opener {
	return func(ctx context.Context) (_ supply, _ format, err error) {
		d := &directSupply{ctx: ctx, opt: m.opt.Read}
		if d.process, err = command.Start(ctx, script, m.opt.Read.Part, env...); err != nil {
			return d, d.format, fmt.Errorf("%s: %w", name, err)
		}
		d.in = store.NewReader(d.process, name)
		if head, err := d.in.Peek(1); silent != nil && err == nil && len(head) == 0 {
			*silent, d.in = true, store.NewReader(strings.NewReader("\n"), name)
		}
		err = d.begin()
		return d, d.format, err
	}
}

func (d *directSupply) begin() (err error) {
	if d.format, d.stream, err = sniff(d.in, d.opt); err == nil && !d.format.stream {
		d.records = jsonl.NewReader(d.in, d.in.Name, jsonl.ReadOptions{SkipBad: d.opt.SkipBad, MaxRecord: d.opt.MaxRecord})
	}
	return err
}

// sniff returns a reader too if in is a token stream.
func sniff(in *store.Reader, opt jsonl.ReadOptions) (f format, stream *docs.Reader, err error) {
	f.holder = in.Name
	form, err := docs.Sniff(in)
	if err != nil || form != docs.Stream {
		return f, nil, err
	}
	stream, err = docs.NewReader(in, form, docs.Options{Read: opt})
	f.stream, f.header = true, stream.Header
	return f, stream, err
}

func sniffFile(ctx context.Context, path string) (format, error) {
	in, err := store.Open(ctx, path, nil)
	if err != nil {
		return format{}, err
	}
	defer in.Close()
	f, _, err := sniff(in, jsonl.ReadOptions{})
	return f, err
}

// listFiles expands path, leaves out empty files, and checks that the files of a glob can be one source.
func (m *mixer) listFiles(ctx context.Context, path string) ([]string, error) {
	files, err := expand(path)
	if err != nil {
		return nil, explainMissing(path, err)
	}
	err = store.Check(files...)
	if err == nil && files[0] != path {
		err = store.CheckMatches(files...)
	}
	if err != nil {
		return nil, err
	}
	files, empty := store.WithoutEmpty(ctx, files)
	m.emptyFiles.Add(empty)
	if len(files) == 1 {
		return files, nil
	}
	var first *format
	for _, file := range files {
		if !store.IsFile(file) {
			return nil, fmt.Errorf("%s is not a regular file; make it a source of its own", file)
		}
		f, err := sniffFile(ctx, file)
		if err != nil {
			continue // A file that cannot be read fails in its turn, which may never come.
		}
		first = cmp.Or(first, &f)
		if err := first.agrees(f); err != nil {
			return nil, fatalError{err}
		}
	}
	return files, nil
}

func (d *directSupply) read(c *parcel) error {
	if d.records != nil {
		c.unparsed = true
		return d.records.Claim(&c.lines)
	}
	err := d.stream.Next(&c.Batch)
	for err == io.EOF && len(d.files) > 0 { //nolint:errorlint // the bare EOF is the good end
		if err = d.nextStream(); err == nil {
			err = d.stream.Next(&c.Batch)
		}
	}
	return err
}

func (d *directSupply) nextStream() error {
	in, err := store.Open(d.ctx, d.files[0], nil)
	if err != nil {
		return err
	}
	_ = d.in.Close()
	d.in, d.files = in, d.files[1:]
	f, next, err := sniff(in, d.opt)
	if err == nil {
		err = d.format.agrees(f)
	}
	if err == nil {
		next.Dealt, d.stream = d.stream.Dealt, next
	}
	return err
}

func (d *directSupply) close() {
	if d.process != nil {
		d.process.Stop()
	}
	if d.records != nil {
		_ = d.records.Close()
	}
	if d.in != nil {
		_ = d.in.Close()
	}
}
