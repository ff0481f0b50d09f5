package unigram

import (
	"math"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// sentencepiece starts its sums again from zero once one is further from it than this.
const restartBeyond = 1e5

// A search keeps the steps of a window of this many times its ring. It goes twice through a longer text.
const windowRings = 1 << 10

// cell has the sum and the last step of the best path that ends at one byte.
type cell[F float32 | float64] struct {
	best F
	step uint32
}

func emptyCell[F float32 | float64]() cell[F] {
	return cell[F]{best: F(math.Inf(-1))}
}

// search is the Viterbi algorithm, in one type of float.
type search[F float32 | float64] struct {
	*Model
	// restart is how far from zero a sum may get.
	restart F
	// ring has a cell for each byte that a token can reach from the present one.
	ring []cell[F]
	// last has the last step of the best path to each byte of the window.
	last []uint32
}

// checkpoint is all that a search needs to go through a window again.
type checkpoint[F float32 | float64] struct {
	start int
	sum   F
	ring  []cell[F]
}

func newSearch[F float32 | float64](m *Model, restart F) search[F] {
	s := search[F]{Model: m, restart: restart, ring: make([]cell[F], 1<<bits.Len(uint(m.longest)))}
	s.clearRing()
	return s
}

func (s *search[F]) clearRing() {
	for i := range s.ring {
		s.ring[i] = emptyCell[F]()
	}
}

// run appends the steps of the best path through text, and returns sum with their
// scores added. Of two paths that score alike, that with the longer last step wins.
func (s *search[F]) run(steps []uint32, text []byte, sum F) ([]uint32, F) {
	window := windowRings * len(s.ring)
	var earlier []checkpoint[F]
	start := 0
	for len(text)-start > window+utf8.UTFMax {
		earlier = append(earlier, checkpoint[F]{start, sum, slices.Clone(s.ring)})
		start, sum = s.advance(text, start, start+window, sum)
	}
	_, sum = s.advance(text, start, len(text), sum)

	first := len(steps)
	for end := len(text); end > 0; {
		if end <= start {
			again := earlier[len(earlier)-1]
			earlier = earlier[:len(earlier)-1]
			copy(s.ring, again.ring)
			s.advance(text, again.start, start, again.sum)
			s.clearRing()
			start = again.start
		}
		step := s.last[end-start]
		steps = append(steps, step)
		end -= int(s.sizes[step])
	}
	slices.Reverse(steps[first:])
	return steps, sum
}

// advance goes through the characters that start in text[from:to], and fills last. It returns where they end, and the best sum there.
func (s *search[F]) advance(text []byte, from, to int, sum F) (int, F) {
	size := to - from + utf8.UTFMax
	s.last = slices.Grow(s.last[:0], size)[:size]
	at := from
	for at < to {
		if sum < -s.restart || sum > s.restart {
			for i := range s.ring {
				s.ring[i].best -= sum
			}
			sum = 0
		}
		at = s.offerTokens(text, at, sum)
		reached := &s.ring[at&(len(s.ring)-1)]
		sum = reached.best
		s.last[at-from] = reached.step
		*reached = emptyCell[F]()
	}
	return at, sum
}

// offerTokens extends the best path to start by each token that stands there. It returns where the next character starts.
func (s *search[F]) offerTokens(text []byte, start int, sum F) (next int) {
	t := s.trie
	c, size := utf8.DecodeRune(text[start:])
	next = start + size
	hash := extendHash(0, c)
	place := t.probe(hash, edgeTo(root, c))
	n := &t[place]
	if n.edge == 0 {
		s.offer(next, sum+F(s.scores[s.stray(c)]), s.stray(c))
	}
	for end := next; n.edge != 0; end += size {
		s.offer(end, sum+F(s.scores[n.step]), n.step)
		if end == len(text) {
			break
		}
		c, size = utf8.DecodeRune(text[end:])
		if n.children&childBit(c) == 0 {
			break
		}
		hash = extendHash(hash, c)
		place = t.probe(hash, edgeTo(place+root+1, c))
		n = &t[place]
	}
	return next
}

func (s *search[F]) offer(end int, sum F, step uint32) {
	c := &s.ring[end&(len(s.ring)-1)]
	// This compiles to no branch, and whether a path is the best so far cannot be predicted.
	last := c.step
	if sum > c.best {
		last = step
	}
	*c = cell[F]{max(c.best, sum), last}
}
