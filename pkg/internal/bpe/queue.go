package bpe

import (
	"runtime"
	"slices"

	"github.com/zeebo/xxh3"

	"tokpipe/pkg/internal/simd"
)

// Splitter finds the first pieces of a text. It appends base plus the end of each, and returns the last end.
type Splitter interface {
	Append(ends []uint32, text []byte, base uint32) (_ []uint32, done int)
}

const (
	// batchPieces is enough to give the merger many misses at once, and few
	// enough that a batch stays in the second-level cache.
	batchPieces = 6 << 10
	batchBytes  = 1 << 20
	// literal starts a made-up piece that spells an id. UTF-8 has no such byte.
	literal = 0xfe
)

// Queue encodes documents. It gathers pieces across texts and documents, and
// takes each batch through the cache, the merger and out, one loop at a time.
// Use one for each goroutine.
type Queue struct {
	cutter Splitter
	cache  cache
	merger *merger

	// The batch. Piece i is text[bounds[i]:bounds[i+1]].
	text    []byte
	bounds  []uint32
	breaks  []int // the pieces before which a document ends
	values  []simd.Value
	missed  []uint32
	long    []piece
	hashes  []uint64
	unknown []piece

	ids  []uint32
	ends []int
}

// NewQueue returns a Queue with an empty cache. No id, of the model or given to AddID, is above maxID.
func (m *Model) NewQueue(maxID uint32) *Queue {
	packing := simd.Packing(2)
	if maxID > 0xffff {
		packing = 3
	}
	q := &Queue{cutter: pairCutter{m.cuts}, cache: newCache(packing), bounds: []uint32{0}}
	q.merger = newMerger(m, q.learn)
	return q
}

// Add adds valid UTF-8 to the current document. With a nil Splitter it is one piece.
func (q *Queue) Add(text []byte, s Splitter) {
	if s == nil {
		s = q.cutter
		if len(text) > 0 && len(text) <= simd.KeyBytes { // it fits the cache uncut
			q.bounds = append(q.bounds, uint32(len(q.text)+len(text)))
			q.take(text)
			return
		}
	}
	for done := 0; len(text) > 0; text = text[done:] {
		q.bounds, done = s.Append(q.bounds, text, uint32(len(q.text)))
		q.take(text[:done])
	}
}

// AddID adds one id to the current document.
func (q *Queue) AddID(id uint32) {
	spelled := [...]byte{literal, byte(id & 0x7f), byte(id >> 7 & 0x7f), byte(id >> 14)}
	q.bounds = append(q.bounds, uint32(len(q.text)+len(spelled)))
	q.take(spelled[:])
}

// EndDocument ends the current document.
func (q *Queue) EndDocument() { q.breaks = append(q.breaks, len(q.bounds)-1) }

// Flush returns the ids of the documents since the last Flush, and where each
// ends. Both are valid until the Queue is used again.
func (q *Queue) Flush() (ids []uint32, ends []int) {
	q.encodeBatch()
	ids, ends = q.ids, q.ends
	q.ids, q.ends = ids[:0], ends[:0]
	return ids, ends
}

func (q *Queue) take(text []byte) {
	q.text = append(q.text, text...)
	if len(q.bounds) >= batchPieces || len(q.text) >= batchBytes {
		q.encodeBatch()
	}
}

func (q *Queue) encodeBatch() {
	n := len(q.bounds) - 1
	q.cache.makeRoom(n)
	q.text = slices.Grow(q.text, simd.KeyBytes)
	q.values = slices.Grow(q.values[:0], n)[:n]
	q.missed = slices.Grow(q.missed[:0], n)
	for i := 0; i < n; i += simd.LookupBatch {
		bounds := q.bounds[i : min(i+simd.LookupBatch, n)+1]
		q.missed = simd.Lookup(q.values[i:], q.missed, uint32(i), q.cache.buckets, q.text, bounds)
	}
	q.resolve()

	// No piece has more ids than bytes.
	q.ids = slices.Grow(q.ids, len(q.text)+simd.EmitSlack)
	done := 0
	for _, end := range q.breaks {
		q.ids = simd.Emit(q.ids, q.values[done:end], q.cache.arena, q.cache.packing)
		q.ends, done = append(q.ends, len(q.ids)), end
	}
	q.ids = simd.Emit(q.ids, q.values[done:], q.cache.arena, q.cache.packing)
	q.text, q.bounds, q.breaks = q.text[:0], q.bounds[:1], q.breaks[:0]
}

// resolve finds the values that Lookup did not.
func (q *Queue) resolve() {
	q.long, q.hashes, q.unknown = q.long[:0], q.hashes[:0], q.unknown[:0]
	for _, i := range q.missed {
		p := piece{i, q.bounds[i], q.bounds[i+1]}
		switch word := q.text[p.start:p.end]; {
		case len(word) > simd.KeyBytes:
			q.long, q.hashes = append(q.long, p), append(q.hashes, xxh3.Hash(word))
		case word[0] == literal:
			q.learn(p, []uint32{uint32(word[1]) | uint32(word[2])<<7 | uint32(word[3])<<14})
		default:
			q.unknown = append(q.unknown, p)
		}
	}
	q.warmLong()
	for i, p := range q.long {
		q.values[p.index], _ = q.cache.findLong(q.text[p.start:p.end], q.hashes[i])
		if q.values[p.index].Hi == 0 {
			q.unknown = append(q.unknown, p)
		}
	}
	q.merger.merge(q.text, q.unknown)
}

// warmLong reads what findLong will, in a loop whose reads do not wait for each other.
func (q *Queue) warmLong() {
	var sum uint32
	arena := q.cache.arena[:cap(q.cache.arena)]
	for _, hash := range q.hashes {
		sum += arena[uint32(q.cache.firstSlot(hash))]
	}
	runtime.KeepAlive(sum)
}

func (q *Queue) learn(p piece, ids []uint32) {
	if word := q.text[p.start:p.end]; len(word) > simd.KeyBytes {
		q.values[p.index] = q.cache.storeLong(word, xxh3.Hash(word), ids)
		return
	}
	q.values[p.index] = q.cache.value(ids)
	q.cache.storeShort(simd.MakeKey(q.text, p.start, p.end), q.values[p.index])
}
