package mix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
)

// pipePatience is how long a sequential mix waits at the start for a later
// named pipe. Its writer may be the one that is still filling an earlier pipe.
const pipePatience = time.Second

// stallPatience is how long a pipe may be silent before the user hears of it.
var stallPatience = 30 * time.Second

// readAheadDepth is how many parcels each source may hold: enough for one source
// to keep all the workers busy, and fewer if there are very many sources.
func readAheadDepth(jobs, sources int) int { return max(2, min(2*jobs+2, 64*jobs/sources)) }

// newMixer starts nothing. Its release must be called.
func newMixer(ctx context.Context, opt Options) (*mixer, error) {
	if err := opt.Validate(); err != nil {
		return nil, err
	}
	opt.By, opt.Jobs = cmp.Or(opt.By, Tokens), max(opt.Jobs, 1)
	opt.Memory, opt.ChunkSize = cmp.Or(opt.Memory, defaultMemory), cmp.Or(opt.ChunkSize, defaultChunkSize)
	if opt.Warn == nil {
		opt.Warn = func(string) {}
	}
	depends, err := hashDepends(opt.Depends)
	if err != nil {
		return nil, err
	}
	opt.Read.Jobs = opt.Jobs
	emptyFiles := opt.dropEmptyFiles(ctx)
	m := &mixer{opt: opt, total: opt.target(), unit: opt.By, depends: depends, encodes: opt.encodes()}
	m.emptyFiles.Store(emptyFiles)
	m.near.Repeats = opt.OnDry == Repeat
	m.ctx, m.stop = context.WithCancel(ctx)
	m.encoding = sync.OnceValues(m.loadEncoding)
	// A chunk keeps about two cores busy: one in its command, and one encoding.
	m.idle, m.slots = make(chan *recordWorker, opt.Jobs), make(chan struct{}, opt.Jobs/2+1)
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
			keepsSource: slices.Contains(opt.KeepSource, name),
			free:        newParcels(depth),
		}
		s.isPipe = readsOnce(s.Path) || namesPipe(s.Command)
		if s.isPipe {
			m.pipes++
		}
		if budget, ok := opt.Budgets[name]; ok {
			s.limit = opt.limit(budget)
			s.Budget = new(s.limit)
		}
		m.sources = append(m.sources, s)
	}
	return m, nil
}

// dropEmptyFiles takes out the sources that are empty files, which a shell's glob may
// well list, and counts them. One that has a name, or that a flag names, was asked for, and still fails.
func (o *Options) dropEmptyFiles(ctx context.Context) int64 {
	sourceNames := names(o.Sources)
	inFlags := slices.Concat(o.Optional, o.KeepSource, o.Whole, slices.Collect(maps.Keys(o.Budgets)))
	isPlain := func(i int) bool {
		return o.Sources[i].Name == "" && o.Sources[i].Command == "" && !slices.Contains(inFlags, sourceNames[i])
	}
	var paths []string
	for i, s := range o.Sources {
		if isPlain(i) {
			paths = append(paths, s.Path)
		}
	}
	kept, count := store.WithoutEmpty(ctx, paths)
	var sources []Source
	for i, s := range o.Sources {
		if !isPlain(i) {
			sources = append(sources, s)
		} else if len(kept) > 0 && kept[0] == s.Path {
			sources = append(sources, s)
			kept = kept[1:]
		}
	}
	o.Sources = sources
	return count
}

// release stops the feeds and their commands, and waits for that.
func (m *mixer) release() {
	m.stop()
	m.feeds.Wait()
	m.forget()
	if s := m.loaded.Load(); s != nil {
		s.WarnOfDropped()
	}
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
	if !slices.ContainsFunc(started, func(s *lane) bool { return !s.Failed }) {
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
	if m.encodes {
		return nil // Its feed has seen to it.
	}
	return m.checkFormat(&s.feed.format)
}

// checkFormat is for a mix that does not encode, whose sources must all be of one kind.
func (m *mixer) checkFormat(f *format) error {
	if m.opt.To == "jsonl" && f.stream {
		return fatalError{fmt.Errorf("%s is a token stream, and --to jsonl takes only records; put tokenize --decode after the mix", f.holder)}
	}
	if m.format == nil {
		m.format = f
	}
	if err := m.format.agrees(*f); err != nil {
		return fatalError{err}
	}
	return nil
}

// startWorkers loads the tokenizer if it is needed, and settles the unit. Unless
// the mix encodes, it needs to know the format.
func (m *mixer) startWorkers() (err error) {
	if m.encodes {
		e, err := m.encoding()
		if err != nil {
			return err
		}
		m.format = &format{stream: true, header: e.header}
	}
	if len(m.opt.Exclude) > 0 {
		if m.excluded, err = m.findExclusion(); err != nil {
			return fmt.Errorf("--exclude: %w", err)
		}
	}
	if !m.format.stream {
		if m.unit == Tokens && !m.opt.weighs() && !m.opt.UseScheme {
			m.unit = Bytes
		}
		m.countsTokens = m.unit == Tokens || m.opt.UseScheme || m.excluded != nil && m.excluded.byIDs
	}
	m.tokenizer = m.format.header.Tokenizer
	var composes bool
	if m.countsTokens || m.encodes {
		e, err := m.encoding()
		if err != nil {
			return err
		}
		m.tokenizer = e.header.Tokenizer
		m.template = e.Template()
		composes = e.Composes()
	}
	// Wherever there are ids, bands come from their text, so that a tokenizer that loses some of it makes no difference.
	signsIDs := m.opt.NearDedup && (m.format.stream || m.countsTokens)
	if m.excluded != nil && (signsIDs || composes) {
		m.excluded.byIDs = true
	}
	if signsIDs || m.opt.Rejects != nil && m.opt.compares() && m.format.stream {
		if m.decodesWith, err = m.loadDecoder(); err != nil {
			return err
		}
	}
	m.hireWorkers()
	return nil
}

func (m *mixer) hireWorkers() {
	for range m.opt.Jobs {
		m.idle <- &recordWorker{m: m, scanner: jsonl.Scanner{Field: m.opt.Field}}
	}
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
