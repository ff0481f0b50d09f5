package unigram

import (
	"math"
	"unsafe"

	"tokpipe/pkg/internal/simd"
)

const (
	// The low bits of a sum of points are free, and say at which character its last step starts.
	startBits = 5
	startMask = 1<<startBits - 1
	// mostPoints leaves room for the steps of a short part. No such path falls as low as barredPoints.
	mostPoints   = 1 << 55
	barredPoints = -1 << 61
	unreached    = -1 << 62

	fetchedLengths = 4
)

// grain is the score that one point stands for.
func (m *Model) grain() float64 { return m.extreme / mostPoints }

// points is the score of a step as an integer.
func (m *Model) points(step uint32) int64 {
	if step == m.barred() {
		return barredPoints
	}
	return int64(m.scores[step]/m.grain()) &^ startMask
}

// sketch is the search for a part that the memo can hold. It adds integers, which is far quicker
// than following the reference's rounding, and says how safe its answer is.
//
// Its arrays go by character.
type sketch struct {
	*Model
	chars [startMask + 1]rune
	// bits has the childBit of each character, and then 0.
	bits [startMask + 1]uint32
	// best and second are the two highest sums of the paths that end before a character.
	best, second [startMask + 1]int64
	// between has the step from one character to another, where one was offered.
	between [startMask + 1][startMask + 1]uint32
	steps   [keyBytes]uint32
	places  [fetchedLengths * keyBytes]uint64
}

// run returns the best path through a part of under keyBytes. At each of its steps it is ahead
// of the second by at least lead. If that is not above zero, another path may be the best.
func (s *sketch) run(part []byte) (steps []uint32, lead float64) {
	n := 0
	for _, c := range string(part) {
		s.chars[n&startMask] = c
		s.bits[n&startMask] = childBit(c)
		n++
		s.best[n&startMask] = unreached
		s.second[n&startMask] = unreached
	}
	s.bits[n] = 0
	s.fetch(s.chars[:n])
	for start := range n {
		s.offerTokens(start & startMask)
	}

	first := len(s.steps)
	least := int64(math.MaxInt64)
	for end := n; end > 0; {
		start := int(s.best[end] & startMask)
		least = min(least, s.best[end]-s.second[end])
		first--
		s.steps[first] = s.between[start][end]
		end = start
	}
	// Each step of either path is off by less than twice what the free bits hold.
	doubt := int64(2*n) * 2 << startBits
	return s.steps[first:], float64(least-doubt) * s.grain()
}

// fetch starts to bring into the CPU's cache the nodes of each two to five characters in a row, which
// the search would wait for one by one. Those of one character are at hand, and few walks go further.
func (s *sketch) fetch(chars []rune) {
	const nodeWords = uint64(unsafe.Sizeof(node{}) / 8)
	t := s.trie
	// These are the hashes of the last so many characters.
	var one, two, three, four, five uint64
	for i, c := range chars {
		five = extendHash(four, c)
		four = extendHash(three, c)
		three = extendHash(two, c)
		two = extendHash(one, c)
		one = extendHash(0, c)
		places := (*[fetchedLengths]uint64)(s.places[fetchedLengths*i:])
		places[0] = uint64(t.home(two)) * nodeWords
		places[1] = uint64(t.home(three)) * nodeWords
		places[2] = uint64(t.home(four)) * nodeWords
		places[3] = uint64(t.home(five)) * nodeWords
	}
	simd.Prefetch(unsafe.Slice(&t[0].edge, len(t)*int(nodeWords)), s.places[fetchedLengths:fetchedLengths*len(chars)])
}

// offerTokens extends the best path to start by each token that stands there.
func (s *sketch) offerTokens(start int) {
	t := s.trie
	sum := s.best[start]&^startMask | int64(start)
	var hash uint64
	parent := uint32(root)
	for at := start; ; {
		c := s.chars[at]
		hash = extendHash(hash, c)
		place := t.probe(hash, edgeTo(parent, c))
		n := &t[place]
		if n.edge == 0 {
			if at == start {
				stray := s.stray(c)
				s.offer(start, (at+1)&startMask, sum+s.points(stray), stray)
			}
			return
		}
		at = (at + 1) & startMask
		s.offer(start, at, sum+n.points, n.step)
		if n.children&s.bits[at] == 0 {
			return
		}
		parent = place + root + 1
	}
}

func (s *sketch) offer(start, end int, sum int64, step uint32) {
	s.between[start][end] = step
	s.second[end] = max(s.second[end], min(s.best[end], sum))
	s.best[end] = max(s.best[end], sum)
}
