package split

import (
	"math/bits"

	"tokpipe/pkg/internal/simd"
)

// A window is the bytes of text from a piece's start on, one bit each. No pattern
// looks back, so a window needs no state from the one before. Each function here
// returns the starts of pieces that are certain from the bytes in seen. m<<1
// marks what follows m, and m>>1 what comes before it.

// first keeps the first bit of each run.
func first(m uint64) uint64 { return m &^ (m << 1) }

// fill extends each bit of seeds, which lie within runs, to the end of its run.
func fill(seeds, runs uint64) uint64 { return ((seeds + runs) ^ runs | seeds) & runs }

// upTo keeps the bits of seen before the first of hard.
func upTo(seen, hard uint64) uint64 { return seen & (hard&-hard - 1) }

// certain drops from seen the inside of a run of whitespace at its end, since
// how that splits depends on what comes next.
func certain(seen, blanks uint64) uint64 {
	return seen & (1<<(uint(bits.Len64((seen&^blanks)<<1|1))&63) - 1)
}

// digitStarts cuts each run of digits into pieces of the pattern's length.
func (s *Splitter) digitStarts(digits uint64) uint64 {
	if s.digits == 1 {
		return digits
	}
	fourth := digits & (digits << 1) & (digits << 2)
	starts := first(digits)
	next := starts << 3 & fourth
	for starts |= next; next<<3&fourth != 0; starts |= next {
		next = next << 3 & fourth
	}
	return starts
}

func (s *Splitter) gpt2Starts(text []byte, at uint, seen uint64) uint64 {
	p := &s.planes
	letters, digits, blanks := p[letterPlane].At(at), p[digitPlane].At(at), p[whitePlane].At(at)
	seen = upTo(seen, s.painted[hardKind].At(at)&p[simd.NonASCII].At(at))
	signs, visible := ^(letters | digits | blanks), ^blanks
	var starts uint64
	if s.digitsCutText {
		starts, visible = digits, visible&^digits
	}
	starts |= (first(letters)|first(digits)|first(signs))&^(p[spacePlane].At(at)<<1) | first(blanks) | blanks&(visible>>1)
	if quotes := p[apostrophePlane].At(at) & starts & seen; quotes != 0 {
		starts = s.cutContractions(text[at:], starts, quotes)
	}
	return starts & certain(seen, blanks)
}

// cutContractions makes a piece of each contraction that begins at one of quotes.
func (s *Splitter) cutContractions(text []byte, starts, quotes uint64) uint64 {
	for ; quotes != 0; quotes &= quotes - 1 {
		i := bits.TrailingZeros64(quotes)
		if end := s.contractionEnd(text, i); end > i {
			starts = starts&^(2<<i) | 1<<end
		}
	}
	return starts
}

// joinContractions ends a word with each contraction that begins at one of quotes.
func (s *Splitter) joinContractions(text []byte, starts, quotes uint64) uint64 {
	for ; quotes != 0; quotes &= quotes - 1 {
		i := bits.TrailingZeros64(quotes)
		if end := s.contractionEnd(text, i); end > i {
			starts = starts&^(1<<end-1<<i) | 1<<end
			quotes &^= 1 << end // a word takes only one
		}
	}
	return starts
}

// blankStarts returns the starts in whitespace: of a run, after its last
// newline, and at its last character if that can go with the visible one after it.
func blankStarts(blanks, newlines, visible uint64) uint64 {
	flat := blanks &^ newlines
	indents := ((blanks & newlines) << 1) & flat
	// An indent that another newline follows is inside a piece.
	for ends := (indents + flat) & newlines; ends != 0; ends &= ends - 1 {
		indents &^= 1 << (uint(bits.Len64(indents&(ends&-ends-1))-1) & 63)
	}
	return first(blanks) | indents | flat&(visible>>1)
}

// llama3Starts serves the o200k family too.
func (s *Splitter) llama3Starts(text []byte, at uint, seen uint64) uint64 {
	p := &s.planes
	letters, digits, blanks := p[letterPlane].At(at), p[digitPlane].At(at), p[whitePlane].At(at)
	newlines, high, continuation := p[newlinePlane].At(at), p[simd.NonASCII].At(at), p[simd.Continuation].At(at)
	hard := s.painted[hardKind].At(at) & high

	signs := ^(letters | digits | blanks)
	tails := fill(newlines&(signs<<1), newlines|p[extraPlane].At(at))
	signStarts := first(signs&^tails) &^ (p[spacePlane].At(at) << 1)
	afterLoneSign := (signStarts<<1 + continuation) &^ continuation
	starts := signStarts | first(letters)&^((blanks&^newlines)<<1)&^afterLoneSign |
		s.digitStarts(digits) | blankStarts(blanks&^tails, newlines, ^blanks)

	quotes := p[apostrophePlane].At(at) & seen
	if s.family == o200k {
		capitals := p[upperPlane].At(at)
		starts |= capitals & ((letters &^ capitals) << 1)
		marks := s.painted[markKind].At(at) & high
		hard |= capitals&((s.painted[caselessKind].At(at)&high|marks)<<1) | marks&^(letters<<1)
		if afterLetter := quotes & (letters << 1); afterLetter != 0 {
			starts = s.joinContractions(text[at:], starts, afterLetter)
		}
	} else if atStart := quotes & starts; atStart != 0 {
		starts = s.cutContractions(text[at:], starts, atStart)
	}
	return starts & certain(upTo(seen, hard), blanks&^tails)
}

func (s *Splitter) deepSeekStarts(at uint, seen uint64) uint64 {
	p := &s.planes
	letters, digits, blanks := p[letterPlane].At(at), p[digitPlane].At(at), p[whitePlane].At(at)
	newlines, high := p[newlinePlane].At(at), p[simd.NonASCII].At(at)
	seen = upTo(seen, s.painted[hardKind].At(at)&high|p[extraPlane].At(at))
	cjk := s.painted[caselessKind].At(at) & high

	signs := ^(letters | digits | blanks)
	letters &^= cjk
	tails := fill(newlines&(signs<<1), newlines)
	signStarts := first(signs) &^ (p[spacePlane].At(at) << 1)
	// A lone ASCII sign takes the ASCII letters after it, and no others.
	asciiLetters := letters &^ high
	joined := ((signStarts &^ high) << 1) & asciiLetters
	letterStarts := first(letters)&^((blanks&^newlines)<<1)&^joined | (joined+asciiLetters)&letters&high
	starts := signStarts | letterStarts | first(cjk) | s.digitStarts(digits) | blankStarts(blanks&^tails, newlines, letters|signs)
	return starts & certain(seen, blanks&^tails)
}
