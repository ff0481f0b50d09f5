package unigram

import (
	"math"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// sentencepiece starts its sums again from zero once one is further from it than this.
const restartBeyond = 1e5

// cell has the two highest sums of the paths that end at one byte.
type cell[F float32 | float64] struct{ best, second F }

// search is the Viterbi algorithm, in one type of float.
type search[F float32 | float64] struct {
	*Model
	// restart is how far from zero a sum may get.
	restart F
	// ring has a cell for each byte that a token can reach from the present one.
	ring []cell[F]
	// last has the last step of the best path to each byte.
	last []uint32
	// leads has how far the best path to each of the first bytes is ahead of the second.
	leads [keyBytes]F
}

func newSearch[F float32 | float64](m *Model, restart F) search[F] {
	none := F(math.Inf(-1))
	ring := slices.Repeat([]cell[F]{{none, none}}, 1<<bits.Len(uint(m.longest)))
	return search[F]{Model: m, restart: restart, ring: ring}
}

// run returns the steps of the best path through text, which are valid until the next call, and
// sum with their scores added. Of two paths that score alike, that with the longer last step wins.
func (s *search[F]) run(text []byte, sum F) (steps []uint32, _ F) {
	s.last = slices.Grow(s.last[:0], len(text)+1)[:len(text)+1]
	none := F(math.Inf(-1))
	mask := len(s.ring) - 1
	for start := 0; start < len(text); {
		if sum < -s.restart || sum > s.restart {
			for i := range s.ring {
				s.ring[i].best -= sum
			}
			sum = 0
		}
		start = s.offerTokens(text, start, sum)
		reached := &s.ring[start&mask]
		sum = reached.best
		s.leads[min(start, keyBytes-1)] = sum - reached.second
		*reached = cell[F]{none, none}
	}
	// The steps go to the end of last, where the walk back has already been.
	first := len(s.last)
	for end := len(text); end > 0; {
		step := s.last[end]
		first--
		s.last[first] = step
		end -= int(s.sizes[step])
	}
	return s.last[first:], sum
}

// offerTokens extends the best path to start by each token that stands there. It returns where the next character starts.
func (s *search[F]) offerTokens(text []byte, start int, sum F) (next int) {
	t := s.trie
	c, size := utf8.DecodeRune(text[start:])
	next = start + size
	hash := extendHash(0, c)
	place := t.probe(hash, edgeTo(root, c))
	n := &t[place]
	if n.edge == 0 || n.id == NoID {
		stray := s.firstStray + uint32(size-1)
		s.offer(next, sum+F(s.scores[stray]), stray)
	}
	for end := next; n.edge != 0; end += size {
		s.offer(end, sum+F(n.score), n.id)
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

// offer has no branch, since whether a path is the best so far cannot be predicted.
func (s *search[F]) offer(end int, sum F, step uint32) {
	c := &s.ring[end&(len(s.ring)-1)]
	last := s.last[end]
	if sum > c.best {
		last = step
	}
	s.last[end] = last
	c.second = max(c.second, min(c.best, sum))
	c.best = max(c.best, sum)
}
