package engine

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/wordcache"
)

// A loss mask needs to know which tokens overlap a few spans of the text. The reference keeps an
// offset for every byte through every step. We follow only the spans' bounds, as far as the text
// that the model is given. There each id stands for a fixed number of bytes, its width, so the
// word cache and the merges need not know of offsets at all. Only plain BPE has such widths. With
// any other model each id has the width 1, and its locator encodes each piece, past the cache.

// Trace is what AddTraced is told of a text, and what it finds.
type Trace struct {
	// Bounds are the starts and ends of spans, in turn and in order. AddTraced changes them from
	// bytes of the text to sums of Widths. A token then overlaps a span if it does by the reference's offsets.
	Bounds []int
	Fences []Fence

	// Width is set to the sum for all the text's ids.
	Width int
	// Fenced is set to the number of added tokens that stayed text.
	Fenced int
}

// Fence keeps some added tokens as plain text, wherever they overlap some spans.
type Fence struct {
	// Bounds are the starts and ends of the spans, in turn and in order.
	Bounds []int
	Holds  func(*added.Token) bool
}

// Overlaps reports whether one of the spans overlaps the bytes from start to end.
func (f *Fence) Overlaps(start, end int) bool {
	next := sort.SearchInts(f.Bounds, start+1)
	return next%2 == 1 || next < len(f.Bounds) && f.Bounds[next] < end
}

// Widths has the width of each id. It is made at the first call.
func (p *Pipeline) Widths() []uint32 {
	p.measure.Do(func() {
		p.widths = make([]uint32, p.Vocab.Len())
		if _, fixed := p.model.(bpeModel); !fixed {
			for id := range p.widths {
				p.widths[id] = 1
			}
			return
		}
		fallsBack := p.Spec.Model.ByteFallback && !p.plan.bytes
		for id := range p.widths {
			token := p.Vocab.Token(uint32(id))
			width := max(p.plan.textLength(token), 1)
			if _, isByte := fallbackByte(token); isByte && fallsBack {
				width = 1
			}
			p.widths[id] = uint32(width)
		}
	})
	return p.widths
}

// A tracedSink is a pieceSink that also takes the places in the piece, and settles them all.
type tracedSink func(piece []byte, first bool, places []int)

// tracer is the steps before the queue once more, so that those of a plain text have nothing to carry.
type tracer struct {
	plan   *plan
	model  *bpe.Model // nil if there is a locator
	locate locator
	tokens []located
	// countDrops is nil unless the locator leaves characters out.
	countDrops func(piece []byte)
	queue      *wordcache.Queue
	splitter   wordcache.Splitter
	normalizer *Normalizer
	movers     []mover
	stages     tracedSink
	widths     []uint32
	// unknownWidth is that of a symbol which the model lacks, or -1 if it lacks none.
	unknownWidth int

	trace   *Trace
	settled int // how many of its Bounds are final
	// fences are those of the trace, in the normalized text that is being cut.
	fences []Fence
	// The cutters ask these which tokens stay text.
	rawAsText, normalizedAsText func(token *added.Token, start, end int) bool
}

func newTracer(p *Pipeline, queue *wordcache.Queue) *tracer {
	t := &tracer{plan: p.plan, locate: p.model.newLocator(), queue: queue, normalizer: p.plan.newNormalizer(), widths: p.Widths()}
	for _, step := range p.plan.rewrites {
		t.movers = append(t.movers, step.newMover())
	}
	t.splitter = p.plan.newSplitter()
	if fixed, ok := p.model.(bpeModel); ok {
		t.model = fixed.Model
		t.unknownWidth = p.unknownWidth(fixed)
		t.stages = t.addPiece
	} else {
		t.stages = t.locatePiece
		if count := p.newDropCounter(); count != nil {
			t.countDrops = func(piece []byte) { p.dropped.Add(int64(count(piece))) }
		}
	}
	// A locator takes one piece at a time, and unknown symbols are fused only within a piece.
	if t.splitter != nil && (t.locate != nil || t.unknownWidth > 0) {
		t.stages = t.connect(fastStage(p.plan.splitter), t.stages)
		t.splitter = nil
	}
	for _, s := range slices.Backward(p.plan.stages) {
		t.stages = t.connect(s, t.stages)
	}
	t.rawAsText = func(token *added.Token, start, end int) bool { return t.isFenced(t.trace.Fences, token, start, end) }
	t.normalizedAsText = func(token *added.Token, start, end int) bool {
		// A prefix that the normalizer gave the token may be a space of the text before it.
		return t.isFenced(t.fences, token, max(start, end-len(token.Content)), end)
	}
	return t
}

func (p *Pipeline) unknownWidth(m bpeModel) int {
	switch {
	case m.CoversAllText():
		return -1
	case p.Drops:
		return 0
	}
	id, _ := p.Vocab.Find(*p.Spec.Model.UnknownToken)
	return int(p.Widths()[id])
}

// AddTraced is Add for a text with a Trace.
func (e *Encoder) AddTraced(text []byte, specials added.Specials, trace *Trace) {
	if e.tracer == nil {
		e.tracer = newTracer(e.pipeline, e.queue)
	}
	e.tracer.add(text, &specials, trace)
	e.queue.EndDocument()
	if len(text) > longText {
		e.tracer = nil // Otherwise it would keep its copies of the text.
	}
}

func (t *tracer) add(text []byte, specials *added.Specials, trace *Trace) {
	t.trace = trace
	t.settled = 0
	trace.Width = 0
	trace.Fenced = 0
	asItIs := t.model != nil && t.plan.onlyReplaces != nil && !bytes.Contains(text, t.plan.onlyReplaces)
	cursor := added.Cursor{AsText: t.rawAsText}
	places := trace.Bounds
	for first := true; ; first = false {
		plain, token := t.plan.raw.Next(&cursor, text, specials)
		start := offsetIn(text, plain)
		inside := takePlaces(&places, start, start+len(plain))
		if asItIs {
			t.addPiece(plain, first, inside)
		} else {
			t.clipFences(start, start+len(plain))
			t.addNormalized(t.normalize(plain, inside), first, specials, inside)
		}
		if token == nil {
			t.settle(places, trace.Width)
			return
		}
		t.addToken(token, takePlaces(&places, start+len(plain), cursor.Done()))
	}
}

// offsetIn is where part, which was sliced from text, starts.
func offsetIn(text, part []byte) int { return cap(text) - cap(part) }

// takePlaces takes those before end off the list, and counts them from start. One in text that was left out becomes 0.
func takePlaces(places *[]int, start, end int) (taken []int) {
	all := *places
	n := 0
	for ; n < len(all) && all[n] < end; n++ {
		all[n] = max(all[n]-start, 0)
	}
	*places = all[n:]
	return all[:n]
}

// settle makes the next places final.
func (t *tracer) settle(places []int, at int) {
	for i := range places {
		places[i] = at
	}
	t.settled += len(places)
}

// clipFences sets fences to what lies in the text from start to end.
func (t *tracer) clipFences(start, end int) {
	count := len(t.trace.Fences)
	if t.plan.normalized == nil {
		count = 0
	}
	t.fences = slices.Grow(t.fences[:0], count)[:count]
	for i := range t.fences {
		whole := &t.trace.Fences[i]
		bounds := t.fences[i].Bounds[:0]
		for j := sort.SearchInts(whole.Bounds, start+1) &^ 1; j < len(whole.Bounds) && whole.Bounds[j] < end; j += 2 {
			bounds = append(bounds, max(whole.Bounds[j], start)-start, min(whole.Bounds[j+1], end)-start)
		}
		t.fences[i] = Fence{Bounds: bounds, Holds: whole.Holds}
	}
}

func (t *tracer) isFenced(fences []Fence, token *added.Token, start, end int) bool {
	for i := range fences {
		if fences[i].Overlaps(start, end) && fences[i].Holds(token) {
			t.trace.Fenced++
			return true
		}
	}
	return false
}

// normalize moves places and the fences along.
func (t *tracer) normalize(text []byte, places []int) []byte {
	return t.normalizer.apply(text, func(step int, src, out []byte) {
		if len(places) > 0 {
			t.movers[step](src, out, places)
		}
		for _, fence := range t.fences {
			if len(fence.Bounds) > 0 {
				t.movers[step](src, out, fence.Bounds)
			}
		}
	})
}

func (t *tracer) addNormalized(text []byte, first bool, specials *added.Specials, places []int) {
	cursor := added.Cursor{AsText: t.normalizedAsText}
	for ; ; first = false {
		plain, token := t.plan.normalized.Next(&cursor, text, specials)
		start := offsetIn(text, plain)
		if len(plain) > 0 {
			t.stages(plain, first, takePlaces(&places, start, start+len(plain)))
		}
		if token == nil {
			t.settle(places, t.trace.Width)
			return
		}
		t.addToken(token, takePlaces(&places, start+len(plain), cursor.Done()))
	}
}

// addToken counts the whitespace that a token strips as part of it, as the reference does.
func (t *tracer) addToken(token *added.Token, places []int) {
	t.queue.AddID(token.ID)
	t.passWhole(places, int(t.widths[token.ID]))
}

// passWhole settles the places in something that is one token, or none. A span that holds any of it holds it all.
func (t *tracer) passWhole(places []int, width int) {
	for i, place := range places {
		places[i] = t.trace.Width
		endsSpan := t.settled%2 == 1
		if endsSpan && place > 0 {
			places[i] += width
		}
		t.settled++
	}
	t.trace.Width += width
}

// connect returns a stage that passes each piece on with its places.
func (t *tracer) connect(s stage, next tracedSink) tracedSink {
	var text []byte
	var places []int
	var move mover
	if s.newMover != nil {
		move = s.newMover()
	}
	run := s.connect(func(piece []byte, first bool) {
		if move == nil {
			start := offsetIn(text, piece)
			next(piece, first, takePlaces(&places, start, start+len(piece)))
			return
		}
		if len(places) > 0 {
			move(text, piece, places)
		}
		next(piece, first, takePlaces(&places, 0, len(piece)+1))
	})
	return func(piece []byte, first bool, inside []int) {
		text = piece
		places = inside
		run(piece, first)
		t.settle(places, t.trace.Width)
	}
}

// locatePiece is the last stage for a model with a locator. A span starts before the first token that
// ends after its start, and ends before the first token that starts at its end or later.
func (t *tracer) locatePiece(piece []byte, _ bool, places []int) {
	if t.countDrops != nil {
		t.countDrops(piece)
	}
	t.tokens = t.locate(t.tokens[:0], piece)
	for _, token := range t.tokens {
		for len(places) > 0 {
			endsSpan := t.settled%2 == 1
			if places[0] >= token.end || endsSpan && places[0] > token.start {
				break
			}
			t.settle(places[:1], t.trace.Width)
			places = places[1:]
		}
		t.queue.AddID(token.id)
		t.trace.Width++
	}
	t.settle(places, t.trace.Width)
}

// addPiece is the last stage for a model with fixed widths.
func (t *tracer) addPiece(piece []byte, _ bool, places []int) {
	t.queue.Add(piece, t.splitter)
	for done := 0; done < len(piece); {
		start, end := t.nextUnknown(piece, done)
		known := takePlaces(&places, done, start)
		for i := range known {
			known[i] += t.trace.Width
		}
		t.settled += len(known)
		t.trace.Width += start - done
		if start < end {
			t.passWhole(takePlaces(&places, start, end), t.unknownWidth)
		}
		done = end
	}
	t.settle(places, t.trace.Width)
}

// nextUnknown finds what the model next leaves out, or gives one unknown token for. Both are len(piece) if there is nothing.
func (t *tracer) nextUnknown(piece []byte, from int) (start, end int) {
	if t.unknownWidth < 0 {
		return len(piece), len(piece)
	}
	start, end = t.model.FirstUnknown(piece[from:])
	start += from
	end += from
	for t.model.FuseUnknown && end < len(piece) {
		gap, size := t.model.FirstUnknown(piece[end:])
		if gap > 0 {
			break
		}
		end += size
	}
	return start, end
}

// CountSpecials counts the spellings of special tokens in text, and returns the first.
func (p *Pipeline) CountSpecials(text []byte) (count int, first string) {
	for _, cutter := range []*added.Cutter{p.plan.raw, p.plan.normalized} {
		var cursor added.Cursor
		for {
			_, token := cutter.Next(&cursor, text, &added.Specials{All: true})
			if token == nil {
				break
			}
			if token.Special {
				first = cmp.Or(first, token.Content)
				count++
			}
		}
	}
	return count, first
}
