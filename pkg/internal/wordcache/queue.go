package wordcache

import (
	"math/bits"
	"slices"

	"tokpipe/pkg/internal/huge"
	"tokpipe/pkg/internal/simd"
)

const (
	// A batch has so many new words that the model's tables stay near while it takes them.
	batchPieces = 40 << 10
	batchBytes  = 320 << 10
	// LongestPiece is the most that goes into a batch undivided.
	LongestPiece = simd.Span
)

// Sink takes the ids of documents in order, each in one or more parts. They are valid during the call.
type Sink func(ids []uint32, endsDocument bool)

// Queue encodes documents. It gathers pieces across texts and documents, and
// takes each batch through the tables, the model and out, one loop at a time.
// Use one for each goroutine.
type Queue struct {
	cache  *Cache
	cutter *PairCutter
	sink   Sink

	// The batch. Its text may go on past the last bound, with what the cutter has yet to cut.
	lookup
	breaks []int // the pieces before which a document ends
	out    []uint32
}

// NewQueue returns a Queue that writes to sink. The cutter may be nil.
func (c *Cache) NewQueue(model Model, cutter *PairCutter, sink Sink) *Queue {
	q := &Queue{cache: c, cutter: cutter, sink: sink}
	q.lookup = lookup{model: model, packing: c.packing, density: &c.density, bounds: []uint32{0}}
	q.answer = q.keep
	return q
}

// Add adds valid UTF-8 to the current document. With a nil Splitter it is one word.
func (q *Queue) Add(text []byte, s Splitter) {
	switch {
	case s != nil:
		q.split(text, s)
	case q.cutter != nil:
		q.addUncut(text)
	case len(text) > 0:
		q.addWord(text)
	}
}

// AddID adds one id to the current document.
func (q *Queue) AddID(id uint32) {
	waiting := q.uncut()
	q.text = appendLiteral(q.text, id)
	switch {
	case waiting == 0:
		q.endPiece()
	case waiting > simd.Span:
		q.cutWaiting()
	}
}

// EndDocument ends the current document.
func (q *Queue) EndDocument() {
	q.cutWaiting()
	q.breaks = append(q.breaks, len(q.bounds)-1)
}

// Flush gives the sink all that was added.
func (q *Queue) Flush() {
	q.cutWaiting()
	q.encodeBatch()
}

// uncut is how many bytes wait for the cutter.
func (q *Queue) uncut() int { return len(q.text) - int(q.bounds[len(q.bounds)-1]) }

// addUncut lets a short text wait for the cutter, which then takes many lines and the ids between them in one call.
func (q *Queue) addUncut(text []byte) {
	if len(text) >= simd.Span {
		q.split(text, q.cutter)
		return
	}
	// The cutter sees where a literal ends, but not where a text does.
	if q.uncut() > 0 && q.text[len(q.text)-1] != literalEnd {
		q.cutWaiting()
	}
	alone := q.uncut() == 0
	q.text = append(q.text, text...)
	if alone && len(text) > 0 && len(text) <= simd.KeyBytes {
		q.endPiece()
	}
}

func (q *Queue) cutWaiting() {
	if q.uncut() == 0 {
		return
	}
	for q.uncut() > 0 {
		start := q.bounds[len(q.bounds)-1]
		q.bounds, _ = q.cutter.Append(q.bounds, q.text[start:], start)
	}
	q.encodeIfFull()
}

func (q *Queue) split(text []byte, s Splitter) {
	q.cutWaiting()
	for len(text) > 0 {
		var done int
		base := uint32(len(q.text))
		q.bounds, done = s.Append(q.bounds, text, base)
		last := int(q.bounds[len(q.bounds)-2] - base)
		if done-last > LongestPiece {
			q.bounds = q.bounds[:len(q.bounds)-1]
			q.text = append(q.text, text[:last]...)
			q.addWord(text[last:done])
		} else {
			q.text = append(q.text, text[:done]...)
			q.encodeIfFull()
		}
		text = text[done:]
	}
}

func (q *Queue) addWord(word []byte) {
	start := 0
	if len(word) > LongestPiece {
		for i, cuts := range q.model.Divide(word) {
			for ; cuts != 0; cuts &= cuts - 1 {
				end := 64*i + bits.TrailingZeros64(cuts)
				q.addPart(word[start:end])
				start = end
			}
		}
	}
	q.addPart(word[start:])
}

// addPart passes the tables by with a part that is too long for them.
func (q *Queue) addPart(part []byte) {
	if len(part) <= LongestPiece {
		q.text = append(q.text, part...)
		q.endPiece()
		return
	}
	q.encodeBatch()
	q.model.Encode(part, []Piece{{End: uint32(len(part))}}, func(_ Piece, ids []uint32) { q.sink(ids, false) })
}

func (q *Queue) endPiece() {
	q.bounds = append(q.bounds, uint32(len(q.text)))
	q.encodeIfFull()
}

func (q *Queue) encodeIfFull() {
	if len(q.bounds) >= batchPieces || len(q.text) >= batchBytes {
		q.encodeBatch()
	}
	if len(q.text) > 2*simd.Span && cap(q.text) < batchBytes {
		q.moveIn()
	}
}

// room is a Queue's large buffers. They fit one huge page, and so cost one page fault and one entry of the TLB.
type room struct {
	hot    simd.Hot
	values [batchPieces + 2*simd.Span]simd.Value
	bounds [batchPieces + 2*simd.Span]uint32
	text   [batchBytes + 4*simd.Span]byte

	unknown [mostUnknown + runPieces]word
	asked   [mostUnknown + runPieces]Piece
}

// moveIn gives the buffers their full size at once, which a short text has no need of.
func (q *Queue) moveIn() {
	r := &huge.Make[room](1)[0]
	q.hot = &r.hot
	q.values = r.values[:0]
	q.bounds = append(r.bounds[:0], q.bounds...)
	q.text = append(r.text[:0], q.text...)
	q.unknown = r.unknown[:0]
	q.asked = r.asked[:0]
	q.ids = make([]uint32, 0, 8*mostUnknown)
	q.out = make([]uint32, 0, 16*runPieces)
}

// encodeBatch keeps what it has done when a table fills up. Were it to start again,
// many workers with new words could fill each table before any of them finished.
func (q *Queue) encodeBatch() {
	if q.hot == nil {
		q.hot = new(simd.Hot) // The text is too short to have moved in.
	}
	done, breaks := 0, q.breaks
	for full := true; full; {
		t := q.cache.enter()
		stop := q.run(t, done)
		for ; len(breaks) > 0 && breaks[0] <= stop; breaks = breaks[1:] {
			q.emit(t, done, breaks[0], true)
			done = breaks[0]
		}
		if done < stop {
			q.emit(t, done, stop, false)
			done = stop
		}
		full = stop < len(q.values)
		if full {
			q.cache.replace(t)
		}
		t.leave()
	}
	q.text = q.text[:0]
	q.bounds = q.bounds[:1]
	q.breaks = q.breaks[:0]
}

// emit gives the sink the ids of some pieces, a run at a time.
func (q *Queue) emit(t *table, from, to int, endsDocument bool) {
	for last := false; !last; from += runPieces {
		end := min(from+runPieces, to)
		last = end == to
		q.out = slices.Grow(q.out, int(q.bounds[end]-q.bounds[from])*int(q.density.Load())+simd.EmitSlack)
		q.sink(simd.Emit(q.out, q.values[from:end], t.words, q.packing), last && endsDocument)
	}
}
