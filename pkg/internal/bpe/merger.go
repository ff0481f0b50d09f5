package bpe

import (
	"math/bits"
	"slices"

	"tokpipe/pkg/internal/simd"
)

const (
	maxRow   = 256 // a longer piece goes to the heap
	rowKinds = 5   // 16, 32, ... maxRow

	placeMask = simd.PoolSize - 1
	// outside is the neighbour of a word's first and last symbols. Nothing merges with it.
	outside = simd.PoolSize
	noMerge = ^uint32(0)
)

// piece is text[start:end], and the caller's number for it.
type piece struct{ index, start, end uint32 }

// merger is the miss path. One word's merges each wait for a table read, so it
// takes many words in step: every round makes the best merge of each word, and
// then looks up all the new pairs in a loop with no branches.
type merger struct {
	model *Model
	done  func(p piece, ids []uint32)

	// Each word has a row of places in these. They are twice the pool's size so
	// that a mask takes the place of a bounds check.
	candidates [2 * simd.PoolSize]uint32 // the rank of merging with the next symbol, and the place
	symbols    [2 * simd.PoolSize]uint32
	next, prev [2 * simd.PoolSize]uint16

	keys, slots [simd.PoolSize]uint64 // of the pairs being looked up

	byWidth [rowKinds][]piece
	rows    []loaded
	used    int // places
	active  [rowKinds][]uint32
	stale   []uint16 // places whose candidates need a lookup
	ids     []uint32
	heap    heapMerger
}

type loaded struct {
	piece
	place uint16
}

func newMerger(m *Model, done func(piece, []uint32)) *merger {
	g := &merger{model: m, done: done, stale: make([]uint16, 0, simd.PoolSize)}
	g.symbols[outside] = NoID
	return g
}

// merge calls done with the ids of each piece, in any order.
func (g *merger) merge(text []byte, pieces []piece) {
	for _, p := range pieces {
		word := text[p.start:p.end]
		if id, ok := g.model.unreachable.find(word); ok {
			g.ids = append(g.ids[:0], id)
			g.done(p, g.ids)
		} else if len(word) > maxRow {
			g.done(p, g.heap.merge(g.model, word))
		} else {
			kind := bits.Len(uint(len(word)-1) / simd.MinRow)
			g.byWidth[kind] = append(g.byWidth[kind], p)
		}
	}
	// The widest go first, so that each row starts at a multiple of its width.
	for kind := rowKinds - 1; kind >= 0; kind-- {
		width := simd.MinRow << kind
		for waiting := g.byWidth[kind]; len(waiting) > 0; {
			n := min(len(waiting), (simd.PoolSize-g.used)/width)
			g.load(text, waiting[:n], kind)
			if waiting = waiting[n:]; g.used == simd.PoolSize {
				g.run()
			}
		}
		g.byWidth[kind] = g.byWidth[kind][:0]
	}
	g.run()
}

// chain is next and prev before any merge, from place 0 and place 1.
var chain = func() (c [simd.PoolSize + 2]uint16) {
	for i := range c {
		c[i] = uint16(i - 1)
	}
	return c
}()

var noMerges = slices.Repeat([]uint32{noMerge}, simd.PoolSize)

// load gives each piece a row of the pool.
func (g *merger) load(text []byte, pieces []piece, kind int) {
	m, width, from := g.model, simd.MinRow<<kind, g.used
	g.used += len(pieces) * width
	copy(g.prev[from:g.used], chain[from:])
	copy(g.next[from:g.used], chain[from+2:])
	copy(g.candidates[from:g.used], noMerges)
	for i, p := range pieces {
		row, word := from+i*width, text[p.start:p.end]
		n := len(word)
		if m.byteRanks != nil {
			g.loadBytes(row, word)
		} else {
			if n = len(m.appendSymbols(g.symbols[row:row], word)); n == 0 {
				g.symbols[row], n = NoID, 1
			}
			g.stale = append(g.stale, chain[row+1:row+n]...)
		}
		g.prev[row], g.next[row+n-1] = outside, outside
		g.active[kind], g.rows = append(g.active[kind], uint32(row)), append(g.rows, loaded{p, uint16(row)})
	}
}

func (g *merger) loadBytes(row int, word []byte) {
	ids, ranks := (*[256]uint32)(g.model.symbolIDs), (*[1 << 16]uint32)(g.model.byteRanks)
	pair := uint16(word[0]) << 8
	g.symbols[row&placeMask] = ids[word[0]]
	for _, b := range word[1:] {
		pair = pair>>8 | uint16(b)<<8
		g.candidates[row&placeMask] = ranks[pair]<<simd.PlaceBits | uint32(row)
		row++
		g.symbols[row&placeMask] = ids[b]
	}
}

// run merges the words of the pool to their end, and empties it.
func (g *merger) run() {
	for more := g.used > 0; more; more = len(g.stale) > 0 {
		g.refresh(g.stale)
		g.stale = g.stale[:0]
		for kind, active := range g.active {
			if len(active) > 0 {
				g.active[kind] = simd.Minima(active, (*[simd.PoolSize]uint32)(g.candidates[:]), simd.MinRow<<kind)
				g.join(g.active[kind])
			}
		}
	}
	g.unload()
}

// join makes the merge of each of the candidates.
func (g *merger) join(candidates []uint32) {
	const mask = 2*simd.PoolSize - 1
	m, stale := g.model, g.stale[len(g.stale):][:2*len(candidates)]
	for i, best := range candidates {
		at := uint16(best & placeMask)
		gone := g.next[at] & mask
		after := g.next[gone] & mask
		g.symbols[at], g.candidates[gone] = m.result(best>>simd.PlaceBits), noMerge
		g.next[at], g.prev[after] = after, at
		stale[2*i], stale[2*i+1] = at, g.prev[at]
	}
	g.stale = g.stale[:len(g.stale)+len(stale)]
}

func (g *merger) refresh(places []uint16) {
	const mask = 2*simd.PoolSize - 1
	keys := g.keys[:len(places)]
	for i, at := range places {
		keys[i] = pairKey(g.symbols[at&mask], g.symbols[g.next[at&mask]&mask])
	}
	for i, slot := range g.model.pairs.slotsOf(g.slots[:], keys) {
		at := places[i] & mask
		g.candidates[at] = rankIn(slot, keys[i])<<simd.PlaceBits | uint32(at)
	}
}

func (g *merger) unload() {
	for _, row := range g.rows {
		ids := g.ids[:0]
		for at := row.place; at < outside && g.symbols[at] != NoID; at = g.next[at] {
			ids = append(ids, g.symbols[at])
		}
		g.ids = ids
		g.done(row.piece, ids)
	}
	g.rows, g.used = g.rows[:0], 0
}
