package wordcache

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"tokpipe/pkg/internal/simd"
)

// runPieces is how many pieces are looked up at once. What they put in the hot table serves the next.
const runPieces = 1 << 10

// mostUnknown words go to the model without waiting for more, so that other workers soon find them.
const mostUnknown = 3 << 10

// lookup gives each piece of a batch its Value: from the hot table, else from the shared one, else from the model.
type lookup struct {
	model   Model
	packing simd.Packing
	density *atomic.Int64
	hot     *simd.Hot

	// Piece i is text[bounds[i]:bounds[i+1]].
	text   []byte
	bounds []uint32
	values []simd.Value

	// cold is the pieces of a run that are not hot. Of their keys, missed lists those that the shared table lacks.
	cold, missed [runPieces]uint32
	keys         [runPieces]simd.Key
	// long is the pieces that no Key holds.
	long []uint32

	// unknown is the words that no table has, each once, and repeats is their other places.
	unknown []word
	repeats []repeat
	// recent has the place in unknown of the last word with each hash. It may be stale.
	recent [1 << 12]uint16
	asked  []Piece
	answer func(Piece, []uint32)
	ids    []uint32
	// needed is how many records the unknown words take.
	needed int
}

// word is a piece that the model has to encode.
type word struct {
	key      simd.Key
	hash     uint32
	piece    uint32
	from, to uint32 // its ids
	record   uint32
}

// repeat is a piece that is spelled like an earlier one.
type repeat struct{ piece, earlier uint32 }

func (l *lookup) spelling(piece uint32) []byte { return l.text[l.bounds[piece]:l.bounds[piece+1]] }

// run fills l.values from the piece first on, and returns where it stopped: short of
// the end if t is full. Some of the values then point into t.
func (l *lookup) run(t *table, first int) int {
	n := len(l.bounds) - 1
	l.text = slices.Grow(l.text, simd.KeyBytes)
	l.values = slices.Grow(l.values[:0], n)[:n]
	for from := first; from < n; first = from {
		l.long = l.long[:0]
		l.unknown = l.unknown[:0]
		l.repeats = l.repeats[:0]
		for ; from < n && len(l.unknown)+len(l.long) < mostUnknown; from += runPieces {
			l.findShort(t, from, min(from+runPieces, n))
		}
		for pieces := range slices.Chunk(l.long, runPieces) {
			l.findLong(t, pieces)
		}
		if len(l.unknown) > 0 && !l.learn(t) {
			return first
		}
	}
	return n
}

func (l *lookup) findShort(t *table, from, to int) {
	values, bounds := l.values[from:to], l.bounds[from:to+1]
	pieces := simd.Recall(values, l.cold[:], l.hot, l.text, bounds)
	keys := l.keys[:len(pieces)]
	simd.Keys(keys, pieces, l.text, bounds)
	for _, k := range simd.Find(values, l.missed[:], keys, pieces, t.index, t.records, l.hot) {
		piece := uint32(from) + pieces[k]
		if keys[k] == (simd.Key{}) {
			l.long = append(l.long, piece)
		} else {
			l.addUnknown(piece, keys[k])
		}
	}
}

// findLong looks for pieces by a key of their length and hash, and so has to check their bytes.
// Such a key starts with a zero, as no short piece's does.
func (l *lookup) findLong(t *table, pieces []uint32) {
	keys := l.keys[:len(pieces)]
	for k, piece := range pieces {
		spelling := l.spelling(piece)
		keys[k] = simd.Key{Lo: uint64(len(spelling)) << 8, Hi: xxh3.Hash(spelling) | 1}
	}
	simd.Find(l.values, l.missed[:], keys, pieces, t.index, t.records, l.hot)
	for k, piece := range pieces {
		value := l.values[piece]
		spelling := l.spelling(piece)
		if value.Lo == 0 || !bytes.Equal(t.spelling(value, len(spelling)), spelling) {
			l.addUnknown(piece, keys[k])
		}
	}
}

func isLong(key simd.Key) bool { return byte(key.Lo) == 0 }

func (l *lookup) addUnknown(piece uint32, key simd.Key) {
	hash := key.Hash()
	recent := &l.recent[int(hash)%len(l.recent)]
	if int(*recent) < len(l.unknown) {
		w := &l.unknown[*recent]
		if w.key == key && (!isLong(key) || bytes.Equal(l.spelling(w.piece), l.spelling(piece))) {
			l.repeats = append(l.repeats, repeat{piece, w.piece})
			return
		}
	}
	*recent = uint16(len(l.unknown))
	l.unknown = append(l.unknown, word{key: key, hash: hash, piece: piece})
}

// learn asks the model about the unknown words, and stores them in t if there is room.
func (l *lookup) learn(t *table) bool {
	l.asked = l.asked[:0]
	l.ids = l.ids[:0]
	l.needed = 0
	for i := range l.unknown {
		piece := l.unknown[i].piece
		p := Piece{uint32(i), l.bounds[piece], l.bounds[piece+1]}
		if l.text[p.Start] == literalStart {
			l.keep(p, []uint32{literalID(l.text[p.Start:])})
		} else {
			l.asked = append(l.asked, p)
		}
	}
	l.model.Encode(l.text, l.asked, l.answer)

	first, ok := t.reserve(l.needed)
	if !ok {
		return false
	}
	for words := range slices.Chunk(l.unknown, fetchedAtOnce) {
		// The lines of the index arrive while the records are written.
		t.fetchLines(words)
		for i := range words {
			l.store(t, &words[i], first)
		}
		for i := range words {
			t.publish(words[i].hash, uint32(first)+words[i].record)
		}
	}
	for _, r := range l.repeats {
		l.values[r.piece] = l.values[r.earlier]
	}
	return true
}

// keep takes the model's answer, and sets records aside for it.
func (l *lookup) keep(p Piece, ids []uint32) {
	if size := int(p.End - p.Start); len(ids) > size {
		l.raiseDensity(int64((len(ids) + size - 1) / size))
	}
	w := &l.unknown[p.Index]
	w.from = uint32(len(l.ids))
	l.ids = append(l.ids, ids...)
	w.to = uint32(len(l.ids))
	w.record = uint32(l.needed)
	words := recordWords
	if isLong(w.key) {
		words += wordsFor(int(p.End-p.Start)) + len(ids)
	} else if !l.packing.Fits(len(ids)) {
		words += len(ids)
	}
	l.needed += (words + recordWords - 1) / recordWords
}

// raiseDensity runs before the word is published, so whoever finds the word makes room for its ids.
func (l *lookup) raiseDensity(density int64) {
	for old := l.density.Load(); old < density; old = l.density.Load() {
		l.density.CompareAndSwap(old, density)
	}
}

// store fills a word's records. After the first come a long piece's bytes, and then ids that a Value does not hold.
func (l *lookup) store(t *table, w *word, first int) {
	ids := l.ids[w.from:w.to]
	record := first + int(w.record)
	after := (record + 1) * recordWords
	var value simd.Value
	switch {
	case isLong(w.key):
		spelling := l.spelling(w.piece)
		value = simd.ArenaValue(after+wordsFor(len(spelling)), len(ids))
		copy(t.spelling(value, len(spelling)), spelling)
		copy(t.words[value.Offset():], ids)
	case l.packing.Fits(len(ids)):
		value = l.packing.Pack(ids)
	default:
		value = simd.ArenaValue(after, len(ids))
		copy(t.words[after:], ids)
	}
	t.records[record] = simd.Record{Key: w.key, Value: value}
	l.values[w.piece] = value
}
