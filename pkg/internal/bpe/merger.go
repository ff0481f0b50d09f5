package bpe

import (
	"math/bits"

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

	byWidth [rowKinds][]piece
	active  []uint32
	stale   []uint16 // places whose candidates need a lookup
	ids     []uint32
	heap    heapMerger
}

func newMerger(m *Model, done func(piece, []uint32)) *merger {
	g := &merger{model: m, done: done}
	g.symbols[outside] = NoID
	return g
}

// merge calls done with the ids of each piece, in any order.
func (g *merger) merge(text []byte, pieces []piece) {
	for _, p := range pieces {
		word := text[p.start:p.end]
		if id, ok := g.model.unreachable[string(word)]; ok {
			g.ids = append(g.ids[:0], id)
			g.done(p, g.ids)
		} else if len(word) > maxRow {
			g.done(p, g.heap.merge(g.model, word))
		} else {
			kind := bits.Len(uint(len(word)-1) / simd.MinRow)
			g.byWidth[kind] = append(g.byWidth[kind], p)
		}
	}
	for kind, waiting := range g.byWidth {
		width := simd.MinRow << kind
		for len(waiting) > 0 {
			n := min(len(waiting), simd.PoolSize/width)
			g.load(text, waiting[:n], width)
			g.run(width)
			g.unload(waiting[:n], width)
			waiting = waiting[n:]
		}
		g.byWidth[kind] = g.byWidth[kind][:0]
	}
}

// chain is next and prev before any merge, from place 0 and place 1.
var chain = func() (c [simd.PoolSize + 2]uint16) {
	for i := range c {
		c[i] = uint16(i - 1)
	}
	return c
}()

func (g *merger) load(text []byte, pieces []piece, width int) {
	m, used := g.model, len(pieces)*width
	copy(g.prev[:used], chain[:])
	copy(g.next[:used], chain[2:])
	for i := 0; i < used; i += 8 {
		*(*[8]uint32)(g.candidates[i:]) = [8]uint32{noMerge, noMerge, noMerge, noMerge, noMerge, noMerge, noMerge, noMerge}
	}
	g.active, g.stale = g.active[:0], g.stale[:0]
	for i, p := range pieces {
		row, word := i*width, text[p.start:p.end]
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
		g.active = append(g.active, uint32(row))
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

func (g *merger) run(width int) {
	const mask = 2*simd.PoolSize - 1
	var touched [2 * simd.PoolSize / simd.MinRow]uint16
	active, stale, results := g.active, g.stale, g.model.results
	for len(active) > 0 {
		g.refresh(stale)
		active = simd.Minima(active, (*[simd.PoolSize]uint32)(g.candidates[:]), width)
		stale = touched[:2*len(active)]
		for i, best := range active {
			at := uint16(best & placeMask)
			gone := g.next[at] & mask
			after := g.next[gone] & mask
			g.symbols[at], g.candidates[gone] = results[best>>simd.PlaceBits], noMerge
			g.next[at], g.prev[after] = after, at
			touched[2*i%len(touched)], touched[(2*i+1)%len(touched)] = at, g.prev[at]
		}
	}
}

func (g *merger) refresh(places []uint16) {
	const mask = 2*simd.PoolSize - 1
	pairs := g.model.pairs
	for _, at := range places {
		at &= mask
		g.candidates[at] = pairs.rank(g.symbols[at], g.symbols[g.next[at]&mask])<<simd.PlaceBits | uint32(at)
	}
}

func (g *merger) unload(pieces []piece, width int) {
	for i, p := range pieces {
		ids := g.ids[:0]
		for at := uint16(i * width); at < outside && g.symbols[at] != NoID; at = g.next[at] {
			ids = append(ids, g.symbols[at])
		}
		g.ids = ids
		g.done(p, ids)
	}
}
