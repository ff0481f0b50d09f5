package mix

import (
	"context"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/mix/internal/command"
	"tokpipe/pkg/tokstream"
)

// roomyParcel is the size beyond which a parcel's buffers are let go, so that a
// few huge documents do not make all of the read-ahead huge.
const roomyParcel = 4 << 20

// facts are what the mix knows of a document besides its content.
type facts struct {
	// tail follows the document's Record, so that most need not be copied to get their "_source".
	tail   []byte
	tokens int
	empty  bool
	hash   xxh3.Uint128 // under Dedup
	// counts are the parcel's up to this document. Where a parcel ends depends on timing, and Stats must not.
	counts jsonl.Counts
}

// parcel is the unit of read-ahead: some documents, and then perhaps an error or io.EOF.
type parcel struct {
	docs.Batch
	facts []facts
	err   error
	// done gets one value when the fields above are filled in.
	done chan struct{}

	source *lane
	lines  jsonl.Batch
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
	// ready has the parcels in order. Workers may still be filling them.
	ready chan *parcel
	stop  context.CancelFunc
}

// start begins the next pass over s.
func (m *mixer) start(s *lane) {
	ctx, stop := context.WithCancel(m.ctx)
	f := &feed{opened: make(chan struct{}), ready: make(chan *parcel, cap(s.free)), stop: stop}
	s.feed, s.checked, s.amountBefore = f, false, s.Amount
	s.Epochs++
	m.feeds.Go(func() {
		r := &feedReader{ctx: ctx, mixer: m, source: s}
		defer r.close()
		f.openErr = r.open()
		f.format = r.format
		close(f.opened)
		if f.openErr == nil {
			r.readAhead(f.ready)
		}
	})
}

// feedReader is the goroutine's side of a feed.
type feedReader struct {
	ctx    context.Context
	mixer  *mixer
	source *lane
	format format

	process *command.Process
	in      *store.Reader
	records *jsonl.Reader
	stream  *docs.Reader
	files   []string // of token streams, not yet opened

}

func (r *feedReader) open() (err error) {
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
		if r.in, err = store.Open(r.ctx, s.files[0], opt.Read.Stdin); err != nil {
			return err
		}
		r.files = s.files[1:]
	}
	if r.format, r.stream, err = sniff(r.in, opt.Read); err != nil || r.format.stream {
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

// mismatch is a disagreement of formats, which is fatal even in an optional source.
type mismatch struct{ error }

// listFiles expands path, and checks that the files of a glob can be one source.
func listFiles(ctx context.Context, path string) ([]string, error) {
	files, err := expand(path)
	if err == nil {
		err = store.Check(files...)
	}
	if err == nil && files[0] != path {
		err = store.CheckMatches(files...)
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
		f, _, err := sniff(in, jsonl.ReadOptions{})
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

func (r *feedReader) readAhead(ready chan<- *parcel) {
	for {
		var c *parcel
		select {
		case c = <-r.source.free:
		case <-r.ctx.Done():
			return
		}
		if c == nil {
			c = &parcel{source: r.source, done: make(chan struct{}, 1)}
		}
		c.Reset()
		c.facts = c.facts[:0]
		var err error
		if r.format.stream {
			err = r.readBlock(c)
		} else {
			err = r.records.Next(&c.lines)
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
func (r *feedReader) parse(c *parcel) error {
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

func (r *feedReader) readBlock(c *parcel) error {
	err := r.stream.Next(&c.Batch)
	for err == io.EOF && len(r.files) > 0 { //nolint:errorlint // the bare EOF is the good end
		if err = r.nextStream(); err == nil {
			err = r.stream.Next(&c.Batch)
		}
	}
	if err != nil {
		return err
	}
	for i := range c.Docs {
		d := &c.Docs[i]
		if r.source.relabels(d.Source) {
			d.Source = r.source.Name
		}
		f := facts{tokens: len(d.IDs) / r.format.header.Width}
		if r.mixer.opt.Dedup {
			// A text that spells out its EOS has the ids of one that does not, but not its length.
			f.hash = xxh3.Hash128Seed(d.IDs, uint64(d.TextBytes))
		}
		c.facts = append(c.facts, f)
	}
	return nil
}

func (r *feedReader) nextStream() error {
	in, err := store.Open(r.ctx, r.files[0], nil)
	if err != nil {
		return err
	}
	_ = r.in.Close()
	r.in, r.files = in, r.files[1:]
	f, next, err := sniff(in, r.mixer.opt.Read)
	if err == nil {
		err = r.format.agrees(f)
	}
	if err == nil {
		next.Dealt, r.stream = r.stream.Dealt, next
	}
	return err
}

func (r *feedReader) close() {
	if r.process != nil {
		r.process.Stop()
	}
	if r.records != nil {
		_ = r.records.Close()
	}
	if r.in != nil {
		_ = r.in.Close()
	}
}

// recycle hands a used parcel back to its source's reader.
func (c *parcel) recycle() {
	free := c.source.free
	if c.lines.Size() > roomyParcel || c.Size > roomyParcel {
		c = nil
	}
	free <- c
}
