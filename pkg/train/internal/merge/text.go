package merge

import (
	"runtime"
	"slices"

	"tokpipe/pkg/internal/huge"
)

type symbol interface{ uint16 | uint32 }

const (
	blockBits = 8
	// stride places are fetched together, and are still in the cache when they are merged.
	stride = 256
	// slabSize places are allocated at a time.
	slabSize = 1 << 20
)

// text is the words side by side, with a cell for each token that they start as and a gap between words.
//
// Nothing ever moves. A token's first and last cell hold its id, which with its
// length leads to both neighbours. A cell inside it holds the id of some merge
// that has swallowed the token that started there, so a stale place is seen as such.
type text[S symbol] struct {
	cfg     Config
	cells   []S
	counts  []int64 // of the words in each block of cells
	gap     S
	tokens  []string
	lengths []uint32 // in cells, by id
	pairs   *pairs

	// The rest serves one merge at a time.
	left, right side[S]
	joins       []join[S]
	spare, slab []uint32
}

// join is one place where a merge happened, and the neighbours that it had there.
type join[S symbol] struct {
	place       uint32
	left, right S
}

// side sums up the neighbours on one side of a merge, so that the table of pairs
// is touched once for each of them and not for each place.
type side[S symbol] struct {
	byID  []neighbour
	seen  []S
	lists [][]uint32 // of the new pairs that are recorded
}

type neighbour struct {
	count  int64
	places uint32
	list   uint32 // in lists, from 1
}

func newSide[S symbol](ids int) side[S] { return side[S]{byID: make([]neighbour, ids)} }

func newText[S symbol](cfg Config) *text[S] {
	ids := cfg.VocabSize + 1 // with the gap
	return &text[S]{cfg: cfg, gap: S(cfg.VocabSize), tokens: slices.Clone(cfg.Tokens), lengths: make([]uint32, ids),
		left: newSide[S](ids), right: newSide[S](ids)}
}

func (t *text[S]) mayMerge(left, right S) bool {
	a, b := t.tokens[left], t.tokens[right]
	return t.cfg.allows(len(a)+len(b)) && (t.cfg.Permits == nil || t.cfg.Permits(a, b))
}

// merge replaces a and b by id at those of the places where they still are.
func (t *text[S]) merge(a, b, id S, places []uint32) {
	t.lengths[id] = t.lengths[a] + t.lengths[b]
	t.joins = t.joins[:0]
	for chunk := range slices.Chunk(places, stride) {
		t.replace(a, b, id, t.stillThere(a, b, chunk))
	}
	t.spare = places

	for _, left := range t.left.seen {
		t.pairs.lower(makePair(left, a), t.left.byID[left].count)
	}
	for _, right := range t.right.seen {
		t.pairs.lower(makePair(b, right), t.right.byID[right].count)
	}
	// In abab, the first join saw an a on its right that the second then took.
	t.right.byID[a].count -= t.left.byID[id].count
	for _, left := range t.left.seen {
		t.record(&t.left, left, left, id)
	}
	for _, right := range t.right.seen {
		t.record(&t.right, right, id, right)
	}
	if len(t.left.lists)+len(t.right.lists) > 0 {
		for _, j := range t.joins {
			t.left.note(j.left, j.place-t.lengths[j.left])
			t.right.note(j.right, j.place)
		}
	}
	t.left.reset()
	t.right.reset()
}

// stillThere drops the stale places. No load waits for a branch, so the cache misses overlap.
func (t *text[S]) stillThere(a, b S, places []uint32) []uint32 {
	cells, second := t.cells, t.lengths[a]
	var touched S
	for _, place := range places {
		touched |= cells[place] | cells[place+second]
	}
	runtime.KeepAlive(touched)
	n := 0
	for _, place := range places {
		places[n] = place
		if (cells[place]^a)|(cells[place+second]^b) == 0 {
			n++
		}
	}
	return places[:n]
}

func (t *text[S]) replace(a, b, id S, places []uint32) {
	cells, second, length := t.cells, t.lengths[a], t.lengths[id]
	for _, place := range places {
		if a == b && cells[place] != a { // the second place in aaa
			continue
		}
		left, right := cells[place-1], cells[place+length]
		cells[place], cells[place+second], cells[place+length-1] = id, id, id
		count := t.counts[place>>blockBits]
		t.left.add(left, count)
		t.right.add(right, count)
		t.joins = append(t.joins, join[S]{place, left, right})
	}
}

// record adds the new pair that a neighbour is in, unless it can never be merged.
func (t *text[S]) record(s *side[S], id, left, right S) {
	n := &s.byID[id]
	if n.count < t.pairs.floor || id == t.gap || !t.mayMerge(left, right) {
		return
	}
	places := t.allocate(int(n.places))
	t.pairs.add(makePair(left, right), n.count, places)
	s.lists = append(s.lists, places[:0])
	n.list = uint32(len(s.lists))
}

// allocate first uses up the list of the merge at hand, which is no longer needed.
func (t *text[S]) allocate(n int) (places []uint32) {
	from := &t.spare
	if len(t.spare) < n {
		from = &t.slab
		if len(t.slab) < n {
			t.slab = huge.Make[uint32](max(n, slabSize))
		}
	}
	places, *from = (*from)[:n], (*from)[n:]
	return places
}

func (s *side[S]) add(id S, count int64) {
	n := &s.byID[id]
	if n.places == 0 {
		s.seen = append(s.seen, id)
	}
	n.count += count
	n.places++
}

func (s *side[S]) note(id S, place uint32) {
	if list := s.byID[id].list; list > 0 {
		s.lists[list-1] = append(s.lists[list-1], place)
	}
}

func (s *side[S]) reset() {
	for _, id := range s.seen {
		s.byID[id] = neighbour{}
	}
	s.seen, s.lists = s.seen[:0], s.lists[:0]
}
