package bpe

import (
	"math/bits"

	"tokpipe/pkg/internal/simd"
)

const (
	maxRow   = 256 // a longer piece goes to the heap
	rowKinds = 5   // 16, 32, ... maxRow
	// dealt is how many pieces one pool gets before the other.
	dealt = 16
)

// piece is text[start:end], and the caller's number for it.
type piece struct{ index, start, end uint32 }

// merger is the miss path. One word's merges each wait for a table read, so it
// takes many words in step, in two pools: one works while the other's reads are under way.
type merger struct {
	model *Model
	done  func(p piece, ids []uint32)

	pools   [2]pool
	byWidth [rowKinds][]piece
	ids     []uint32
	heap    heapMerger
}

func newMerger(m *Model, done func(piece, []uint32)) *merger {
	g := &merger{model: m, done: done}
	for i := range g.pools {
		g.pools[i].init(m)
	}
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
		for waiting := g.byWidth[kind]; len(waiting) > 0; {
			p := &g.pools[0]
			if g.pools[1].used < p.used {
				p = &g.pools[1]
			}
			if p.used == simd.PoolSize {
				g.run()
			}
			n := min(len(waiting), (simd.PoolSize-p.used)/(simd.MinRow<<kind), dealt)
			p.load(text, waiting[:n], kind)
			waiting = waiting[n:]
		}
		g.byWidth[kind] = g.byWidth[kind][:0]
	}
	g.run()
}

// run merges the words of both pools to their end, and empties them.
func (g *merger) run() {
	a, b := &g.pools[0], &g.pools[1]
	a.ask()
	b.ask()
	for more := true; more; more = len(a.stale)+len(b.stale) > 0 {
		a.round()
		b.round()
	}
	a.unload(g.done)
	b.unload(g.done)
}
