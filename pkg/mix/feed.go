package mix

import (
	"context"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/mix/internal/command"
	"tokpipe/pkg/mix/internal/shuffle"
	"tokpipe/pkg/tokstream"
)

// roomyChunk is the size beyond which a chunk's buffers are let go, so that a
// few huge documents do not make all of the read-ahead huge.
const roomyChunk = 4 << 20

// doc is a document of either kind of stream. A record's line is Data and then
// tail, so that most need not be copied to get their "_source".
type doc struct {
	shuffle.Doc
	tail   []byte
	line   int64 // a record's number
	tokens int
	hash   xxh3.Uint128 // under Dedup
}

// chunk is the unit of read-ahead: some documents, and then perhaps an error or io.EOF.
type chunk struct {
	docs   []doc
	counts jsonl.Counts
	err    error
	// done gets one value when the fields above are filled in.
	done chan struct{}

	source *source
	block  tokstream.Block
	batch  jsonl.Batch
	edited []byte // the lines whose "_source" was replaced
}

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
		return fmt.Errorf("%s is JSONL and %s is a token stream; tokenize all of the sources, or none", f.holder, other.holder)
	}
	if err := f.header.Compatible(other.header); err != nil {
		return fmt.Errorf("%s and %s were %w", f.holder, other.holder, err)
	}
	return nil
}

// feed is one pass over a source, read ahead by a goroutine of its own.
type feed struct {
	// opened is closed once format or openErr is set.
	opened  chan struct{}
	format  format
	openErr error
	// ready has the chunks in order. Workers may still be filling them.
	ready chan *chunk
	stop  context.CancelFunc
}

// start begins the next pass over s.
func (m *mixer) start(s *source) {
	ctx, stop := context.WithCancel(m.ctx)
	f := &feed{opened: make(chan struct{}), ready: make(chan *chunk, cap(s.free)), stop: stop}
	s.feed, s.checked, s.amountBefore = f, false, s.Amount
	s.Epochs++
	m.feeds.Go(func() {
		r := &reader{ctx: ctx, mixer: m, source: s}
		defer r.close()
		f.openErr = r.open()
		f.format = r.format
		close(f.opened)
		if f.openErr == nil {
			r.readAhead(f.ready)
		}
	})
}

// reader is the goroutine's side of a feed.
type reader struct {
	ctx    context.Context
	mixer  *mixer
	source *source
	format format

	process *command.Process
	in      *store.Reader
	records *jsonl.Reader
	stream  *tokstream.Reader
	files   []string // of token streams, not yet opened
	dealt   int64    // documents of token files so far, for the part
}

func (r *reader) open() (err error) {
	opt, s := &r.mixer.opt, r.source
	if s.Command != "" {
		if r.process, err = command.Start(r.ctx, s.Command, opt.Read.Part); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		r.in = store.NewReader(r.process, s.Name)
	} else {
		if s.files == nil {
			if s.files, err = listFiles(r.ctx, s.Path); err != nil {
				return err
			}
		}
		if r.in, err = store.Open(r.ctx, s.files[0], nil); err != nil {
			return err
		}
		r.files = s.files[1:]
	}
	if r.format, r.stream, err = sniff(r.in); err != nil || r.format.stream {
		return err
	}
	if !r.in.IsStream() {
		// The records are dealt to parts across all the files, just as tokenize deals them.
		r.records, err = jsonl.Open(r.ctx, s.files, opt.Read)
		_ = r.in.Close()
		return err
	}
	r.records = jsonl.NewReader(r.in, r.in.Name, jsonl.ReadOptions{SkipBad: opt.Read.SkipBad, MaxRecord: opt.Read.MaxRecord})
	return nil
}

func sniff(in *store.Reader) (f format, stream *tokstream.Reader, err error) {
	f.holder = in.Name
	head, err := in.Peek(tokstream.MagicLength)
	switch {
	case err != nil:
	case len(head) == 0:
		err = fmt.Errorf("%s: the input is empty, so whatever should have written it failed (no records is one newline)", in.Name)
	case tokstream.IsStream(head):
		if stream, err = tokstream.NewReader(in, in.Name); err == nil {
			f.stream, f.header = true, stream.Header()
		}
	}
	return f, stream, err
}

// mismatch is a disagreement of formats, which is fatal even in an optional source.
type mismatch struct{ error }

// listFiles expands path, and checks that the files of a glob can be one source.
func listFiles(ctx context.Context, path string) ([]string, error) {
	files, err := expand(path)
	if err == nil {
		err = store.Check(files...)
	}
	if err != nil || len(files) == 1 {
		return files, err
	}
	var first *format
	for _, file := range files {
		if !store.IsFile(file) {
			return nil, fmt.Errorf("%s is not a regular file; make it a source of its own", file)
		}
		// A file that cannot be read fails in its turn, which may never come.
		in, err := store.Open(ctx, file, nil)
		if err != nil {
			continue
		}
		f, _, err := sniff(in)
		_ = in.Close()
		if err != nil {
			continue
		}
		if first == nil {
			first = &f
		}
		if err := first.agrees(f); err != nil {
			return nil, mismatch{err}
		}
	}
	return files, nil
}

func (r *reader) readAhead(ready chan<- *chunk) {
	for {
		var c *chunk
		select {
		case c = <-r.source.free:
		case <-r.ctx.Done():
			return
		}
		if c == nil {
			c = &chunk{source: r.source, done: make(chan struct{}, 1)}
		}
		c.docs, c.counts = c.docs[:0], jsonl.Counts{}
		var err error
		if r.format.stream {
			err = r.readBlock(c)
		} else {
			err = r.records.Next(&c.batch)
		}
		c.err = err
		ready <- c
		if err != nil || r.format.stream {
			c.done <- struct{}{}
		} else {
			err = r.parse(c)
		}
		if err != nil {
			return
		}
	}
}

// parse gives c to the next idle worker.
func (r *reader) parse(c *chunk) error {
	w, err := receive(r.ctx, r.mixer.idle)
	if w != nil {
		go func() {
			w.parse(c)
			r.mixer.idle <- w
			c.done <- struct{}{}
		}()
	}
	return err
}

func (r *reader) readBlock(c *chunk) error {
	err := r.stream.Next(&c.block)
	for err == io.EOF && len(r.files) > 0 { //nolint:errorlint // the bare EOF is the good end
		if err = r.nextStream(); err == nil {
			err = r.stream.Next(&c.block)
		}
	}
	if err != nil {
		return err
	}
	opt := &r.mixer.opt
	for _, d := range c.block.Docs {
		if r.dealt++; !r.in.IsStream() && !opt.Read.Part.Has(r.dealt-1) {
			continue
		}
		if r.source.relabels(d.Source) {
			d.Source = r.source.Name
		}
		next := doc{tokens: len(d.IDs) / r.format.header.Width}
		next.Doc = shuffle.Doc{Data: d.IDs, Source: d.Source, TextBytes: d.TextBytes, OwnEOS: d.OwnEOS}
		if opt.Dedup {
			// A text that spells out its EOS has the ids of one that does not, but not its length.
			next.hash = xxh3.Hash128Seed(d.IDs, uint64(d.TextBytes))
		}
		c.docs = append(c.docs, next)
	}
	return nil
}

func (r *reader) nextStream() error {
	in, err := store.Open(r.ctx, r.files[0], nil)
	if err != nil {
		return err
	}
	_ = r.in.Close()
	r.in, r.files = in, r.files[1:]
	var f format
	if f, r.stream, err = sniff(in); err != nil {
		return err
	}
	return r.format.agrees(f)
}

func (r *reader) close() {
	if r.process != nil {
		r.process.Stop()
	}
	// A jsonl.Reader closes its file when a read fails, and they all do once ctx is done.
	var rest jsonl.Batch
	for r.records != nil && r.ctx.Err() != nil {
		if r.records.Next(&rest) != nil {
			break
		}
	}
	if r.in != nil {
		_ = r.in.Close()
	}
}

// recycle hands a used chunk back to its source's reader.
func (c *chunk) recycle() {
	free := c.source.free
	if n := len(c.docs); c.batch.Size() > roomyChunk || n > 0 && len(c.docs[n-1].Data) > roomyChunk {
		c = nil
	}
	free <- c
}
