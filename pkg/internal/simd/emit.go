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
func (p Packing) Fits(n int) bool { return n > 0 && n*int(p) <= 15 }

// Pack returns the Value that holds ids, which must fit.
func (p Packing) Pack(ids []uint32) (v Value) {
	// From the last id to the first, each pushes the others up.
	shift := uint(8*p) & 63
	for i := len(ids) - 1; i >= 0; i-- {
		v.Lo, v.Hi = v.Lo<<shift|uint64(ids[i]), v.Hi<<shift|v.Lo>>((64-shift)&63)
	}
	v.Hi |= uint64(len(ids)) << 56
	return v
}

// ArenaValue returns the Value that stands for arena[offset:offset+n].
func ArenaValue(offset, n int) Value { return Value{uint64(offset) | uint64(n)<<32, inArena << 56} }

// InArena reports whether v came from ArenaValue.
func (v Value) InArena() bool { return v.Hi>>56 == inArena }

// spread[p-2] is the byte shuffle that widens a Value's ids to 32 bits each.
var spread = func() (shuffles [2][32]byte) {
	for p := range shuffles {
		for i := range shuffles[p] {
			shuffles[p][i] = 0x80 // the shuffle writes a zero
			id, part, width := i/4, i%4, p+2
			if from := id*width + part; part < width && from < 15 {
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
		if v.InArena() {
			n += copy(dst[n:], arena[uint32(v.Lo):][:v.Lo>>32])
			continue
		}
		out := (*[EmitSlack]uint32)(dst[n:])
		if p == 2 {
			out[0], out[1], out[2], out[3] = uint32(uint16(v.Lo)), uint32(v.Lo)>>16, uint32(uint16(v.Lo>>32)), uint32(v.Lo>>48)
			out[4], out[5], out[6] = uint32(uint16(v.Hi)), uint32(v.Hi)>>16, uint32(uint16(v.Hi>>32))
		} else {
			const id = 1<<24 - 1
			out[0], out[1], out[2] = uint32(v.Lo)&id, uint32(v.Lo>>24)&id, uint32(v.Lo>>48|v.Hi<<16)&id
			out[3], out[4] = uint32(v.Hi>>8)&id, uint32(v.Hi>>32)&id
		}
		n += int(v.Hi >> 56)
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
