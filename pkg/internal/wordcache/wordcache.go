// Package wordcache turns pieces of text into ids, and asks a Model only about
// those that no worker has met. It knows nothing of how a model works.
//
// Each worker has a Queue, with a small table of hot words that stays in its
// core's cache. Behind those stands one table for all workers.
package wordcache

import (
	"runtime"
	"sync/atomic"

	"tokpipe/pkg/internal/simd"
)

// Piece is text[Start:End], and the caller's number for it.
type Piece struct{ Index, Start, End uint32 }

// Model gives pieces their ids, at most a few dozen for each byte. A Queue has one to itself.
type Model interface {
	// Encode calls done with the ids of each piece, in any order. They are valid during the call.
	// A piece of more than LongestPiece bytes comes alone, and may be answered in several calls, in order.
	Encode(text []byte, pieces []Piece, done func(Piece, []uint32))
	// Divide cuts a very long word into parts whose ids, in turn, are its own. Bit
	// i%64 of cuts[i/64] is set if a part starts at byte i. It may find none.
	Divide(word []byte) (cuts []uint64)
}

// Splitter finds the first pieces of a text. It appends base plus the end of each, and returns the last end.
// Only the last may be longer than simd.Span.
type Splitter interface {
	Append(ends []uint32, text []byte, base uint32) (_ []uint32, done int)
}

// Cache is what the workers of one model share. It is safe for concurrent use.
type Cache struct {
	packing simd.Packing
	// current has an allocation of its own, so that the cleanup can have it and not the Cache.
	current *atomic.Pointer[table]
	// later is the size of each table but the first. It has to hold the words that a Queue learns at once.
	later int
	// density is the most ids for each byte that any piece has had, rounded up.
	density atomic.Int64
}

// The first table is small, so that a short text costs little. The later ones take 72 MiB.
// A larger one would miss less, but each read of it would take longer.
const (
	firstRecords = 1 << 15
	laterRecords = 1 << simd.RecordBits
)

// New returns an empty Cache. No id, of the model or given to AddID, is above maxID.
func New(maxID uint32) *Cache {
	c := &Cache{packing: 2, current: new(atomic.Pointer[table]), later: laterRecords}
	if maxID > 0xffff {
		c.packing = 3
	}
	c.density.Store(1)
	c.current.Store(newTable(firstRecords))
	runtime.AddCleanup(c, func(current *atomic.Pointer[table]) { current.Load().leave() }, c.current)
	return c
}

// enter returns the current table, whose memory stays until the caller leaves it.
func (c *Cache) enter() *table {
	defer runtime.KeepAlive(c)
	for {
		if t := c.current.Load(); t.enter() {
			return t
		}
	}
}

// replace puts an empty table in the place of a full one, unless another worker has.
// Those who are in the old one stay until they have a word to add.
func (c *Cache) replace(full *table) {
	defer runtime.KeepAlive(c)
	if c.current.Load() != full {
		return
	}
	empty := newTable(c.later)
	if c.current.CompareAndSwap(full, empty) {
		full.leave()
	} else {
		empty.leave()
	}
}
