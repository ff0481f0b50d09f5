package mix

import (
	"cmp"
	"context"
	"io"

	"github.com/zeebo/xxh3"

	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/jsonl"
)

// roomyParcel is the size beyond which a parcel's buffers are let go, so that a
// few huge documents do not make all of the read-ahead huge.
const roomyParcel = 4 << 20

// facts are what the mix knows of a document besides its content.
type facts struct {
	// tail follows the document's Record, so that most need not be copied to get their "_source".
	tail   *[]byte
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
	// keys tell records apart for Exclude. Ids need none, since they are at hand.
	keys []xxh3.Uint128
	err  error
	// done gets one value when the fields above are filled in.
	done chan struct{}
	// reached, if not nil, is closed when the mix needs what lies beyond this parcel.
	reached chan struct{}

	feed *feed
	// lines are what a worker has yet to turn into documents, if unparsed is set.
	lines    jsonl.Batch
	unparsed bool
	// place, if not nil, mends the place that an error of those lines names.
	place  func(error) error
	edited []byte // the lines whose "_source" was replaced
}

// recycle hands a used parcel back to its reader.
func (c *parcel) recycle() {
	free := c.feed.free
	if c.lines.Size() > roomyParcel || c.Size > roomyParcel {
		c = nil
	}
	free <- c
}

// supply is where a feed gets its parcels.
type supply interface {
	// read fills the lines of c or its documents, or returns io.EOF.
	read(c *parcel) error
	close()
}

// opener starts a supply, which ends when ctx does. It returns one to close even if it fails.
type opener func(ctx context.Context) (supply, format, error)

// feed is one pass over a supply, read ahead by a goroutine of its own.
type feed struct {
	// lane gets the documents. It is nil for a feed that is drained, whose documents are left as they are.
	lane *lane
	// encodes turns records into ids.
	encodes bool
	// opened is closed once format or openErr is set.
	opened  chan struct{}
	format  format
	openErr error
	// ready has the parcels in order. Workers may still be filling them.
	ready, free chan *parcel
	stop        context.CancelFunc
	// closed is closed when the supply has been.
	closed chan struct{}
}

// newParcels returns the free list of a feed. Each is made when it is first needed.
func newParcels(depth int) chan *parcel {
	free := make(chan *parcel, depth)
	for range depth {
		free <- nil
	}
	return free
}

// start begins the next pass over s.
func (m *mixer) start(s *lane) {
	open := m.direct(s)
	if m.opt.Cache != "" {
		open = m.cached(s)
	}
	s.feed, s.checked, s.amountBefore = &feed{lane: s, encodes: m.encodes, free: s.free}, false, s.Amount
	s.Epochs++
	s.read, s.passed = 0, 0
	m.startFeed(m.ctx, s.feed, open)
}

// startInner begins a feed of ids that no lane takes directly.
func (m *mixer) startInner(ctx context.Context, open opener) *feed {
	f := &feed{encodes: true, free: newParcels(min(2*m.opt.Jobs+2, 32))}
	m.startFeed(ctx, f, open)
	return f
}

func (m *mixer) startFeed(ctx context.Context, f *feed, open opener) {
	ctx, f.stop = context.WithCancel(ctx)
	f.opened, f.closed, f.ready = make(chan struct{}), make(chan struct{}), make(chan *parcel, cap(f.free))
	m.feeds.Go(func() {
		defer close(f.closed)
		var in supply
		in, f.format, f.openErr = open(ctx)
		defer in.close()
		if f.openErr == nil && f.encodes {
			f.openErr = m.checkEncodable(f.format)
		}
		close(f.opened)
		if f.openErr == nil {
			m.readAhead(ctx, f, in)
		}
	})
}

func (m *mixer) readAhead(ctx context.Context, f *feed, in supply) {
	for {
		c, err := receive(ctx, f.free)
		if err != nil {
			return
		}
		if c == nil {
			c = &parcel{done: make(chan struct{}, 1)}
		}
		c.Reset()
		c.feed, c.facts, c.keys = f, c.facts[:0], c.keys[:0]
		c.unparsed, c.place, c.reached = false, nil, nil
		err = in.read(c)
		c.err = err
		f.ready <- c
		if err == nil && c.unparsed {
			err = m.parse(ctx, c)
		} else {
			m.prepareIDs(c, f.format.header.Width)
			c.done <- struct{}{}
		}
		if err != nil {
			return
		}
	}
}

// parse gives c to the next idle worker.
func (m *mixer) parse(ctx context.Context, c *parcel) error {
	w, err := receive(ctx, m.idle)
	if w != nil {
		go func() {
			w.parse(c)
			if c.place != nil {
				c.err = c.place(c.err)
			}
			m.idle <- w
			c.done <- struct{}{}
		}()
	}
	return err
}

// next waits for the next parcel of f to be filled in.
func (f *feed) next(ctx context.Context) (*parcel, error) {
	c, err := receive(ctx, f.ready)
	if err == nil {
		_, err = receive(ctx, c.done)
	}
	return c, err
}

// drain visits the parcels of a supply, as ids, up to its end or the first error. When it returns, the supply is closed.
func (m *mixer) drain(ctx context.Context, open opener, visit func(*parcel) error) error {
	f := m.startInner(ctx, open)
	defer func() {
		f.stop()
		<-f.closed
	}()
	if _, err := receive(ctx, f.opened); err != nil {
		return err
	}
	err := f.openErr
	for err == nil {
		var c *parcel
		if c, err = f.next(ctx); err == nil {
			err = cmp.Or(visit(c), c.err)
			c.recycle()
		}
	}
	if err == io.EOF { //nolint:errorlint // the bare EOF is the good end
		return nil
	}
	return err
}
