package unigram

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"tokpipe/pkg/internal/simd"
)

// The best path through a part depends on what came before only through the rounding of the sums.
// After n additions a sum of size M is off by at most n*M*epsilon. So if the best path leads the
// second by more than twice that at each of its steps, no rounding changes it. The memo keeps a
// part's path with the size of sum up to which that holds.

const (
	// keyBytes holds a part and, in the last byte, its length.
	keyBytes  = 24
	memoSteps = 8
	memoBits  = 15
)

type key struct{ a, b, c uint64 }

// memo is one worker's recent parts. A new one takes the place of an old one.
type memo [1 << memoBits]memoEntry

// memoEntry fills one cache line.
type memoEntry struct {
	key key
	// holdsBelow is the size of sum from which the path may be another.
	holdsBelow float32
	count      uint32
	steps      [memoSteps]uint32
}

// keyOf takes the first size bytes of text, which must be fewer than keyBytes.
func keyOf(text []byte, size int) key {
	if len(text) < keyBytes {
		var padded [keyBytes]byte
		copy(padded[:], text)
		text = padded[:]
	}
	mask := &keyMasks[size]
	return key{
		binary.LittleEndian.Uint64(text) & mask.a,
		binary.LittleEndian.Uint64(text[8:]) & mask.b,
		binary.LittleEndian.Uint64(text[16:])&mask.c | uint64(size)<<56,
	}
}

// keyMasks has, for each size, the bits of so many bytes.
var keyMasks = func() (masks [keyBytes]key) {
	for size := range masks {
		word := func(at int) uint64 { return math.MaxUint64 >> (8 * max(at+8-size, 0)) }
		masks[size] = key{word(0), word(8), word(16)}
	}
	return masks
}()

// place gives each short part its key and its entry, which it starts to bring into the CPU's cache.
func (m *memo) place(text []byte, parts []part) {
	const entryWords = unsafe.Sizeof(memoEntry{}) / 8
	var places [partsAtOnce]uint64
	for i := range parts {
		p := &parts[i]
		if p.end-p.start >= keyBytes {
			p.entry = nil
			continue
		}
		p.key = keyOf(text[p.start:], int(p.end-p.start))
		high, low := bits.Mul64(p.key.a^0x243f6a8885a308d3, p.key.b^p.key.c^0x9e3779b97f4a7c15)
		place := (high ^ low) * 0x9e3779b97f4a7c15 >> (64 - memoBits)
		p.entry = &m[place]
		places[i] = place * uint64(entryWords)
	}
	simd.Prefetch(unsafe.Slice(&m[0].key.a, len(m)*int(entryWords)), places[:len(parts)])
}

// learn makes e the entry of a part. One with too many steps holds for no sum.
func (e *memoEntry) learn(s *sketch, part []byte, k key) {
	steps, lead := s.run(part)
	*e = memoEntry{key: k}
	if len(steps) <= memoSteps {
		e.count = uint32(copy(e.steps[:], steps))
		e.holdsBelow = s.holdsBelow(lead, len(part))
	}
}

// holdsBelow takes the lead of the best path through a part of size bytes.
func (m *Model) holdsBelow(lead float64, size int) float32 {
	epsilon := 0x1p-53
	ceiling := float64(math.MaxFloat32)
	if m.sentencePiece {
		epsilon = 0x1p-24
		ceiling = restartBeyond - 1
	}
	// The factor has to be 2. The rest is to spare.
	const factor = 4
	n := float64(size)
	return float32(min(lead/(factor*n*epsilon), ceiling) - n*m.extreme)
}
