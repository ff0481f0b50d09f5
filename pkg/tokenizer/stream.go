package tokenizer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/unchecked"
	"tokpipe/pkg/internal/wordcache"
)

func init() {
	unchecked.NewStream = func(t any, sink wordcache.Sink) unchecked.Stream { return t.(*Tokenizer).newStream(sink) }
}

// stream is the unchecked.Stream of either engine.
type stream struct {
	t      *Tokenizer
	native *engine.Encoder
	write  wordcache.Sink
}

func (t *Tokenizer) newStream(write wordcache.Sink) *stream {
	s := &stream{t: t, write: write}
	if t.native != nil {
		s.native = t.native.NewEncoder(write)
	}
	return s
}

func (s *stream) Add(text []byte, specials added.Specials) error {
	if s.native == nil {
		return s.addHF(text, specials)
	}
	s.native.Add(text, specials)
	return nil
}

func (s *stream) AddTraced(text []byte, specials added.Specials, trace *engine.Trace) error {
	if s.native == nil {
		return errors.New("the hf engine does not say where its tokens lie, so it cannot make loss masks; " +
			"use the native engine, or drop the masks of records that are not conversations with --loss all")
	}
	s.native.AddTraced(text, specials, trace)
	return nil
}

func (s *stream) Widths() []uint32 { return s.t.native.Widths() }

func (s *stream) CountSpecials(text []byte) (count int, first string) {
	if s.native == nil {
		return 0, ""
	}
	return s.t.native.CountSpecials(text)
}

// addHF works with a library that takes all special tokens or none.
func (s *stream) addHF(text []byte, specials added.Specials) error {
	ids, err := s.t.hf.Encode(nil, text, specials.All || len(specials.Tokens) > 0)
	if err != nil {
		return err
	}
	if !specials.All && len(specials.Tokens) > 0 {
		for _, a := range s.t.spec.Added {
			shouldBeText := a.Special && !slices.Contains(specials.Tokens, a.Content)
			if shouldBeText && bytes.Contains(text, []byte(a.Content)) && slices.Contains(ids, a.ID) {
				return fmt.Errorf("the hf engine cannot keep %q as text beside special tokens that are control ids", a.Content)
			}
		}
	}
	s.write(ids, true)
	return nil
}

func (s *stream) Flush() {
	if s.native != nil {
		s.native.Flush()
	}
}
