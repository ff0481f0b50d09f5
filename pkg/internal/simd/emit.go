package simd

import (
	"encoding/binary"
	"unsafe"
)

// inArena is the count of a Value whose ids are in the arena.
const inArena = 0xff

// EmitSlack is how many ids Emit may write past its result, and read past the arena's.
const EmitSlack = 8

// Packing is how many bytes an id takes inside a Value: 2 or 3.
type Packing int

// Fits reports whether a Value can hold n ids itself.
func (p Packing) Fits(n int) bool { return n*int(p) <= 15 }

// Pack returns the Value that holds ids, which must fit.
func (p Packing) Pack(ids []uint32) Value {
	if len(ids) == 0 {
		return Value{Lo: 1 << 8} // All zeros would be no Value.
	}
	// From the last id to the first, each pushes the others up.
	var lo, hi uint64
	shift := uint(8*p) & 63
	for i := len(ids) - 1; i >= 0; i-- {
		hi = hi<<shift | lo>>((64-shift)&63)
		lo = lo<<shift | uint64(ids[i])
	}
	return Value{lo<<8 | uint64(len(ids)), hi<<8 | lo>>56}
}

// ArenaValue returns the Value that stands for arena[offset:offset+n]. The offset must not be 0.
func ArenaValue(offset, n int) Value { return Value{uint64(n)<<32 | inArena, uint64(offset)} }

// Offset is where the ids of an ArenaValue start.
func (v Value) Offset() int { return int(v.Hi) }

// spread[p-2] is the byte shuffle that widens a Value's ids to 32 bits each.
var spread = func() (shuffles [2][32]byte) {
	for p := range shuffles {
		for i := range shuffles[p] {
			shuffles[p][i] = 0x80 // the shuffle writes a zero
			id, part, width := i/4, i%4, p+2
			if from := 1 + id*width + part; part < width && from < 16 {
				shuffles[p][i] = byte(from)
			}
		}
	}
	return shuffles
}()

// Emit appends the ids of values to dst, which must have room for them and
// EmitSlack more. It always stores a whole vector, and advances by the count.
func Emit(dst []uint32, values []Value, arena []uint32, p Packing) []uint32 {
	free := dst[len(dst):cap(dst)]
	if vector {
		return dst[:len(dst)+emitVector(&free[0], values, unsafe.SliceData(arena), &spread[p-2])]
	}
	return dst[:len(dst)+emitGo(free, values, arena, p)]
}

func emitGo(dst []uint32, values []Value, arena []uint32, p Packing) (n int) {
	for _, v := range values {
		count := byte(v.Lo)
		if count == inArena {
			n += copy(dst[n:], arena[v.Hi:][:v.Lo>>32])
			continue
		}
		out := (*[EmitSlack]uint32)(dst[n:])
		lo, hi := v.Lo>>8|v.Hi<<56, v.Hi>>8
		if p == 2 {
			out[0], out[1], out[2], out[3] = uint32(uint16(lo)), uint32(lo)>>16, uint32(uint16(lo>>32)), uint32(lo>>48)
			out[4], out[5], out[6] = uint32(uint16(hi)), uint32(hi)>>16, uint32(uint16(hi>>32))
		} else {
			const id = 1<<24 - 1
			out[0], out[1], out[2] = uint32(lo)&id, uint32(lo>>24)&id, uint32(lo>>48|hi<<16)&id
			out[3], out[4] = uint32(hi>>8)&id, uint32(hi>>32)&id
		}
		n += int(count)
	}
	return n
}

const narrowStep = 16

// Narrow writes ids to dst as 16-bit integers. They must fit.
func Narrow(dst []byte, ids []uint32) {
	done := 0
	dst = dst[:2*len(ids)]
	if vector {
		done = len(ids) &^ (narrowStep - 1)
		narrowVector(dst, ids[:done])
	}
	narrowGo(dst[2*done:], ids[done:])
}

func narrowGo(dst []byte, ids []uint32) {
	for ; len(ids) >= 4 && len(dst) >= 8; dst, ids = dst[8:], ids[4:] {
		binary.LittleEndian.PutUint64(dst, uint64(ids[0]|ids[1]<<16)|uint64(ids[2]|ids[3]<<16)<<32)
	}
	for i, id := range ids {
		binary.LittleEndian.PutUint16(dst[2*i:], uint16(id))
	}
}
