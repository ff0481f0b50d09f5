package bpe

import (
	"cmp"
	"slices"

	"tokpipe/pkg/internal/huge"
	"tokpipe/pkg/internal/simd"
)

const rankBits = 64 - 2*idBits

// pairTable maps two ids to the rank of their merge, by a perfect hash: a pair
// falls in a small group, and each group has a pilot, found by trial, that sends
// its pairs to slots which no other pair has. So a lookup never probes twice and
// has no branch, and the lookups for many words overlap.
type pairTable struct {
	seed   uint64
	pilots []uint16
	slots  []uint64 // left, right, rank
}

func pairKey(left, right uint32) uint64 { return uint64(left)<<idBits | uint64(right) }

// scale maps the high half of a hash onto 0 to n-1.
func scale(hash uint64, n int) uint64 { return hash >> 32 * uint64(n) >> 32 }

func place(hash uint64, pilot uint16, n int) uint64 {
	return scale(hash*(uint64(pilot)*0x3c6ef372fe94f82a+0x5851f42d4c957f2d), n)
}

// rank returns the rank of a pair, or simd.NoRank.
func (t *pairTable) rank(left, right uint32) uint32 {
	key := pairKey(left, right)
	hash := key * t.seed
	return rankIn(t.slots[place(hash, t.pilots[scale(hash, len(t.pilots))], len(t.slots))], key)
}

func rankIn(slot, key uint64) uint32 { return uint32(min(slot^key<<rankBits, simd.NoRank)) }

// fetch finds the slot of each key, and starts to read it. The reads of pilots
// have a loop of their own, so short that the CPU has dozens of them under way.
func (t *pairTable) fetch(slots, keys []uint64) {
	slots = slots[:len(keys)]
	seed, pilots, size := t.seed, t.pilots, len(t.slots)
	for i, key := range keys {
		slots[i] = uint64(pilots[scale(key*seed, len(pilots))])
	}
	for i, key := range keys {
		slots[i] = place(key*seed, uint16(slots[i]), size)
	}
	simd.Prefetch(t.slots, slots)
}

func newPairTable(merges []Merge) (t pairTable, ok bool) {
	for try := range uint64(8) {
		t = pairTable{
			seed:   0x9e3779b97f4a7c15 + try*0xda942042e4dd58b6,
			pilots: make([]uint16, len(merges)/4+1),
			slots:  huge.Make[uint64](len(merges) + len(merges)/6 + 16),
		}
		if t.fill(merges) {
			return t, true
		}
	}
	return t, false
}

func (t *pairTable) fill(merges []Merge) bool {
	const empty = ^uint64(0) // the pair of two NoID, with NoRank
	for i := range t.slots {
		t.slots[i] = empty
	}
	taken := make([]bool, len(t.slots))
	var places []uint64
	groups := t.group(merges)
	// The largest go first, so that the hard ones meet an empty table.
	slices.SortFunc(groups, func(a, b []uint64) int { return cmp.Compare(len(b), len(a)) })
	for _, group := range groups {
		for pilot := 0; len(places) < len(group); pilot++ {
			if pilot > 0xffff {
				return false
			}
			t.pilots[scale(group[0]>>rankBits*t.seed, len(t.pilots))], places = uint16(pilot), places[:0]
			for _, entry := range group {
				p := place(entry>>rankBits*t.seed, uint16(pilot), len(t.slots))
				if taken[p] || slices.Contains(places, p) {
					break
				}
				places = append(places, p)
			}
		}
		for i, p := range places {
			taken[p], t.slots[p] = true, group[i]
		}
		places = places[:0]
	}
	return true
}

// group returns the entries of each pilot.
func (t *pairTable) group(merges []Merge) [][]uint64 {
	sizes := make([]int32, len(t.pilots))
	for _, m := range merges {
		sizes[scale(pairKey(m.Left, m.Right)*t.seed, len(sizes))]++
	}
	groups, free := make([][]uint64, len(sizes)), make([]uint64, len(merges))
	for g, size := range sizes {
		groups[g], free = free[:0:size], free[size:]
	}
	for _, m := range merges {
		key := pairKey(m.Left, m.Right)
		g := &groups[scale(key*t.seed, len(sizes))]
		*g = slices.DeleteFunc(*g, func(entry uint64) bool { return entry>>rankBits == key })
		*g = append(*g, key<<rankBits|uint64(m.Rank))
	}
	return groups
}
