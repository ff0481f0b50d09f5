package mix

import (
	"context"
	"errors"
	"io"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/mix/internal/shuffle"
	"tokpipe/pkg/tokstream"
)

// ErrTerminal means that the mix is a token stream and its output a terminal.
var ErrTerminal = errors.New("the output is binary: pipe it on, or name a file with -o")

// sink takes the chosen documents through the shuffle, if any, to the output.
type sink struct {
	records  *jsonl.Writer
	stream   *tokstream.Writer
	shuffler shuffle.Shuffler
	added    int64
	joined   []byte
}

func newSink(w io.Writer, f format, opt *Options) (s *sink, err error) {
	s = new(sink)
	switch {
	case !f.stream:
		s.records = jsonl.NewWriter(w)
	case store.IsTerminal(w):
		err = ErrTerminal
	default:
		s.stream, err = tokstream.NewWriter(w, f.header)
	}
	// Each part has an order of its own.
	random := shuffle.NewRandom(opt.Seed, uint64(opt.Read.Part.Index))
	switch {
	case err != nil:
	case opt.Shuffle:
		s.shuffler, err = shuffle.NewFull(random, opt.Memory)
	case opt.ShuffleBuffer > 0:
		s.shuffler = shuffle.NewWindow(random, opt.ShuffleBuffer, s.write)
	}
	return s, err
}

func (s *sink) add(d *docs.Doc, f *facts) error {
	s.added++
	switch {
	case s.shuffler == nil && s.records != nil:
		return s.records.WriteLines(d.Record, *f.tail)
	case s.shuffler == nil:
		return s.write(d)
	case s.records != nil:
		s.joined = append(append(s.joined[:0], d.Record...), (*f.tail)...)
		d.Record = s.joined
	}
	return s.shuffler.Add(d, f.empty)
}

func (s *sink) write(d *docs.Doc) error {
	if s.records != nil {
		return s.records.WriteLines(d.Record)
	}
	return s.stream.Write(d.Doc)
}

// flush passes on what is buffered, but for the bytes that would make it look finished.
func (s *sink) flush() error {
	if s.records != nil {
		return s.records.Flush()
	}
	return nil
}

// finish writes what the shuffle still holds, and ends the output well.
func (s *sink) finish(ctx context.Context, report func(left, all int64)) error {
	if s.shuffler != nil {
		left := s.shuffler.Len()
		err := s.shuffler.Drain(ctx, func(d *docs.Doc) error {
			left--
			if left%256 == 0 {
				report(left, s.added)
			}
			return s.write(d)
		})
		if err != nil {
			return err
		}
	}
	if s.records != nil {
		return s.records.Close()
	}
	return s.stream.Close()
}

func (s *sink) release() {
	if s.shuffler != nil {
		s.shuffler.Release()
	}
}
