package unigram

import (
	"math"
	"slices"

	"tokpipe/pkg/internal/huge"
	"tokpipe/pkg/internal/wordcache"
)

// longPiece is the size from which a piece's buffers are not kept for the next.
const longPiece = 1 << 20

// Encoder is a wordcache.Model. Use one for each goroutine.
//
// Its time is linear in a piece's length. Beside the piece's ids, it needs a few megabytes.
type Encoder struct {
	*Model
	double search[float64]
	single search[float32]
	sketch sketch
	memo   *memo // nil until enough text has come to be worth its memory
	seen   int

	// parts wait until there are enough of them for their loads from memory to overlap.
	parts [partsAtOnce]part
	ends  []uint32

	// The path through the present piece so far, and the sum of the scores of steps[:summed].
	steps  []uint32
	summed int
	sum    float64
	ids    []uint32
}

// part is the text between two places that no token crosses.
type part struct {
	start, end uint32
	key        key
	entry      *memoEntry // nil if the memo cannot have the part
}

const (
	// memoAfter is how many bytes an Encoder takes before it starts a memo.
	memoAfter   = 16 << 10
	partsAtOnce = 64
)

// NewEncoder returns an Encoder of m.
func (m *Model) NewEncoder() *Encoder {
	return &Encoder{Model: m, double: newSearch(m, math.Inf(1)), single: newSearch[float32](m, restartBeyond), sketch: sketch{Model: m}}
}

// Encode calls done with the ids of each piece. None may be empty.
func (e *Encoder) Encode(text []byte, pieces []wordcache.Piece, done func(wordcache.Piece, []uint32)) {
	e.findPaths(text, pieces, func(p wordcache.Piece, steps []uint32) {
		if !e.hasUnknown(steps) {
			done(p, steps)
			return
		}
		e.ids = e.ids[:0]
		e.resolve(text[p.Start:p.End], steps, func(t Token) { e.ids = append(e.ids, t.ID) })
		done(p, e.ids)
	})
}

// Divide finds no cuts, since the sum that a part starts with can change its ids.
func (e *Encoder) Divide([]byte) []uint64 { return nil }

// Token is an id, with the bytes of its piece that tokenizers gives as its offsets.
type Token struct {
	ID         uint32
	Start, End int
}

// Locate calls found with each token of a piece, in order.
func (e *Encoder) Locate(piece []byte, found func(Token)) {
	whole := []wordcache.Piece{{End: uint32(len(piece))}}
	e.findPaths(piece, whole, func(_ wordcache.Piece, steps []uint32) { e.resolve(piece, steps, found) })
}

// findPaths calls done with the steps of the best path through each piece, in order.
func (e *Encoder) findPaths(text []byte, pieces []wordcache.Piece, done func(wordcache.Piece, []uint32)) {
	if e.memo == nil {
		e.seen += len(text)
		if e.seen > memoAfter {
			e.memo = &huge.Make[memo](1)[0]
		}
	}
	unfinished := pieces
	flush := func(parts []part) {
		if e.memo != nil {
			e.memo.place(text, parts)
		}
		for i := range parts {
			part := &parts[i]
			if !e.recall(text, part) {
				e.search(text[part.start:part.end])
			}
			if part.end == unfinished[0].End {
				done(unfinished[0], e.steps)
				unfinished = unfinished[1:]
				e.steps = e.steps[:0]
				e.summed = 0
				e.sum = 0
			}
		}
	}
	waiting := 0
	for _, p := range pieces {
		for start := p.Start; start < p.End; {
			e.ends, _ = e.cutter.Append(e.ends[:0], text[start:p.End], start)
			for _, end := range e.ends {
				// A whole part would be built on the stack and copied, which stalls.
				e.parts[waiting].start = start
				e.parts[waiting].end = end
				start = end
				waiting++
				if waiting == partsAtOnce {
					flush(e.parts[:])
					waiting = 0
				}
			}
		}
	}
	flush(e.parts[:waiting])
	if len(text) > longPiece {
		e.steps = nil
		e.ids = nil
	}
}

// recall extends the path through a part by the memo, if that is sure to be right.
func (e *Encoder) recall(text []byte, p *part) bool {
	entry := p.entry
	if entry == nil {
		return false
	}
	if entry.key != p.key {
		entry.learn(&e.sketch, text[p.start:p.end], p.key)
	}
	// Most often the latest scores are not needed, since one step, even with its rounding, moves the sum by at most twice its score.
	if limit := float64(entry.holdsBelow); math.Abs(e.sum)+2*e.extreme*float64(len(e.steps)-e.summed) >= limit {
		e.addUp()
		if math.Abs(e.sum) >= limit {
			return false
		}
	}
	// Copying all is quicker than a call that copies some.
	size, steps := len(e.steps), entry.steps
	e.steps = slices.Grow(e.steps, memoSteps)
	*(*[memoSteps]uint32)(e.steps[size : size+memoSteps]) = steps
	e.steps = e.steps[:size+int(entry.count)]
	return true
}

// search extends the path through a part with the reference's own arithmetic.
func (e *Encoder) search(text []byte) {
	e.addUp()
	if e.sentencePiece {
		var sum float32
		e.steps, sum = e.single.run(e.steps, text, float32(e.sum))
		e.sum = float64(sum)
	} else {
		e.steps, e.sum = e.double.run(e.steps, text, e.sum)
	}
	e.summed = len(e.steps)
}

// addUp brings the sum up to date.
func (e *Encoder) addUp() {
	for _, step := range e.steps[e.summed:] {
		// Rounding the double sum of two singles gives their single sum.
		e.sum = e.rounded(e.sum + e.scores[step])
	}
	e.summed = len(e.steps)
}

// isUnknown is also true of the unknown token itself, which tokenizers finds in a text that spells it.
func (m *Model) isUnknown(step uint32) bool { return step >= m.firstStray || step == m.unknown }

func (m *Model) hasUnknown(steps []uint32) bool {
	for _, step := range steps {
		if m.isUnknown(step) {
			return true
		}
	}
	return false
}

// resolve turns steps into tokens. Unknown steps in a row count as one.
func (m *Model) resolve(piece []byte, steps []uint32, found func(Token)) {
	start, end := 0, 0
	for i, step := range steps {
		end += int(m.sizes[step])
		switch {
		case !m.isUnknown(step):
			found(Token{step, start, end})
		case i+1 < len(steps) && m.isUnknown(steps[i+1]):
			continue
		default:
			m.resolveUnknown(piece, start, end, found)
		}
		start = end
	}
}

func (m *Model) resolveUnknown(piece []byte, start, end int, found func(Token)) {
	text := piece[start:end]
	// tokenizers looks the joined text up once more.
	if id := m.trie.find(text); id < m.firstStray && !m.sentencePiece {
		found(Token{id, start, end})
		return
	}
	if slices.ContainsFunc(text, func(b byte) bool { return m.fallback[b] == NoID }) {
		found(Token{m.unknown, start, end})
		return
	}
	for _, b := range text {
		found(Token{m.fallback[b], start, end})
	}
}
