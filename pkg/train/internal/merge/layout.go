package merge

import (
	"errors"
	"maps"
	"math"
	"slices"
	"sync"

	"tokpipe/pkg/internal/huge"
)

// ErrTooLarge means that the words do not fit places of 32 bits.
var ErrTooLarge = errors.New("the distinct pieces hold more than 4 GiB; train on less with --max-bytes, or drop the long ones with --max-piece-length")

const (
	bytePairs = 1 << 16
	// Counts below smallCounts are nearly all there are, and are spared a map.
	smallCounts = 256
)

// countGroup is the words of one part that have one count.
type countGroup struct {
	cells int
	whole int // how many of the words are short enough to become one token
	next  int // where the next word goes
}

// countGroups are those of one part.
type countGroups struct {
	small [smallCounts]countGroup
	large map[int64]*countGroup
}

func newCountGroups() *countGroups { return &countGroups{large: map[int64]*countGroup{}} }

// census is what one part of the words needs room for.
type census struct {
	*countGroups
	pairs [bytePairs]struct {
		count  int64
		places int
	}
	next [bytePairs]uint32 // where each pair's next place goes
}

func (c *countGroups) group(count int64) *countGroup {
	if count < smallCounts {
		return &c.small[count]
	}
	g := c.large[count]
	if g == nil {
		g = new(countGroup)
		c.large[count] = g
	}
	return g
}

func takeCensus(words Words, cfg *Config) *census {
	c := &census{countGroups: newCountGroups()}
	for word, count := range words {
		if len(word) < 2 {
			continue
		}
		g := c.group(count)
		g.cells += len(word) + 1
		if cfg.allows(len(word)) {
			g.whole++
		}
		key := uint16(word[0])
		for _, b := range word[1:] {
			key = key<<8 | uint16(b)
			c.pairs[key].count += count
			c.pairs[key].places++
		}
	}
	return c
}

func inParallel(n int, do func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { do(i) })
	}
	wg.Wait()
}

// layOutBytes fills the cells with the words' bytes, and records their pairs.
func (t *text[S]) layOutBytes(parts []Words) error {
	censuses := make([]*census, len(parts))
	groups := make([]*countGroups, len(parts))
	inParallel(len(parts), func(i int) {
		censuses[i] = takeCensus(parts[i], &t.cfg)
		groups[i] = censuses[i].countGroups
	})
	var ids [256]S
	for id, token := range t.tokens {
		if len(token) == 1 {
			ids[token[0]] = S(id)
			t.lengths[id] = 1
		}
	}
	floor, err := t.placeGroups(groups)
	if err != nil {
		return err
	}
	t.pairs = newPairs(floor)
	places := t.placeLists(censuses, &ids)
	inParallel(len(parts), func(i int) { t.fill(parts[i], censuses[i], &ids, places) })
	return nil
}

// placeGroups gives the words of each count their own blocks of cells, and
// returns a count that no merge will be below.
//
// That is the count of the word at rank VocabSize: as long as the vocabulary is
// not full, one of the words up to there is not yet a token, and holds a pair.
func (t *text[S]) placeGroups(parts []*countGroups) (floor int64, err error) {
	byCount := map[int64][]*countGroup{}
	for _, c := range parts {
		for count := range c.small {
			if g := &c.small[count]; g.cells > 0 {
				byCount[int64(count)] = append(byCount[int64(count)], g)
			}
		}
		for count, g := range c.large {
			byCount[count] = append(byCount[count], g)
		}
	}
	floor = max(t.cfg.MinCount, 1)
	size, rank := 0, 0
	for _, count := range slices.Backward(slices.Sorted(maps.Keys(byCount))) {
		for _, g := range byCount[count] {
			g.next = size + 1 // after a gap
			size += g.cells + 1
			rank += g.whole
		}
		if rank >= t.cfg.VocabSize {
			floor = max(floor, count)
		}
		for len(t.counts)<<blockBits < size {
			t.counts = append(t.counts, count)
		}
		size = len(t.counts) << blockBits
		if int64(size) > math.MaxUint32 {
			return 0, ErrTooLarge
		}
	}
	t.cells = huge.Make[S](size)
	return floor, nil
}

// placeLists records the pairs of bytes, and returns the room for all their places.
func (t *text[S]) placeLists(censuses []*census, ids *[256]S) []uint32 {
	total := 0
	for _, c := range censuses {
		for key := range c.pairs {
			total += c.pairs[key].places
		}
	}
	places, end := huge.Make[uint32](total), 0
	for key := range bytePairs {
		start, count := end, int64(0)
		for _, c := range censuses {
			c.next[key] = uint32(end)
			end += c.pairs[key].places
			count += c.pairs[key].count
		}
		if count >= t.pairs.floor {
			t.pairs.add(makePair(ids[key>>8], ids[key&0xff]), count, places[start:end])
		}
	}
	return places
}

func (t *text[S]) fill(words Words, c *census, ids *[256]S, places []uint32) {
	for word, count := range words {
		if len(word) < 2 {
			continue
		}
		g := c.group(count)
		cells := t.cells[g.next-1 : g.next+len(word)+1]
		cells[0], cells[1], cells[len(word)+1] = t.gap, ids[word[0]], t.gap
		key := uint16(word[0])
		for i, b := range word[1:] {
			key = key<<8 | uint16(b)
			cells[i+2] = ids[b]
			places[c.next[key]] = uint32(g.next + i)
			c.next[key]++
		}
		g.next += len(word) + 1
	}
}
