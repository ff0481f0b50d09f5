package mix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"tokpipe/internal/chunk"
	"tokpipe/internal/jsonx"
	"tokpipe/internal/store"
	"tokpipe/pkg/mix/internal/cache"
)

// These are the ways in which a command turns out to have chunks that are not the source.
var (
	errStopped  = errors.New(whyStopped)
	errUnsteady = errors.New("its tools get other arguments or files from one run to the next")
)

func isUnchunkable(err error) bool { return errors.Is(err, errStopped) || errors.Is(err, errUnsteady) }

// runPiece visits the documents of one piece of s, or under chunk.Sample those of a sample, and returns their facts.
func (m *mixer) runPiece(ctx context.Context, s *lane, mode chunk.Mode, piece chunk.Piece, visit func(*parcel) error) (facts cache.Facts, err error) {
	tally := func(c *parcel) error {
		facts.Add(c.totals())
		facts.Records += int64(len(c.Docs))
		return visit(c)
	}
	if s.Command == "" {
		in := &spanSupply{opt: m.opt.Read}
		err = m.drain(ctx, func(ctx context.Context) (supply, format, error) {
			in.ctx = ctx
			return in, format{}, jsonx.Unmarshal([]byte(piece.Spec), &in.spans)
		}, tally)
		facts.Covered = in.covered
		return facts, err
	}
	channel, err := chunk.Open(chunk.Request{Mode: mode, Piece: piece})
	if err != nil {
		return facts, fatalError{err}
	}
	defer channel.Close()
	silent, env := false, []string{channel.Env()}
	if os.Getenv("GOMAXPROCS") == "" { // Several chunks are built at once, and the encoding is ours.
		env = append(env, "GOMAXPROCS="+strconv.Itoa(min(m.opt.Jobs, 4)))
	}
	err = m.drain(ctx, m.commanded(s.Name, s.Command, &silent, env...), tally)
	if _, isLast := errors.AsType[lastLineError](err); isLast {
		facts.Doubt = err.Error()
		facts.Records++
	} else if err != nil {
		return facts, err
	}
	notes, err := channel.Notes()
	if err != nil {
		return facts, fatalError{err}
	}
	if silent {
		facts.Doubt = store.EmptyError(s.Name).Error()
	}
	for _, n := range notes {
		if !n.Done {
			return facts, errStopped
		}
		facts.Covered += n.Covered
		if n.Doubt != "" && facts.Records == 0 {
			facts.Doubt = s.Name + ": " + n.Doubt
		}
	}
	if surveyFrom(notes).tools != s.survey.tools {
		return facts, errUnsteady
	}
	return facts, nil
}

// builtChunk is a chunk on its way to the mix. One that failed has the documents before its error.
type builtChunk struct {
	file  *os.File // nil if it has none
	facts cache.Facts
	err   error
}

func (b builtChunk) close() {
	if b.file != nil {
		_ = b.file.Close()
	}
}

// obtain returns a chunk of s from the cache, and builds it first if need be.
// Building waits for one of the slots that -j allows, unless urgent is closed.
func (m *mixer) obtain(ctx context.Context, s *lane, index int, urgent <-chan struct{}) (b builtChunk) {
	folder, key := s.survey.folder, s.survey.key(index)
	if b.file, b.facts, b.err = folder.Open(key); b.err == nil {
		m.reused.Add(1)
		return b
	}
	select {
	case m.slots <- struct{}{}:
		defer func() { <-m.slots }()
	case <-urgent:
	case <-ctx.Done():
		return builtChunk{err: context.Cause(ctx)}
	}
	unlock, err := folder.Lock(ctx, key, true)
	if err != nil {
		return builtChunk{err: fatalError{err}}
	}
	defer unlock()
	if b.file, b.facts, b.err = folder.Open(key); b.err == nil { // Another process was building it.
		m.reused.Add(1)
		return b
	}
	m.warnIfDamaged(b.err)
	return m.build(ctx, s, index)
}

func (m *mixer) warnIfDamaged(err error) {
	if errors.Is(err, cache.ErrDamaged) {
		m.opt.Warn(err.Error() + ", and is built again")
	}
}

func (m *mixer) build(ctx context.Context, s *lane, index int) (b builtChunk) {
	v := s.survey
	w, err := m.newChunk(v, v.key(index))
	if err != nil {
		return builtChunk{err: err}
	}
	b.facts, b.err = m.runPiece(ctx, s, chunk.One, v.pieces[index], w.add)
	if errors.Is(b.err, errStopped) {
		_ = chunk.Keep(v.stoppedPath(), true) // Without it, the next run only finds out again.
	}
	if isUnchunkable(b.err) || ctx.Err() != nil {
		w.Discard()
		return builtChunk{err: cmp.Or(context.Cause(ctx), b.err)}
	}
	keep := &b.facts
	if b.err != nil || !m.isAsSurveyed(s) {
		keep = nil
	}
	if b.file, err = w.Finish(keep); err != nil {
		return builtChunk{err: fatalError{err}}
	}
	if keep != nil {
		m.built.Add(1)
	}
	if _, fatal := errors.AsType[fatalError](b.err); b.err != nil && !fatal && s.Command != "" {
		b.err = chunkError{b.err, index + 1, len(v.pieces)}
	}
	return b
}

// chunkError says where a command failed, since its line numbers count from the start of the chunk.
type chunkError struct {
	cause         error
	number, count int
}

func (e chunkError) Error() string {
	return fmt.Sprintf("%v, in chunk %d of %d", e.cause, e.number, e.count)
}
func (e chunkError) Unwrap() error { return e.cause }

type chunkWriter struct {
	*cache.Writer
	folder cache.Folder
}

func (m *mixer) newChunk(v *survey, key string) (chunkWriter, error) {
	e, _ := m.encoding() // The survey has loaded it.
	w, err := v.folder.Create(key, e.header)
	if err != nil {
		return chunkWriter{}, fatalError{err}
	}
	return chunkWriter{w, v.folder}, nil
}

func (w chunkWriter) add(c *parcel) error {
	for i := range c.Docs {
		if err := w.Write(c.Docs[i].Doc); err != nil {
			return fatalError{store.WriteError(string(w.folder), err)}
		}
	}
	return nil
}
