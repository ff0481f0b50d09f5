package bpe

import (
	"slices"

	"tokpipe/pkg/internal/simd"
)

// giant is the number of symbols from which a piece's memory is let go.
const giant = 1 << 20

// heapMerger merges one piece of any length in n log n steps. A merge may make a
// pair that outranks it, so the ranks that come up do not only rise.
type heapMerger struct {
	symbols, ranks []uint32
	next, prev     []int32
	heap           []uint64 // rank and place; an entry is stale if ranks disagrees
	last           Merge
}

// merge returns the piece's ids, which are valid until the next call.
func (h *heapMerger) merge(m *Model, word []byte) []uint32 {
	n := h.run(m, word)
	ids := h.symbols[:0]
	for at := int32(0); at < n; at = h.next[at] {
		ids = append(ids, h.symbols[at])
	}
	if n > giant {
		*h = heapMerger{} // do not keep a giant's memory for the rest of the run
	}
	return m.toIDs(ids)
}

// run leaves the tokens linked by next, and returns the number of symbols that they began as.
func (h *heapMerger) run(m *Model, word []byte) int32 {
	h.symbols = m.appendSymbols(slices.Grow(h.symbols[:0], len(word)+1), word)
	return h.mergeSymbols(m)
}

// mergeSymbols is run for symbols that are in place.
func (h *heapMerger) mergeSymbols(m *Model) int32 {
	n := int32(len(h.symbols))
	h.symbols = append(h.symbols, NoID)
	h.ranks, h.next, h.prev = resize(h.ranks, n+1), resize(h.next, n+1), resize(h.prev, n+1)
	h.heap = slices.Grow(h.heap[:0], int(n))
	offer := func(at int32) {
		if h.ranks[at] != simd.NoRank {
			h.push(uint64(h.ranks[at])<<32 | uint64(at))
		}
	}
	refresh := func(at int32) {
		h.ranks[at] = m.pairs.rank(h.symbols[at], h.symbols[h.next[at]])
		offer(at)
	}
	// The first ranks have a loop of their own, in which the table's reads overlap.
	for at := range n {
		h.next[at], h.prev[at] = at+1, at-1
		h.ranks[at] = m.pairs.rank(h.symbols[at], h.symbols[at+1])
	}
	for at := range n {
		offer(at)
	}
	for len(h.heap) > 0 {
		best := h.pop()
		rank, at := uint32(best>>32), int32(best)
		if h.ranks[at] != rank {
			continue
		}
		gone := h.next[at]
		h.last = Merge{h.symbols[at], h.symbols[gone], rank, m.result(rank)}
		h.symbols[at], h.ranks[gone] = h.last.Result, simd.NoRank
		h.next[at], h.prev[h.next[gone]] = h.next[gone], at
		refresh(at)
		if h.prev[at] >= 0 {
			refresh(h.prev[at])
		}
	}
	return n
}

func resize[T any](s []T, n int32) []T { return slices.Grow(s[:0], int(n))[:n] }

// push and pop are written out because container/heap would allocate for each entry.
func (h *heapMerger) push(entry uint64) {
	h.heap = append(h.heap, entry)
	h.siftUp(len(h.heap)-1, entry)
}

func (h *heapMerger) siftUp(i int, entry uint64) {
	for ; i > 0 && entry < h.heap[(i-1)/2]; i = (i - 1) / 2 {
		h.heap[i] = h.heap[(i-1)/2]
	}
	h.heap[i] = entry
}

// pop moves the hole down to a leaf first, since the last entry nearly always belongs there.
func (h *heapMerger) pop() uint64 {
	heap := h.heap
	top, last, hole := heap[0], len(heap)-1, 0
	for child := 1; child < last; child = 2*hole + 1 {
		if heap[child+1] < heap[child] {
			child++
		}
		heap[hole], hole = heap[child], child
	}
	h.siftUp(hole, heap[last])
	h.heap = heap[:last]
	return top
}
