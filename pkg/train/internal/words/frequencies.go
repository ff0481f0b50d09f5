// Package words counts how often each piece of text occurs.
//
// Each worker has a Counter, whose cache of fixed size absorbs the frequent
// pieces. What falls out of it goes to the one Frequencies, which stores every
// distinct piece once. So memory follows neither the input nor the workers.
package words

import (
	"encoding/binary"
	"iter"
	"runtime"
	"sync"
)

const (
	stripeBits = 6
	firstSlots = 1 << 8
)

// Frequencies holds the counts. It is complete once every Counter is flushed.
type Frequencies struct{ stripes [1 << stripeBits]stripe }

// stripe is a hash table of entries that lie back to back in an arena.
type stripe struct {
	mu    sync.Mutex
	slots []slot
	arena []byte
	words int
	_     [64]byte // keeps the next lock off this cache line
}

// slot points to an entry, in units of entryAlign and from 1. The zero slot is free.
type slot struct{ hash, place uint32 }

func (s slot) offset() int { return int(s.place-1) * entryAlign }

// An entry is a count, a length and the word's bytes.
const (
	entryHead  = 8 + 4
	entryAlign = 4
)

func appendEntry(dst, word []byte, count uint64) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, count)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(word)))
	dst = append(append(dst, word...), 0, 0, 0)
	return dst[:len(dst)&^(entryAlign-1)]
}

// readEntry returns the entry that data starts with, and its size.
func readEntry(data []byte) (word []byte, count uint64, size int) {
	end := entryHead + int(binary.LittleEndian.Uint32(data[8:]))
	return data[entryHead:end], binary.LittleEndian.Uint64(data), (end + entryAlign - 1) &^ (entryAlign - 1)
}

// parcel is a run of entries on their way to one stripe.
type parcel struct {
	entries []byte
	hashes  []uint32
}

func (s *stripe) add(p *parcel) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for 3*len(s.slots) <= 4*(s.words+len(p.hashes)) {
		s.grow()
	}
	s.fetch(p.hashes)
	mask, rest := uint32(len(s.slots)-1), p.entries
	for _, hash := range p.hashes {
		word, count, size := readEntry(rest)
		for i := hash & mask; ; i = (i + 1) & mask {
			at := s.slots[i]
			if at.place == 0 {
				s.slots[i] = slot{hash, uint32(len(s.arena)/entryAlign + 1)}
				s.arena = append(s.arena, rest[:size]...)
				s.words++
				break
			}
			if at.hash != hash {
				continue
			}
			entry := s.arena[at.offset():]
			if known, sum, _ := readEntry(entry); string(known) == string(word) {
				binary.LittleEndian.PutUint64(entry, sum+count)
				break
			}
		}
		rest = rest[size:]
	}
}

// fetch brings into the cache what add will read. Go has no prefetch, but these
// loads do not wait for each other.
func (s *stripe) fetch(hashes []uint32) {
	if len(s.arena) == 0 {
		return
	}
	mask, touched := uint32(len(s.slots)-1), uint32(0)
	for _, hash := range hashes {
		touched |= s.slots[hash&mask].hash
	}
	for _, hash := range hashes {
		touched |= uint32(s.arena[int(max(s.slots[hash&mask].place, 1)-1)*entryAlign+8])
	}
	runtime.KeepAlive(touched)
}

func (s *stripe) grow() {
	old := s.slots
	s.slots = make([]slot, max(2*len(old), firstSlots))
	mask := uint32(len(s.slots) - 1)
	for _, at := range old {
		if at.place == 0 {
			continue
		}
		i := at.hash & mask
		for s.slots[i].place != 0 {
			i = (i + 1) & mask
		}
		s.slots[i] = at
	}
}

// Len is the number of distinct words.
func (f *Frequencies) Len() (n int64) {
	for i := range f.stripes {
		n += int64(f.stripes[i].words)
	}
	return n
}

// Parts deals the words and their counts into at most n sequences. Their order
// differs from run to run.
func (f *Frequencies) Parts(n int) []iter.Seq2[[]byte, int64] {
	parts := make([]iter.Seq2[[]byte, int64], min(n, len(f.stripes)))
	for first := range parts {
		parts[first] = func(yield func([]byte, int64) bool) {
			for i := first; i < len(f.stripes); i += n {
				for rest := f.stripes[i].arena; len(rest) > 0; {
					word, count, size := readEntry(rest)
					if !yield(word, int64(count)) {
						return
					}
					rest = rest[size:]
				}
			}
		}
	}
	return parts
}
