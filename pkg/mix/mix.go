// Package mix interleaves sources of documents so that each has an exact share
// of the tokens, and shuffles and deduplicates them on request.
//
// The next document always comes from the source with the least amount per
// weight, the first on ties. Records and token streams go through the same
// steps, so it makes no difference whether tokenize comes before or after.
package mix

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tokpipe/internal/chunk"
	"tokpipe/internal/human"
	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/mix/internal/cache"
	"tokpipe/pkg/mix/internal/dedup"
	"tokpipe/pkg/mix/internal/trail"
	"tokpipe/pkg/tokenize"
	"tokpipe/pkg/tokenizer"
)

// lane is a Source while it is mixed. Its reader uses the fields down to
// free; the rest, and the counts, belong to the mixing goroutine.
type lane struct {
	SourceStats
	Path, Command string
	files         []string
	named         bool
	keepsSource   bool
	survey        *survey
	// size is the amount in one epoch, as far as the chunks so far tell, or 0.
	size       atomic.Int64
	quotedName []byte
	label      []byte // the end of a record that had no "_source"
	free       chan *parcel

	index    int
	optional bool
	isPipe   bool
	weight   *big.Int
	limit    int64

	feed         *feed
	checked      bool  // the feed's format
	amountBefore int64 // this epoch
	parcel       *parcel
	taken        int   // of the parcel's documents
	read         int64 // bytes of the parcels of this epoch
	number       int64 // of the last document that was taken in this epoch, from 1
	passed       int64 // the amount of this epoch, with the documents that were dropped
}

type mixer struct {
	ctx     context.Context
	stop    context.CancelFunc
	opt     Options
	idle    chan *recordWorker
	feeds   sync.WaitGroup
	pipes   int // the number of sources that can be read only once
	stalled sync.Once

	// encodes is true if records become ids, and countsTokens if they are encoded only to be weighed or compared.
	encodes, countsTokens bool
	encoding              func() (encoding, error)
	// loaded is the tokenizer, once anything has asked for the encoding.
	loaded   atomic.Pointer[tokenize.Scheme]
	excluded *exclusion
	// decodesWith is set if there are ids, under NearDedup or Rejects.
	decodesWith *tokenizer.Tokenizer

	// slots bounds the chunks that are built ahead.
	slots         chan struct{}
	depends       string
	built, reused atomic.Int64
	// widest is the bytes of an id in the samples of a plan.
	widest atomic.Int64
	// emptyFiles were passed over, as sources or in globs.
	emptyFiles atomic.Int64

	sources   []*lane
	format    *format
	unit      Unit
	tokenizer string
	template  *tokenize.Template
	total     int64
	amount    int64
	counts    jsonl.Counts // of the parcels that are used up
	seen      dedup.Set
	near      dedup.Near
	rejected  *rejected // nil without Rejects
	out       *sink
	reported  time.Time
}

// Run writes the mix to w, as JSONL or as a token stream. When it returns, the
// commands that it started have been stopped.
func Run(ctx context.Context, w io.Writer, opt Options) (Stats, error) {
	m, err := newMixer(ctx, opt)
	if err != nil {
		return Stats{}, err
	}
	defer m.release()
	if err := m.answerOuterMix(); err != nil {
		return Stats{}, err
	}
	err = m.run(w)
	return m.stats(), err
}

// answerOuterMix is for a mix that is itself in a command of a mix with a cache.
func (m *mixer) answerOuterMix() error {
	link := chunk.From(m.ctx)
	if m.opt.Cache != "" { // The tools of our commands answer to us, so the outer key cannot cover them.
		_ = link.Update(func(n *chunk.Note) { n.Unrepeatable = true })
	}
	hasCommands := slices.ContainsFunc(m.sources, func(s *lane) bool { return s.Command != "" })
	if link.Is(chunk.Survey) && (!hasCommands || m.opt.Cache != "") {
		return errors.New("there is no more to find out, and a shuffle would read everything")
	}
	return nil
}

func (m *mixer) run(w io.Writer) error {
	if m.opt.Sequential && m.opt.weighted() && m.opt.Total == 0 {
		m.opt.Warn("the weights have no effect: --sequential uses them only to divide --total")
	}
	if m.opt.Rejects != nil && !m.opt.compares() {
		m.opt.Warn("--rejects stays empty: it gets what --dedup, --near-dedup and --exclude drop")
	}
	if m.encodes && store.IsTerminal(w) {
		return ErrTerminal
	}
	if m.opt.Rejects != nil {
		t, err := trail.New()
		if err != nil {
			return err
		}
		defer t.Close()
		m.rejected = &rejected{Trail: t, scanner: jsonl.Scanner{NoText: true, Foreign: true}}
	}
	active, err := m.prepare()
	if err == nil {
		m.out, err = newSink(w, *m.format, &m.opt)
	}
	if err != nil {
		return err
	}
	defer m.out.release()
	err = m.mix(newSchedule(active, m.opt.Sequential))
	m.forget()
	if err := m.writeRejects(err); err != nil {
		_ = m.out.flush() // the first error is the one to report
		return err
	}
	return m.out.finish(m.ctx, m.reportShuffle)
}

// prepare returns the sources that are in the mix, ready to be read.
func (m *mixer) prepare() (active []*lane, err error) {
	if m.encodes { // Opening a source then needs the workers, for its first chunk.
		err = m.startWorkers()
	}
	if err == nil {
		active, err = m.begin()
	}
	if err == nil && !m.encodes {
		err = m.startWorkers()
	}
	if err == nil && m.excluded != nil {
		if err = m.loadExclusion(); err != nil {
			err = fmt.Errorf("--exclude: %w", err)
		}
	}
	return active, err
}

func (m *mixer) mix(queue *schedule) error {
	defer func() {
		for _, s := range m.sources {
			if s.feed != nil {
				s.feed.stop()
			}
		}
	}()
	divides := m.opt.Sequential && m.opt.weighted() && m.opt.Total > 0
	var previous *lane
	for m.amount < m.total && len(queue.sources) > 0 {
		s := queue.sources[0]
		if divides && s != previous {
			s.limit, previous = min(s.limit, queue.portion(m.total-m.amount)), s
		}
		err := m.take(s)
		switch {
		case err == nil && s.Amount < s.limit:
			queue.settle()
			continue
		case err == io.EOF: //nolint:errorlint // the bare EOF is the good end
			if m.repeat(s) {
				continue
			}
			s.Dry = true
			if m.stopsWhenDry() {
				if m.opt.Total == 0 {
					m.warnOfRest(s, queue.sources)
				}
				return m.shortfall(s)
			}
		case err != nil:
			if _, failed := errors.AsType[sourceError](err); !failed {
				return err
			}
			if err := m.fail(s, errors.Unwrap(err)); err != nil {
				return err
			}
		}
		s.feed.stop()
		queue.drop()
	}
	return m.shortfall(nil)
}

// sourceError is a failure to read, as against one to write.
type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }

// take moves the next document of s to the output, unless it is a repeat.
func (m *mixer) take(s *lane) error {
	for s.parcel == nil || s.taken == len(s.parcel.Docs) {
		if err := m.nextParcel(s); err != nil {
			return err
		}
	}
	d, f := &s.parcel.Docs[s.taken], &s.parcel.facts[s.taken]
	s.taken++
	if m.encodes && f.tokens == 0 && !f.empty {
		m.countMark(s, d)
		return nil
	}
	s.number++
	s.Shortened += int64(f.shortened)
	if f.spelled {
		s.Spelled++
	}
	if f.unmasked {
		s.Unmasked++
		return nil
	}
	var amount int64
	if !f.empty { // tokenize drops an empty text, so here it must not count in any unit.
		amount = m.unit.of(cache.Totals{Docs: 1, Tokens: int64(f.tokens), Bytes: int64(d.TextBytes)})
	}
	s.passed += amount
	if m.opt.compares() {
		if dropped, err := m.drops(s); dropped || err != nil {
			return err
		}
	}
	if f.empty {
		s.Empty++
		if m.encodes {
			return nil
		}
		return m.out.add(d, f)
	}
	s.Docs++
	s.Amount += amount
	m.amount += amount
	return m.out.add(d, f)
}

// nextParcel replaces the used-up parcel of s. A source's error surfaces only
// here, when the mix needs a document that lies beyond it.
func (m *mixer) nextParcel(s *lane) (err error) {
	if c := s.parcel; c != nil {
		m.counts.Add(c.Counts)
		s.parcel, err = nil, c.err
		c.recycle()
		if err == io.EOF { //nolint:errorlint // the bare EOF is the good end
			return err
		} else if err != nil {
			return sourceError{err}
		}
	}
	m.report()
	if len(s.feed.ready) == 0 {
		if err := m.out.flush(); err != nil {
			return err
		}
	}
	defer m.watch(s)()
	if !s.checked {
		if err := m.check(s); err != nil {
			return sourceError{err}
		}
	}
	c, err := s.feed.next(m.ctx)
	if err != nil {
		return err
	}
	s.parcel, s.taken, s.read = c, 0, s.read+int64(c.Size)
	if c.reached != nil {
		close(c.reached)
	}
	return nil
}

// repeat starts a dry source again if it may, and if its last epoch gave something.
func (m *mixer) repeat(s *lane) bool {
	if m.opt.OnDry != Repeat || s.Epochs == m.opt.MaxEpochs || s.Amount == s.amountBefore {
		return false
	}
	s.feed.stop()
	m.start(s)
	// A tiny source may go round a million times: warn of 2 to 10, 100, 1,000 and so on.
	n := s.Epochs
	for n > 10 && n%10 == 0 {
		n /= 10
	}
	if s.Epochs <= 10 || n == 10 {
		m.opt.Warn(fmt.Sprintf("%s ran dry after %s and starts again (epoch %s)", s.Name, m.unit.format(s.Amount), human.Exact(s.Epochs)))
	}
	return true
}

func (m *mixer) stopsWhenDry() bool {
	if m.opt.OnDry == Stop || m.opt.OnDry == Drain {
		return m.opt.OnDry == Stop
	}
	return m.opt.weighted() && (!m.opt.Sequential || m.opt.Total > 0)
}

// fail returns the error that a source's failure is to the mix: nil if it is optional.
func (m *mixer) fail(s *lane, err error) error {
	if m.ctx.Err() != nil {
		return context.Cause(m.ctx)
	}
	if _, fatal := errors.AsType[fatalError](err); fatal {
		return err
	}
	if s.named && s.Command == "" { // any other error has the name already
		err = fmt.Errorf("%s: %w", s.Name, err)
	}
	if !s.optional {
		return err
	}
	m.opt.Warn(fmt.Sprintf("%v; going on without this source, after %s", err, human.Plural(s.Docs, "document")))
	if placed, ok := errors.AsType[chunkError](err); ok { // Stats are the same with any cache or none.
		err = placed.cause
	}
	s.Failed, s.Error = true, withoutFolder(err.Error(), s.Path)
	return nil
}
