package mix

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"tokpipe/internal/chunk"
	"tokpipe/internal/human"
	"tokpipe/pkg/mix/internal/cache"
	"tokpipe/pkg/part"
	"tokpipe/pkg/progress"
)

// FillStats is what Fill did.
type FillStats struct {
	Built int64 `json:"chunks_built"`
	// Reused chunks were in the cache already.
	Reused int64 `json:"chunks_reused"`
}

// String is the summary line.
func (s FillStats) String() string {
	return fmt.Sprintf("%s built, %s in the cache already", human.Plural(s.Built, "chunk"), human.Exact(s.Reused))
}

// Fill builds the chunks that the mix is expected to need, into opt.Cache, and
// writes nothing else. With Read.Part it builds every Nth. Whatever the parts
// miss, Run builds, so the mix is the same after any fills or none.
func Fill(ctx context.Context, opt Options) (FillStats, error) {
	if opt.Cache == "" {
		return FillStats{}, errors.New("--fill needs --cache DIR")
	}
	f := filler{part: opt.Read.Part, tried: map[[2]int]bool{}, broken: map[int]int{}}
	opt.Read.Part = part.Part{}
	var err error
	if f.mixer, err = newMixer(ctx, opt); err != nil {
		return FillStats{}, err
	}
	defer f.release()
	err = f.fill()
	return f.chunkCounts(), err
}

type filler struct {
	*mixer
	part      part.Part
	estimates []*estimate
	sizes     []float64 // of the sources that are not chunked

	mu    sync.Mutex
	tried map[[2]int]bool // by source and chunk
	// broken has, by source, a chunk that failed. The mix cannot get past it.
	broken map[int]int
}

func (f *filler) fill() error {
	if err := f.startWorkers(); err != nil {
		return err
	}
	f.estimates, f.sizes = make([]*estimate, len(f.sources)), make([]float64, len(f.sources))
	if err := f.eachSource(f.learn); err != nil {
		return err
	}
	for {
		round := f.nextRound()
		if len(round) == 0 {
			return f.eachSource(f.fillWhole)
		}
		var group errgroup.Group
		for _, build := range round {
			group.Go(build)
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
}

// eachSource does work for the sources that are in the mix, several at once. One that is optional may fail.
func (m *mixer) eachSource(work func(*lane) error) error {
	errs := make([]error, len(m.sources))
	var group errgroup.Group
	group.SetLimit(max(m.opt.Jobs, 2))
	for i, s := range m.sources {
		if s.limit > 0 && !s.Failed {
			group.Go(func() error {
				errs[i] = work(s)
				return nil
			})
		}
	}
	_ = group.Wait()
	for i, err := range errs {
		if err != nil {
			if err := m.fail(m.sources[i], err); err != nil {
				return err
			}
		}
	}
	return nil
}

// endsAtFirstDry reports whether the smallest source decides how much of the others is needed.
func (m *mixer) endsAtFirstDry() bool {
	return m.opt.Total == 0 && m.stopsWhenDry() && len(m.sources) > 1
}

// learn finds what s yields, if that decides which chunks are needed. Every part
// goes by the first chunks, which are needed anyway, so no byte is fetched only to plan.
func (f *filler) learn(s *lane) error {
	v, err := f.surveyOf(f.ctx, s)
	if err != nil {
		return err
	}
	e := &estimate{survey: v, known: map[int]cache.Totals{}}
	f.estimates[s.index] = e
	isLimited := f.opt.Total > 0 || s.Budget != nil || f.endsAtFirstDry()
	for i := 0; v.isChunked() && isLimited && e.basis.Docs == 0 && i < len(v.pieces); i++ {
		if err := f.buildChunk(s, i, false); err != nil {
			return err
		}
		if _, ok := e.known[i]; !ok {
			break
		}
	}
	f.sizes[s.index] = infinite
	s.survey = e.survey // A first chunk may have shown that it is one piece.
	if s.survey.isChunked() {
		return nil
	}
	if f.part.Has(int64(s.index)) {
		f.sayWhy(s)
	}
	if f.endsAtFirstDry() {
		f.sizes[s.index], err = f.sizeOfWhole(s)
	}
	return err
}

// sizeOfWhole is the amount in a source of one piece, or infinite if it takes too long to find out.
func (f *filler) sizeOfWhole(s *lane) (float64, error) {
	_, isCached := s.survey.folder.Facts(s.survey.wholeKey())
	switch {
	case s.survey.endless:
		return infinite, nil
	case s.Command == "" || s.isPipe || isCached:
		size, err := f.measureUnchunked(s)
		return size.orEndless(f.unit), err
	}
	return f.readWhole(s, true)
}

// readWhole reads a command of one piece, which caches it, and returns its amount.
// If it is bounded, it gives up on one that is long or slow, and returns infinite.
func (f *filler) readWhole(s *lane, bounded bool) (float64, error) {
	ctx, giveUp := context.WithCancel(f.ctx)
	defer giveUp()
	if bounded {
		defer time.AfterFunc(surveyPatience, giveUp).Stop()
	}
	var amount, size int64
	err := f.drain(ctx, f.cached(s), func(c *parcel) error {
		amount += f.unit.of(c.totals())
		size += int64(c.Size)
		if bounded && size >= chunk.SampleBytes {
			giveUp()
		}
		return nil
	})
	if ctx.Err() != nil {
		return infinite, context.Cause(f.ctx)
	}
	return float64(amount), err
}

func (f *filler) wanted() []float64 {
	sizes := slices.Clone(f.sizes)
	for i, s := range f.sources {
		e := f.estimates[i]
		switch {
		case e == nil || s.Failed:
			sizes[i] = infinite // It would make the mix fail, and stop no other source.
		case e.survey.isChunked() && len(e.known) > 0:
			sizes[i] = e.size(f.unit)
		}
	}
	return f.demand(sizes).wanted
}

// nextRound returns the work of this part's next few chunks. Each round plans again with what the last has shown.
func (f *filler) nextRound() (round []func() error) {
	const (
		// A little too much is better than leaving the last chunks to the one mix.
		lowYield = 0.95
		// A failure counts only in a chunk that would be needed even at this yield.
		highYield = 1.25
	)
	var done, total int64
	for i, wanted := range f.wanted() {
		s, e := f.sources[i], f.estimates[i]
		if e == nil || s.Failed || !e.survey.isChunked() {
			continue
		}
		sure := e.reach(f.unit, wanted, highYield) - 1
		if math.IsInf(wanted, 1) || wanted >= e.size(f.unit) {
			wanted, sure = infinite, len(e.survey.pieces)
		}
		count := e.reach(f.unit, wanted, lowYield)
		if index, ok := f.broken[i]; ok {
			count = min(count, index)
		}
		for index := range count {
			if !f.part.Has(int64(index + i)) {
				continue
			}
			total++
			if f.tried[[2]int{i, index}] {
				done++
			} else if len(round) < cap(f.slots) {
				round = append(round, func() error { return f.buildChunk(s, index, index < sure && !s.optional) })
			}
		}
	}
	progress.Send(f.ctx, progress.Report{Done: done, Total: total, Unit: "chunks"})
	return round
}

// buildChunk only warns of a failure unless the chunk is needed: the mix ignores what lies beyond its end.
func (f *filler) buildChunk(s *lane, index int, needed bool) error {
	b := f.obtain(f.ctx, s, index, nil)
	b.close()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tried[[2]int{s.index, index}] = true
	_, fatal := errors.AsType[fatalError](b.err)
	failsAtOnce := s.Command != "" && !s.survey.hasHeader && index == 0 && b.facts.Records == 0
	switch {
	case b.err == nil:
		f.estimates[s.index].learn(index, b.facts.Totals)
	case isUnchunkable(b.err):
		whole := *s.survey // Other chunks are still being built from the old one.
		whole.giveUpChunks(b.err)
		f.estimates[s.index].survey = &whole
	case needed || failsAtOnce && !s.optional || fatal || f.ctx.Err() != nil:
		return b.err
	default:
		if earlier, ok := f.broken[s.index]; !ok || index < earlier {
			f.broken[s.index] = index
		}
		f.opt.Warn(fmt.Sprintf("%v; the rest of %s is left to the mix, which may do without it", b.err, s.Name))
	}
	return nil
}

// fillWhole builds a source of one piece only if the mix is sure to read all of it.
func (f *filler) fillWhole(s *lane) error {
	v := f.estimates[s.index].survey
	s.survey = v
	isWanted := f.wanted()[s.index] >= f.sizes[s.index] && (!f.endsAtFirstDry() || !math.IsInf(f.sizes[s.index], 1))
	if v.isChunked() || v.streamed || !isWanted || !f.part.Has(int64(s.index)) {
		return nil
	}
	size, err := f.readWhole(s, !v.ends)
	if err == nil && math.IsInf(size, 1) {
		f.opt.Warn(s.Name + " is left to the mix, since nothing shows that its command ends")
	}
	return err
}

func (m *mixer) chunkCounts() FillStats {
	return FillStats{Built: m.built.Load(), Reused: m.reused.Load()}
}
