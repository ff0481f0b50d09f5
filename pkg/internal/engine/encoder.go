package engine

import (
	"slices"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
)

// Encoder encodes documents in batches. Use one for each goroutine.
type Encoder struct {
	plan       *plan
	queue      *bpe.Queue
	normalizer *Normalizer
	stages     pieceSink
}

// NewEncoder returns an Encoder with an empty cache.
func (p *Pipeline) NewEncoder() *Encoder {
	e := &Encoder{plan: p.plan, queue: p.model.NewQueue(uint32(p.Vocab.Len() - 1)), normalizer: p.plan.newNormalizer()}
	var splitter bpe.Splitter
	if p.plan.splitter != nil {
		splitter = p.plan.splitter.NewSplitter()
	}
	e.stages = func(piece []byte, _ bool) { e.queue.Add(piece, splitter) }
	for _, s := range slices.Backward(p.plan.stages) {
		e.stages = s.connect(e.stages)
	}
	return e
}

// Add adds a document of valid UTF-8. It does not keep text.
func (e *Encoder) Add(text []byte, specials added.Specials) {
	var cursor added.Cursor
	for first := true; ; first = false {
		plain, token := e.plan.raw.Next(&cursor, text, &specials)
		if plain = e.normalizer.Apply(plain); len(plain) > 0 {
			e.addNormalized(plain, first, &specials)
		}
		if token == nil {
			e.queue.EndDocument()
			return
		}
		e.queue.AddID(token.ID)
	}
}

func (e *Encoder) addNormalized(text []byte, first bool, specials *added.Specials) {
	var cursor added.Cursor
	for ; ; first = false {
		plain, token := e.plan.normalized.Next(&cursor, text, specials)
		if len(plain) > 0 {
			e.stages(plain, first)
		}
		if token == nil {
			return
		}
		e.queue.AddID(token.ID)
	}
}

// Flush returns the ids of the documents since the last Flush, and where each
// ends. Both are valid until the Encoder is used again.
func (e *Encoder) Flush() (ids []uint32, ends []int) { return e.queue.Flush() }
