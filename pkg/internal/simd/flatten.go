package simd

import "math/bits"

// WindowSize is how many bits of a Window count.
const WindowSize = 56

// Window is a set of offsets: Base+i for each bit i of Bits.
type Window struct {
	Bits uint64
	Base uint32
}

// bitPlaces[b] lists the set bits of b, so that a vector store turns eight bits into offsets with no branch.
//
//nolint:unused // the assembly reads it
var bitPlaces = func() (places [256][8]byte) {
	for b := range places {
		for n, rest := 0, uint8(b); rest != 0; n, rest = n+1, rest&(rest-1) {
			places[b][n] = byte(bits.TrailingZeros8(rest))
		}
	}
	return places
}()

// Flatten appends the windows' offsets to dst, which must have room for them
// and 8 more; most is an upper bound on their number.
func Flatten(dst []uint32, windows []Window, most int) []uint32 {
	free := dst[len(dst) : len(dst)+most+8]
	if vector {
		return dst[:len(dst)+flattenVector(free, windows)]
	}
	return dst[:len(dst)+flattenGo(free, windows)]
}

func flattenGo(dst []uint32, windows []Window) (n int) {
	for _, w := range windows {
		for rest := w.Bits; rest != 0; rest &= rest - 1 {
			dst[n] = w.Base + uint32(bits.TrailingZeros64(rest))
			n++
		}
	}
	return n
}
