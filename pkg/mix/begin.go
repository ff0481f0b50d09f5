package mix

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokenize"
)

// pipePatience is how long a sequential mix waits at the start for a later
// named pipe. Its writer may be the one that is still filling an earlier pipe.
const pipePatience = time.Second

// stallPatience is how long a pipe may be silent before the user hears of it.
var stallPatience = 30 * time.Second

// readAheadDepth is how many parcels each source may hold: enough for one source
// to keep all the workers busy, and fewer if there are very many sources.
func readAheadDepth(jobs, sources int) int { return max(2, min(2*jobs+2, 64*jobs/sources)) }

func newMixer(ctx context.Context, opt Options) *mixer {
	m := &mixer{ctx: ctx, opt: opt, total: opt.target(), unit: opt.By, idle: make(chan *recordWorker, opt.Jobs)}
	depth := readAheadDepth(opt.Jobs, len(opt.Sources))
	weights := weights(&opt)
	for i, name := range names(opt.Sources) {
		s := &lane{
			SourceStats: SourceStats{Name: name},
			Path:        opt.Sources[i].Path,
			Command:     opt.Sources[i].Command,
			index:       i,
			named:       opt.Sources[i].Name != "",
			quotedName:  jsonl.AppendString(nil, name),
			label:       fmt.Appendf(nil, ",%q:%s}\n", sourceKey, jsonl.AppendString(nil, name)),
			optional:    slices.Contains(opt.Optional, name),
			weight:      weights[i],
			limit:       unlimited,
			free:        make(chan *parcel, depth),
		}
		if s.isPipe = s.Command == "" && readsOnce(s.Path); s.isPipe {
			m.pipes++
		}
		for range depth {
			s.free <- nil // made when first needed
		}
		if budget, ok := opt.Budgets[name]; ok {
			s.limit = opt.limit(budget)
			s.Budget = new(s.limit)
		}
		m.sources = append(m.sources, s)
	}
	return m
}

// begin starts the sources, sees that they agree on a format, and returns those that are in the mix.
func (m *mixer) begin() ([]*lane, error) {
	started := slices.DeleteFunc(slices.Clone(m.sources), func(s *lane) bool { return s.limit == 0 })
	if len(started) == 0 {
		started = slices.Clone(m.sources) // even an empty output has a format
	}
	// The sources report in any order, so that one's failure need not wait for another's first byte.
	arrivals := make(chan *lane, len(started))
	for i, s := range started {
		m.start(s)
		var patience <-chan time.Time
		if m.opt.Sequential && i > 0 && isNamedPipe(s.Path) {
			patience = time.After(pipePatience)
		}
		go func(opened <-chan struct{}) {
			defer m.watch(s)()
			select {
			case <-opened:
				arrivals <- s
			case <-patience:
				arrivals <- nil
			}
		}(s.feed.opened)
	}
	arrived := map[*lane]bool{}
	for range started {
		s, err := receive(m.ctx, arrivals)
		if err != nil {
			return nil, err
		}
		arrived[s] = true
		if s != nil && s.feed.openErr != nil {
			if err := m.fail(s, s.feed.openErr); err != nil {
				return nil, err
			}
		}
	}
	for _, s := range started {
		if !s.Failed && (arrived[s] || m.format == nil) {
			if err := m.check(s); err != nil {
				if err := m.fail(s, err); err != nil {
					return nil, err
				}
			}
		}
	}
	if m.format == nil {
		return nil, errAllFailed
	}
	return slices.DeleteFunc(started, func(s *lane) bool { return s.Failed || s.limit == 0 }), nil
}

var errAllFailed = errors.New("every source failed, so there is nothing to mix")

func isNamedPipe(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0 && !strings.HasPrefix(path, "/dev/fd/")
}

// check waits until the feed of s is open, and holds it to the mix's format, which the first sets.
func (m *mixer) check(s *lane) error {
	if _, err := receive(m.ctx, s.feed.opened); err != nil {
		return err
	}
	s.checked = true
	if s.feed.openErr != nil {
		return s.feed.openErr
	}
	if m.format == nil {
		m.format = &s.feed.format
	}
	if err := m.format.agrees(s.feed.format); err != nil {
		return mismatch{err}
	}
	return nil
}

// startWorkers loads the tokenizer if it is needed, and settles the unit.
func (m *mixer) startWorkers() (err error) {
	var scheme *tokenize.Scheme
	switch {
	case m.format.stream:
		m.tokenizer = m.format.header.Tokenizer
		return nil
	case m.unit != Tokens:
	case !m.opt.weighs():
		m.unit = Bytes
	case m.opt.Scheme == nil:
		return errors.New("mixing records by tokens needs a tokenizer")
	default:
		if scheme, err = m.opt.Scheme(); err != nil {
			return err
		}
		m.tokenizer = scheme.Header().Tokenizer
	}
	for range m.opt.Jobs {
		m.idle <- &recordWorker{opt: &m.opt, scanner: jsonl.Scanner{Field: m.opt.Field}, scheme: scheme}
	}
	return nil
}

// watch warns if a wait for s lasts long, until stop is called. One program that
// fills two of our pipes blocks on the one that is ahead, and nothing else would say so.
func (m *mixer) watch(s *lane) (stop func() bool) {
	if !s.isPipe || m.pipes < 2 {
		return func() bool { return false }
	}
	return time.AfterFunc(stallPatience, func() {
		m.stalled.Do(func() {
			m.opt.Warn(fmt.Sprintf("%s has sent nothing for %v; if its writer also fills another source, "+
				"it may be blocked on that one: give each source a writer of its own", s.Name, stallPatience))
		})
	}).Stop
}

func receive[T any](ctx context.Context, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
	case <-ctx.Done():
	}
	return value, context.Cause(ctx)
}
