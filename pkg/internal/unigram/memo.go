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
	word := func(at int) uint64 {
		unused := uint(max(at+8-size, 0))
		return binary.LittleEndian.Uint64(text[at:]) & (math.MaxUint64 >> (8 * unused))
	}
	return key{word(0), word(8), word(16) | uint64(size)<<56}
}

// place gives each short part its key and its entry, which it starts to bring into the CPU's cache.
func (m *memo) place(text []byte, parts []part) {
	const entryWords = unsafe.Sizeof(memoEntry{}) / 8
	var places [partsAtOnce]uint64
	for i := range parts {
		p := &parts[i]
		if p.end-p.start >= keyBytes {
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
func (e *memoEntry) learn(s *search[float64], part []byte, k key) {
	var room [keyBytes]uint32
	steps, _ := s.run(room[:0], part, 0)
	*e = memoEntry{key: k}
	if len(steps) <= memoSteps {
		e.count = uint32(copy(e.steps[:], steps))
		e.holdsBelow = holdsBelow(s, steps, len(part))
	}
}

// holdsBelow takes the steps that s has just found, from a sum of zero, for a part of size bytes.
func holdsBelow(s *search[float64], steps []uint32, size int) float32 {
	lead := math.Inf(1)
	end := 0
	for _, step := range steps {
		end += int(s.sizes[step])
		lead = min(lead, s.leads[end])
	}
	epsilon := 0x1p-53
	ceiling := float64(math.MaxFloat32)
	if s.sentencePiece {
		epsilon = 0x1p-24
		ceiling = restartBeyond - 1
	}
	// The lead was itself found with rounding, which makes the factor 4. The rest is to spare.
	const factor = 8
	n := float64(size)
	return float32(max(min(lead/(factor*n*epsilon), ceiling)-n*s.extreme, 0))
}
