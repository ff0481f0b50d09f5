package mix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/mix/internal/cache"
)

// cached opens s through the cache.
func (m *mixer) cached(s *lane) opener {
	return func(ctx context.Context) (supply, format, error) {
		first := s.survey == nil
		v, err := m.surveyOf(ctx, s)
		if err != nil {
			return new(directSupply), format{}, err
		}
		e, _ := m.encoding()
		ids := format{stream: true, header: e.header, holder: s.Name}
		if v.isChunked() {
			in := newChunkSupply(ctx, m, s)
			if err := in.begin(); !v.giveUpChunks(err) {
				return in, ids, err
			}
			in.close()
		}
		var in supply
		// A command with a mistake in it fails its survey too. The mistake is then the one thing to report.
		if first && !v.failed {
			m.sayWhy(s)
		}
		if v.streamed {
			in, ids, err = m.direct(s)(ctx)
		} else {
			in, err = m.openWhole(ctx, s)
		}
		if first && v.failed && err == nil {
			m.sayWhy(s)
		}
		return in, ids, err
	}
}

// giveUpChunks makes the source one piece if err shows that it has to be.
func (v *survey) giveUpChunks(err error) bool {
	if !isUnchunkable(err) {
		return false
	}
	v.why, v.streamed = err.Error(), errors.Is(err, errUnsteady)
	return true
}

func (m *mixer) sayWhy(s *lane) {
	v := s.survey
	switch {
	case v.why == "" || v.why == whyWhole || v.endless:
	case v.streamed:
		m.opt.Warn(s.Name + " is read in one piece, and is not cached: " + v.why)
	default:
		m.opt.Warn(s.Name + " is read in one piece: " + v.why)
	}
}

// chunkSupply reads a source chunk by chunk. It builds ahead only the chunks that
// the mix is expected to need, and any other only when the mix has come to it.
type chunkSupply struct {
	ctx  context.Context
	stop context.CancelFunc
	m    *mixer
	s    *lane

	started int         // pieces
	ahead   []*chunkJob // started, and not yet being read
	current builtChunk
	index   int // of the current one
	reader  *docs.Reader
	reached chan struct{}
	// err is held back until the mix wants a document.
	err error
	// lastLine is the error of the bad line that ended the records so far, or nil.
	lastLine error

	// seen is the chunks up to the current one, and wanted the amount that the mix is expected to take.
	seen   cache.Totals
	wanted float64
}

type chunkJob struct {
	index        int
	urgent, done chan struct{}
	builtChunk
}

func newChunkSupply(ctx context.Context, m *mixer, s *lane) *chunkSupply {
	in := &chunkSupply{m: m, s: s, wanted: m.demand(nil).wanted[s.index]}
	in.ctx, in.stop = context.WithCancel(ctx)
	return in
}

// begin fails where the source would fail to open without a cache: a command
// of JSONL before its first record, and one of ids never, since its header comes first.
func (in *chunkSupply) begin() error {
	if in.s.Command == "" {
		return in.advance()
	}
	err := in.findFirstRecord()
	if in.s.survey.hasHeader && !isUnchunkable(err) {
		in.err = err
		return nil
	}
	return err
}

func (in *chunkSupply) findFirstRecord() error {
	var doubt string
	for len(in.ahead) > 0 || in.started < len(in.s.survey.pieces) {
		in.current.close()
		if err := in.advance(); err != nil || in.current.facts.Records > 0 {
			return err
		}
		if in.current.err != nil {
			return in.current.err
		}
		doubt = cmp.Or(doubt, in.current.facts.Doubt)
	}
	if doubt != "" {
		return errors.New(doubt)
	}
	return nil
}

func (in *chunkSupply) startNext() {
	job := &chunkJob{index: in.started, urgent: make(chan struct{}), done: make(chan struct{})}
	in.ahead, in.started = append(in.ahead, job), in.started+1
	go func() {
		defer close(job.done)
		job.builtChunk = in.m.obtain(in.ctx, in.s, job.index, job.urgent)
	}()
}

// lookAhead starts the chunks that the mix will probably need, going by the yield of those so far.
func (in *chunkSupply) lookAhead() {
	pieces, amount := in.s.survey.pieces, float64(in.m.unit.of(in.seen))
	if in.seen.Covered == 0 && !math.IsInf(in.wanted, 1) {
		return
	}
	for len(in.ahead) < cap(in.m.slots) && in.started < len(pieces) {
		var coming int64
		for _, job := range in.ahead {
			coming += pieces[job.index].Bytes
		}
		if amount+amount*float64(coming)/float64(max(in.seen.Covered, 1)) >= in.wanted {
			return
		}
		in.startNext()
	}
}

// advance makes the next chunk the current one.
func (in *chunkSupply) advance() (err error) {
	if len(in.ahead) == 0 {
		in.startNext()
	}
	// Every source wants its first chunk at once, so those take turns.
	if in.ahead[0].index > 0 {
		close(in.ahead[0].urgent)
	}
	in.lookAhead()
	job := in.ahead[0]
	<-job.done
	in.ahead, in.current, in.index = in.ahead[1:], job.builtChunk, job.index
	if job.file == nil {
		return job.err
	}
	if job.err == nil {
		in.seen.Add(job.facts.Totals)
		in.s.size.Store(int64(float64(in.m.unit.of(in.seen)) * float64(in.s.survey.bytes()) / float64(max(in.seen.Covered, 1))))
		in.lookAhead()
	}
	in.reader, err = docs.NewReader(store.NewReader(job.file, job.file.Name()), docs.Stream, docs.Options{})
	return err
}

func (in *chunkSupply) read(c *parcel) error {
	if in.err != nil {
		return in.err
	}
	for {
		if in.reader != nil {
			if in.lastLine != nil && in.current.facts.Records > 0 { // It was not the source's last line after all.
				in.lastLine = nil
				c.mark(markSkipped, 1)
				return nil
			}
			if err := in.reader.Next(&c.Batch); err != io.EOF { //nolint:errorlint // the bare EOF is the good end
				return err
			}
			in.current.close()
			in.reader = nil
			if in.current.err != nil {
				return in.current.err
			}
			if facts := in.current.facts; facts.Records > 0 && facts.Doubt != "" {
				in.lastLine = chunkError{errors.New(facts.Doubt), in.index + 1, len(in.s.survey.pieces)}
			}
		}
		switch {
		case len(in.ahead) > 0:
		case in.started == len(in.s.survey.pieces):
			return cmp.Or(in.lastLine, io.EOF)
		case in.reached == nil:
			in.reached = make(chan struct{})
			c.reached = in.reached
			return nil
		default:
			if _, err := receive(in.ctx, in.reached); err != nil {
				return err
			}
			// More is needed than was expected, as under --dedup or when another source is dry.
			in.reached, in.wanted = nil, max(in.wanted, 1.1*float64(in.m.unit.of(in.seen)))
		}
		if err := in.advance(); isUnchunkable(err) {
			return fatalError{fmt.Errorf("%s cannot be read in chunks after all, since %w; pass --whole %[1]s", in.s.Name, err)}
		} else if err != nil {
			return err
		}
	}
}

func (in *chunkSupply) close() {
	in.stop()
	in.current.close()
	for _, job := range in.ahead {
		<-job.done
		job.close()
	}
}
