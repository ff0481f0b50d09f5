package simd

import "encoding/binary"

const (
	// Span is the most text that one call of Classify takes.
	Span = 4096
	// Sets is how many sets of ASCII characters it tells apart.
	Sets = 8
	// NonASCII and Continuation are the planes after those of the sets: the bytes
	// from 0x80 up, and those that continue a UTF-8 character.
	NonASCII     = Sets
	Continuation = Sets + 1

	block = 64
)

// Plane has one bit for each byte of a span, and room to read a word at any of them.
type Plane [Span/8 + 8]byte

// Planes is what Classify fills.
type Planes [Sets + 2]Plane

// Word returns the bits of the 64 bytes from 64*i.
func (p *Plane) Word(i int) uint64 { return binary.LittleEndian.Uint64(p[i&63*8:]) }

// SetWord is the reverse of Word.
func (p *Plane) SetWord(i int, bits uint64) { binary.LittleEndian.PutUint64(p[i&63*8:], bits) }

// At returns the bits of at least 57 bytes, from byte i on.
func (p *Plane) At(i uint) uint64 { return binary.LittleEndian.Uint64(p[i>>3&511:]) >> (i & 7) }

// ASCIISets is up to eight sets of ASCII characters.
type ASCIISets struct {
	// Bit h of nibbles[k][l] says that set k has the character 16h+l, so that one
	// byte shuffle looks up 32 characters.
	nibbles [Sets][16]byte
	// Byte k of lanes[c] is 1 if set k has c, so that eight shifted entries add
	// up to one byte of each plane.
	lanes [256]uint64
}

// NewASCIISets makes a set of the characters of each string.
func NewASCIISets(members [Sets]string) *ASCIISets {
	s := new(ASCIISets)
	for k, set := range members {
		for _, c := range []byte(set) {
			s.nibbles[k][c&15] |= 1 << (c >> 4)
			s.lanes[c] |= 1 << (8 * k)
		}
	}
	return s
}

// Classify sets bit i of plane k if set k has text[i]. The last block of 64 is filled up with NULs.
func Classify(planes *Planes, text []byte, sets *ASCIISets) {
	_ = planes[0][:(len(text)+block-1)/block*8+8]
	whole := len(text) &^ (block - 1)
	classifyBlocks(planes, 0, text[:whole], sets)
	if whole < len(text) {
		var last [block]byte
		copy(last[:], text[whole:])
		classifyBlocks(planes, whole/8, last[:], sets)
	}
}

func classifyBlocks(planes *Planes, at int, text []byte, sets *ASCIISets) {
	if vector {
		classifyVector(&planes[0][at], text, &sets.nibbles)
	} else {
		classifyGo(planes, at, text, sets)
	}
}

func classifyGo(planes *Planes, at int, text []byte, sets *ASCIISets) {
	const highs, gather = 0x8080808080808080, 0x0002040810204081
	t := &sets.lanes
	for ; len(text) >= 8; text, at = text[8:], at+1 {
		i := at & 511
		bits := t[text[0]] + t[text[1]]*2 + (t[text[2]]+t[text[3]]*2)*4 +
			(t[text[4]]+t[text[5]]*2+(t[text[6]]+t[text[7]]*2)*4)*16
		planes[0][i], planes[1][i], planes[2][i], planes[3][i] = byte(bits), byte(bits>>8), byte(bits>>16), byte(bits>>24)
		planes[4][i], planes[5][i], planes[6][i], planes[7][i] = byte(bits>>32), byte(bits>>40), byte(bits>>48), byte(bits>>56)
		x := binary.LittleEndian.Uint64(text)
		planes[NonASCII][i] = byte(x & highs * gather >> 56)
		planes[Continuation][i] = byte(x &^ (x << 1) & highs * gather >> 56)
	}
}
