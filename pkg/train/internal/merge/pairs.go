package merge

import "math/bits"

// pair is two ids. The smaller pair wins a tie.
type pair uint64

func makePair[S symbol](left, right S) pair { return pair(left)<<32 | pair(right) }

func (p pair) left() uint32  { return uint32(p >> 32) }
func (p pair) right() uint32 { return uint32(p) }

// pairCount is a pair and its count. The zero value is a free slot.
type pairCount struct {
	pair  pair
	count int64
}

func (a pairCount) beats(b pairCount) bool {
	return a.count > b.count || a.count == b.count && a.pair < b.pair
}

type candidate struct {
	pairCount
	places []uint32 // where the pair was when it was new; ascending within a word
}

// pairs holds the pairs that may yet be merged.
type pairs struct {
	// floor is the count below which a pair will never be merged. It is positive.
	floor int64
	// table has the true counts. One that has fallen below floor is not kept up.
	table []pairCount
	used  int
	// heap has counts that may be too high. They are put right when they reach the top.
	heap []candidate
}

const firstSlots = 1 << 10

func newPairs(floor int64) *pairs { return &pairs{floor: floor, table: make([]pairCount, firstSlots)} }

func (ps *pairs) home(p pair) int {
	slot, _ := bits.Mul64(uint64(p)*0x9e3779b97f4a7c15, uint64(len(ps.table)))
	return int(slot)
}

// find returns the slot of p, or else the free one where it would go.
func (ps *pairs) find(p pair) *pairCount {
	for i := ps.home(p); ; i = (i + 1) & (len(ps.table) - 1) {
		if t := &ps.table[i]; t.pair == p || t.count == 0 {
			return t
		}
	}
}

// add records a new pair, whose count is at least floor.
func (ps *pairs) add(p pair, count int64, places []uint32) {
	ps.used++
	if 4*ps.used > len(ps.table) {
		ps.rehash()
	}
	*ps.find(p) = pairCount{p, count}
	ps.heap = append(ps.heap, candidate{pairCount{p, count}, places})
	for i := len(ps.heap) - 1; i > 0 && ps.heap[i].beats(ps.heap[(i-1)/2].pairCount); i = (i - 1) / 2 {
		ps.heap[i], ps.heap[(i-1)/2] = ps.heap[(i-1)/2], ps.heap[i]
	}
}

func (ps *pairs) rehash() {
	old := ps.table
	ps.table, ps.used = make([]pairCount, 2*len(old)), 1
	for _, t := range old {
		if t.count >= ps.floor {
			*ps.find(t.pair) = t
			ps.used++
		}
	}
}

// lower takes by from the count of p, if p is recorded.
func (ps *pairs) lower(p pair, by int64) {
	if t := ps.find(p); t.count > 0 {
		t.count -= by
		if t.count == 0 {
			t.count = -1 // the slot stays taken
		}
	}
}

// takeBest removes the pair to merge next.
func (ps *pairs) takeBest() (best candidate, ok bool) {
	for !ok && len(ps.heap) > 0 {
		top := &ps.heap[0]
		count := ps.find(top.pair).count
		ok = count == top.count
		if ok {
			best = *top
		}
		top.count = count
		if ok || count < ps.floor {
			last := len(ps.heap) - 1
			*top, ps.heap = ps.heap[last], ps.heap[:last]
		}
		ps.sinkTop()
	}
	return best, ok
}

func (ps *pairs) sinkTop() {
	heap := ps.heap
	for i, child := 0, 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].beats(heap[child].pairCount) {
			child++
		}
		if !heap[child].beats(heap[i].pairCount) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}
