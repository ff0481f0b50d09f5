package split

import (
	"math/bits"
	"slices"

	"tokpipe/pkg/internal/simd"
)

// The planes of ASCII classes. paint adds the other characters to the first two.
const (
	letterPlane = iota
	upperPlane
	digitPlane
	spacePlane
	newlinePlane
	whitePlane
	apostrophePlane
	extraPlane // the slash for o200k; control characters for DeepSeek
)

// scalarBelow is the length under which a text is not worth classifying.
const scalarBelow = 16

// Splitter splits by one Pattern. Use one for each goroutine.
type Splitter struct {
	Pattern
	classes *classTable
	letters class
	sets    *simd.ASCIISets
	kinds   [256]paintKind

	planes  simd.Planes
	painted [kindCount]simd.Plane
	windows []simd.Window
}

// NewSplitter returns a Splitter for p.
func (p *Pattern) NewSplitter() *Splitter {
	s := &Splitter{Pattern: *p, classes: regexClasses(), letters: letter}
	if p.digitsCutText {
		s.classes = digitsClasses()
	}
	if p.marksAreLetters {
		s.letters |= mark
	}
	members := [simd.Sets]string{
		letterPlane: s.ascii(letter), upperPlane: s.ascii(upper), digitPlane: s.ascii(digit), spacePlane: " ",
		newlinePlane: "\r\n", whitePlane: s.ascii(white), apostrophePlane: "'",
	}
	switch p.family {
	case o200k:
		members[extraPlane] = "/"
	case deepSeek:
		members[extraPlane] = s.ascii(0)
	}
	s.sets = simd.NewASCIISets(members)
	for c := range s.kinds {
		s.kinds[c] = s.kindOf(class(c))
	}
	return s
}

// ascii lists the ASCII characters of a class, or for 0 those of none.
func (s *Splitter) ascii(set class) string {
	var members []byte
	for b, c := range s.classes[:128] {
		if c&set != 0 || c == set {
			members = append(members, byte(b))
		}
	}
	return string(members)
}

// Append finds the pieces in about the first 4 KiB of text, at least one, and
// appends base plus the end of each. It returns the last end: call again with
// the text from there. The text must be valid UTF-8 and not empty.
func (s *Splitter) Append(ends []uint32, text []byte, base uint32) (_ []uint32, done int) {
	if len(text) < scalarBelow {
		for done < len(text) {
			done = s.pieceEnd(text, done)
			ends = append(ends, base+uint32(done))
		}
		return ends, done
	}
	size := min(len(text), simd.Span)
	simd.Classify(&s.planes, text[:size], s.sets)
	s.paint(text, size)
	stop := size
	if size < len(text) {
		stop -= simd.WindowSize
	}
	windows := s.windows[:0]
	for done < stop {
		var starts uint64
		seen := uint64(1)<<(min(size-done, simd.WindowSize)&63) - 1
		switch s.family {
		case gpt2:
			starts = s.gpt2Starts(text, uint(done), seen)
		case deepSeek:
			starts = s.deepSeekStarts(uint(done), seen)
		default:
			starts = s.llama3Starts(text, uint(done), seen)
		}
		starts &^= 1
		if starts != 0 {
			windows = append(windows, simd.Window{Bits: starts, Base: base + uint32(done)})
			done += bits.Len64(starts) - 1
		} else {
			done = s.pieceEnd(text, done)
			windows = append(windows, simd.Window{Bits: 1, Base: base + uint32(done)})
		}
	}
	s.windows = windows
	return simd.Flatten(slices.Grow(ends, size+8), windows, size), done
}
