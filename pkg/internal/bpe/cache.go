package bpe

import (
	"unsafe"

	"tokpipe/pkg/internal/huge"
	"tokpipe/pkg/internal/simd"
)

// The tables start small, so that a short text costs little, and stop growing at about 90 MB in all.
const (
	minBuckets  = 1 << 10
	maxBuckets  = 1 << 20
	minSlots    = 1 << 10
	maxSlots    = 1 << 20
	minArena    = 1 << 12
	maxArena    = 5 << 20
	growth      = 4
	maxLongKey  = 1024 // a longer piece is not worth remembering
	lengthShift = 16
)

// cache remembers the ids of pieces.
type cache struct {
	packing simd.Packing

	// Short pieces. A full bucket forgets its older entry.
	buckets []simd.Bucket
	stored  int

	// Long pieces: a hash's high half and a place in the arena, by linear probing.
	slots []uint64
	long  int

	// The arena holds ids that do not fit in a Value, and for each long piece a
	// record: the numbers of bytes and ids, the bytes, the ids.
	arena []uint32
}

func newCache(packing simd.Packing) cache {
	return cache{
		packing: packing,
		buckets: huge.Make[simd.Bucket](minBuckets),
		slots:   make([]uint64, minSlots),
		arena:   make([]uint32, 0, minArena),
	}
}

// makeRoom grows or empties tables before up to n pieces are stored. It makes earlier Values void.
func (c *cache) makeRoom(n int) {
	full := len(c.buckets)
	if growth*full == maxBuckets {
		full *= 3 // the last step touches so much new memory that only a long run gains by it
	}
	if c.stored > full && len(c.buckets) < maxBuckets {
		c.growBuckets()
	}
	if len(c.arena) > maxArena || 4*(c.long+n) > 3*maxSlots {
		c.emptyArena()
	}
}

func (c *cache) growBuckets() {
	old := c.buckets
	c.buckets, c.stored = huge.Make[simd.Bucket](growth*len(old)), 0
	for i := range old {
		for way := 1; way >= 0; way-- {
			if value := old[i].Values[way]; value.Hi != 0 {
				c.storeShort(old[i].Keys[way], value)
			}
		}
	}
}

func (c *cache) emptyArena() {
	for i := range c.buckets {
		for way, value := range c.buckets[i].Values {
			if value.InArena() {
				c.buckets[i].Keys[way], c.buckets[i].Values[way] = simd.Key{}, simd.Value{}
			}
		}
	}
	clear(c.slots)
	c.arena, c.long = c.arena[:0], 0
	if cap(c.arena) > 2*maxArena {
		c.arena = make([]uint32, 0, minArena)
	}
}

func (c *cache) storeShort(key simd.Key, value simd.Value) {
	b := &c.buckets[int(key.Hash())&(len(c.buckets)-1)]
	if b.Keys[0] != key && b.Keys[1] != key { // a batch may miss one piece twice
		b.Keys[1], b.Values[1] = b.Keys[0], b.Values[0]
		b.Keys[0], b.Values[0] = key, value
		c.stored++
	}
}

// value returns a Value for ids.
func (c *cache) value(ids []uint32) simd.Value {
	if c.packing.Fits(len(ids)) {
		return c.packing.Pack(ids)
	}
	copy(c.allocate(len(ids)), ids)
	return simd.ArenaValue(len(c.arena)-len(ids), len(ids))
}

// allocate returns n more words of the arena, and keeps the slack after them that Emit reads.
func (c *cache) allocate(n int) []uint32 {
	used := len(c.arena)
	if need := used + n + simd.EmitSlack; need > cap(c.arena) {
		size := growth * need
		if need > maxArena/(growth*growth) {
			size = max(maxArena+maxArena/4, need+need/4) // pages cost nothing until they are touched
		}
		c.arena = append(huge.Make[uint32](size)[:0], c.arena...)
	}
	c.arena = c.arena[:used+n]
	return c.arena[used:]
}

func (c *cache) firstSlot(hash uint64) uint64 { return c.slots[int(hash>>32)&(len(c.slots)-1)] }

// findLong returns the Value of a long piece, or the zero Value and the free slot for it.
func (c *cache) findLong(word []byte, hash uint64) (simd.Value, *uint64) {
	for i := int(hash >> 32); ; i++ {
		slot := &c.slots[i&(len(c.slots)-1)]
		if *slot == 0 {
			return simd.Value{}, slot
		}
		if (*slot^hash)>>32 != 0 {
			continue
		}
		at := int(uint32(*slot)) // just after the lengths, so never 0
		lengths := c.arena[at-1]
		if size := int(lengths >> lengthShift); string(bytesOf(c.arena[at:])[:size]) == string(word) {
			return simd.ArenaValue(at+(size+3)/4, int(uint16(lengths))), nil
		}
	}
}

func (c *cache) storeLong(word []byte, hash uint64, ids []uint32) simd.Value {
	if len(word) > maxLongKey {
		return c.value(ids)
	}
	if 2*c.long >= len(c.slots) && len(c.slots) < maxSlots {
		c.growSlots()
	}
	value, slot := c.findLong(word, hash)
	if slot == nil {
		return value
	}
	words := (len(word) + 3) / 4
	record := c.allocate(1 + words + len(ids))
	record[0] = uint32(len(word)<<lengthShift | len(ids))
	copy(bytesOf(record[1:]), word)
	copy(record[1+words:], ids)
	*slot = hash>>32<<32 | uint64(len(c.arena)-len(record)+1)
	c.long++
	return simd.ArenaValue(len(c.arena)-len(ids), len(ids))
}

func (c *cache) growSlots() {
	old := c.slots
	c.slots = huge.Make[uint64](growth * len(old))
	for _, slot := range old {
		i := int(slot >> 32)
		for slot != 0 && c.slots[i&(len(c.slots)-1)] != 0 {
			i++
		}
		c.slots[i&(len(c.slots)-1)] |= slot
	}
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}
