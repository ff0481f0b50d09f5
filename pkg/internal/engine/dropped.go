package engine

import (
	"slices"
	"unsafe"

	"tokpipe/pkg/internal/simd"
	"tokpipe/pkg/internal/wordcache"
)

// The cache keeps only ids, and a model sees each word once. So a model that drops characters adds a
// made-up id for each, which is counted and taken out again on the way to the sink.

// A dropper is a model that can say what it drops.
type dropper interface {
	// newDropCounter returns, for one goroutine, a function that counts the characters left out of a piece.
	newDropCounter() func(piece []byte) int
}

// Dropped is the number of characters that the model has left out of all that has reached a sink.
func (p *Pipeline) Dropped() int64 { return p.dropped.Load() }

// dropID is the made-up id.
func (p *Pipeline) dropID() uint32 { return uint32(p.Vocab.Len()) }

// newDropCounter returns nil if there is nothing to count.
func (p *Pipeline) newDropCounter() func(piece []byte) int {
	if m, ok := p.model.(dropper); ok && p.Drops {
		return m.newDropCounter()
	}
	return nil
}

// markDrops is a worker that adds the made-up ids.
type markDrops struct {
	wordcache.Model
	count  func(piece []byte) int
	dropID uint32
}

func (m markDrops) Encode(text []byte, pieces []wordcache.Piece, done func(wordcache.Piece, []uint32)) {
	m.Model.Encode(text, pieces, func(p wordcache.Piece, ids []uint32) {
		if n := m.count(text[p.Start:p.End]); n > 0 {
			ids = slices.Concat(ids, slices.Repeat([]uint32{m.dropID}, n))
		}
		done(p, ids)
	})
}

// countDrops returns a sink that takes the made-up ids out.
func (p *Pipeline) countDrops(next wordcache.Sink) wordcache.Sink {
	const idSize = 4
	dropID := p.dropID()
	return func(ids []uint32, endsDocument bool) {
		asBytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(ids))), len(ids)*idSize)
		if simd.Largest(asBytes, idSize) == dropID {
			before := len(ids)
			ids = slices.DeleteFunc(ids, func(id uint32) bool { return id == dropID })
			p.dropped.Add(int64(before - len(ids)))
		}
		next(ids, endsDocument)
	}
}
