package tokstream

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"tokpipe/pkg/internal/simd"
)

// AppendIDs appends ids in little-endian order, width bytes each. They must fit.
func AppendIDs(dst []byte, ids []uint32, width int) []byte {
	start := len(dst)
	dst = slices.Grow(dst, len(ids)*width)[:start+len(ids)*width]
	out := dst[start:]
	switch {
	case width == 2:
		simd.Narrow(out, ids)
	case cpu.IsBigEndian:
		_, _ = binary.Encode(out, binary.LittleEndian, ids) // there is room
	default:
		copy(out, memoryOf(ids))
	}
	return dst
}

// ParseIDs is the reverse of AppendIDs.
func ParseIDs(dst []uint32, data []byte, width int) []uint32 {
	start := len(dst)
	dst = slices.Grow(dst, len(data)/width)[:start+len(data)/width]
	out := dst[start:]
	switch {
	case width == 2:
		widen(out, data)
	case cpu.IsBigEndian:
		_, _ = binary.Decode(data, binary.LittleEndian, out) // there is enough
	default:
		copy(memoryOf(out), data)
	}
	return dst
}

func widen(dst []uint32, data []byte) {
	for ; len(dst) >= 4 && len(data) >= 8; dst, data = dst[4:], data[8:] {
		x := binary.LittleEndian.Uint64(data)
		dst[0], dst[1], dst[2], dst[3] = uint32(uint16(x)), uint32(x)>>16, uint32(uint16(x>>32)), uint32(x>>48)
	}
	for i := range dst {
		dst[i] = uint32(binary.LittleEndian.Uint16(data[2*i:]))
	}
}

func memoryOf(ids []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(ids))), 4*len(ids))
}
