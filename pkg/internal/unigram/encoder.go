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
// Its time is linear in a piece's length. Beside the ids, it needs four bytes for each byte of the longest part.
type Encoder struct {
	*Model
	double search[float64]
	single search[float32]
	memo   *memo // nil until enough text has come to be worth its memory
	seen   int

	ends, steps, ids []uint32
}

// memoAfter is how many bytes an Encoder takes before it starts a memo.
const memoAfter = 16 << 10

// NewEncoder returns an Encoder of m.
func (m *Model) NewEncoder() *Encoder {
	return &Encoder{Model: m, double: newSearch(m, math.Inf(1)), single: newSearch[float32](m, restartBeyond)}
}

// Encode calls done with the ids of each piece.
func (e *Encoder) Encode(text []byte, pieces []wordcache.Piece, done func(wordcache.Piece, []uint32)) {
	for _, p := range pieces {
		done(p, e.IDs(text[p.Start:], int(p.End-p.Start)))
	}
}

// Divide finds no cuts, since the sum that a part starts with can change its ids.
func (e *Encoder) Divide([]byte) []uint64 { return nil }

// IDs returns the ids of the piece text[:size], which are valid until the next call. It is quicker if text goes on.
func (e *Encoder) IDs(text []byte, size int) []uint32 {
	ids := e.path(text, size)
	if slices.ContainsFunc(ids, e.isUnknown) {
		e.ids = e.ids[:0]
		e.resolve(text[:size], ids, func(t Token) { e.ids = append(e.ids, t.ID) })
		ids = e.ids
	}
	if size > longPiece {
		e.steps, e.ids, e.double.last, e.single.last = nil, nil, nil, nil
	}
	return ids
}

// Token is an id, with the bytes of its piece that tokenizers gives as its offsets.
type Token struct {
	ID         uint32
	Start, End int
}

// Locate calls found with each token of a piece, in order.
func (e *Encoder) Locate(piece []byte, found func(Token)) {
	e.resolve(piece, e.path(piece, len(piece)), found)
}

// path returns the steps of the best path through text[:size].
func (e *Encoder) path(text []byte, size int) []uint32 {
	if e.memo == nil {
		e.seen += size
		if e.seen > memoAfter {
			e.memo = &huge.Make[memo](1)[0]
		}
	}
	e.steps = e.steps[:0]
	sum := 0.0
	for start := 0; start < size; {
		e.ends, _ = e.cutter.Append(e.ends[:0], text[start:size], uint32(start))
		for _, end := range e.ends {
			sum = e.addPart(text[start:], int(end)-start, sum)
			start = int(end)
		}
	}
	return e.steps
}

// addPart appends the steps of the part text[:size], and returns sum with their scores added.
func (e *Encoder) addPart(text []byte, size int, sum float64) float64 {
	if e.memo == nil || size >= keyBytes {
		return e.addSearched(text[:size], sum)
	}
	key := keyOf(text, size)
	entry := e.memo.entry(key)
	if entry.key != key {
		steps, total := e.double.run(text[:size], 0)
		*entry = memoEntry{key: key, count: uint32(len(steps))}
		if len(steps) <= memoSteps {
			entry.holdsBelow = holdsBelow(&e.double, steps, size)
			copy(entry.steps[:], steps)
		}
		if sum == 0 && !e.sentencePiece {
			e.steps = append(e.steps, steps...)
			return total
		}
	}
	if math.Abs(sum) >= float64(entry.holdsBelow) {
		return e.addSearched(text[:size], sum)
	}
	for _, step := range entry.steps[:entry.count] {
		e.steps = append(e.steps, step)
		// Rounding the double sum of two singles gives their single sum.
		sum = e.rounded(sum + e.scores[step])
	}
	return sum
}

// addSearched is addPart by the reference's own arithmetic.
func (e *Encoder) addSearched(part []byte, sum float64) float64 {
	if e.sentencePiece {
		steps, total := e.single.run(part, float32(sum))
		e.steps = append(e.steps, steps...)
		return float64(total)
	}
	steps, total := e.double.run(part, sum)
	e.steps = append(e.steps, steps...)
	return total
}

// isUnknown is also true of the unknown token itself, which tokenizers finds in a text that spells it.
func (m *Model) isUnknown(step uint32) bool { return step >= m.firstStray || step == m.unknown }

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
	if id := m.trie.find(text); id != NoID && !m.sentencePiece {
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
