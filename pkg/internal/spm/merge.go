package spm

import (
	"container/heap"
	"unicode/utf8"
)

// Merger follows the library's rule as it is stated, for any word, on one goroutine.
type Merger struct {
	model   *BPE
	word    []byte
	symbols []symbol
	offers  offers
	// leftSizes has, for each unused piece that was made, the bytes of its left half.
	leftSizes map[uint32]int32
}

// NewMerger returns a Merger for m.
func (m *BPE) NewMerger() *Merger { return &Merger{model: m} }

// symbol is word[start:end]. One that was merged into its left neighbour is empty.
type symbol struct {
	start, end int32
	prev, next int32
	frozen     bool
}

// offer is a merge of a symbol with its right neighbour, which holds as long as that ends at end.
type offer struct {
	score     float32
	left, end int32
	id        uint32
}

type offers []offer

func (o offers) Len() int      { return len(o) }
func (o offers) Swap(i, j int) { o[i], o[j] = o[j], o[i] }

func (o offers) Less(i, j int) bool {
	return o[i].score > o[j].score || o[i].score == o[j].score && o[i].left < o[j].left
}

// Push and Pop pass no offer, since that would allocate.
func (o *offers) Push(any) {}

func (o *offers) Pop() any {
	*o = (*o)[:len(*o)-1]
	return nil
}

// Merge calls emit with each token of word in turn, and with the bytes that it stands for.
func (g *Merger) Merge(word []byte, emit func(id uint32, start, end int)) {
	g.word = word
	g.cut()
	for i := range g.symbols {
		g.offer(int32(i))
	}
	for len(g.offers) > 0 {
		best := g.offers[0]
		heap.Pop(&g.offers)
		g.take(best)
	}
	out := output{Merger: g, emit: emit}
	for _, s := range g.symbols {
		if s.start < s.end {
			out.add(int(s.start), int(s.end))
		}
	}
	out.flush()
	if len(word) > 1<<20 {
		*g = Merger{model: g.model} // Otherwise it would keep a giant's memory for the rest of the run.
	}
}

// cut makes a symbol of each user-defined piece, and of each other character.
func (g *Merger) cut() {
	g.symbols = g.symbols[:0]
	keptStart, keptEnd := find(g.model.userDefined, g.word, 0)
	for at := 0; at < len(g.word); {
		_, size := utf8.DecodeRune(g.word[at:])
		frozen := at == keptStart
		if frozen {
			size = keptEnd - at
			keptStart, keptEnd = find(g.model.userDefined, g.word, keptEnd)
		}
		i := int32(len(g.symbols))
		g.symbols = append(g.symbols, symbol{start: int32(at), end: int32(at + size), prev: i - 1, next: i + 1, frozen: frozen})
		at += size
	}
}

// pair returns a symbol and its right neighbour, or false if it has none or is gone.
func (g *Merger) pair(i int32) (left, right *symbol, ok bool) {
	if i < 0 {
		return nil, nil, false
	}
	left = &g.symbols[i]
	if left.start == left.end || int(left.next) == len(g.symbols) {
		return nil, nil, false
	}
	return left, &g.symbols[left.next], true
}

func (g *Merger) offer(i int32) {
	left, right, ok := g.pair(i)
	if !ok || left.frozen || right.frozen {
		return
	}
	if id, ok := g.model.byText()[string(g.word[left.start:right.end])]; ok {
		g.offers = append(g.offers, offer{score: g.model.entries[id].Score, left: i, end: right.end, id: id})
		heap.Push(&g.offers, nil)
	}
}

func (g *Merger) take(o offer) {
	left, right, ok := g.pair(o.left)
	if !ok || right.end != o.end {
		return
	}
	if g.model.entries[o.id].Kind == Unused {
		if g.leftSizes == nil {
			g.leftSizes = map[uint32]int32{}
		}
		g.leftSizes[o.id] = left.end - left.start
	}
	left.end = right.end
	left.next = right.next
	right.start = right.end
	if int(left.next) < len(g.symbols) {
		g.symbols[left.next].prev = o.left
	}
	g.offer(left.prev)
	g.offer(o.left)
}

// output turns the last symbols into tokens.
type output struct {
	*Merger
	emit func(id uint32, start, end int)
	// The unknown characters that wait to be one token.
	unknownStart, unknownEnd int
}

func (o *output) add(start, end int) {
	id, known := o.model.byText()[string(o.word[start:end])]
	switch {
	case known && o.leftSizes[id] > 0:
		middle := start + int(o.leftSizes[id])
		o.add(start, middle)
		o.add(middle, end)
	case known:
		o.flush()
		o.emit(id, start, end)
	case len(o.model.fallback) > 0:
		for _, b := range o.word[start:end] {
			o.emit(o.model.fallback[b], start, end)
		}
	case o.unknownStart == o.unknownEnd:
		o.unknownStart = start
		o.unknownEnd = end
	default:
		o.unknownEnd = end
	}
}

func (o *output) flush() {
	if o.unknownStart < o.unknownEnd {
		o.emit(o.model.unknown, o.unknownStart, o.unknownEnd)
		o.unknownStart = o.unknownEnd
	}
}
