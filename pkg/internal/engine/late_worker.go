package engine

import (
	"slices"

	"tokpipe/pkg/internal/wordcache"
)

// wordsInPart bounds the memory for a long piece of many words, such as a row of dots.
const wordsInPart = 1 << 10

// lateWorker puts the late steps in front of a model's worker.
type lateWorker struct {
	plan       *plan
	model      wordcache.Model
	normalizer *Normalizer
	stages     pieceSink

	// The words that the steps make of a call's pieces, and how many there are up to the end of each piece.
	text   []byte
	words  []wordcache.Piece
	counts []int
	// The ids of word i are ids[answers[i].Start:answers[i].End].
	ids     []uint32
	answers []wordcache.Piece
	joined  []uint32
	// onMany is set while a long piece is being answered in parts.
	onMany func()
}

func newLateWorker(p *plan, model wordcache.Model) *lateWorker {
	w := new(lateWorker)
	w.reset(p, model)
	return w
}

// reset makes the steps, with empty buffers.
func (w *lateWorker) reset(p *plan, model wordcache.Model) {
	*w = lateWorker{plan: p, model: model, normalizer: new(Normalizer), stages: w.addWord}
	if p.late.normalizes {
		w.normalizer = p.newNormalizer()
	}
	if p.splitter != nil {
		w.stages = fastStage(p.splitter).connect(w.stages)
	}
	w.stages = p.connectStages(w.stages)
	if p.late.shortcut != nil {
		w.stages = p.late.shortcut(w.stages, w.addWord)
	}
}

func (w *lateWorker) addWord(word []byte, _ bool) {
	start := len(w.text)
	w.text = append(w.text, word...)
	w.words = append(w.words, wordcache.Piece{Index: uint32(len(w.words)), Start: uint32(start), End: uint32(len(w.text))})
	if w.onMany != nil && len(w.words) >= wordsInPart {
		w.onMany()
	}
}

func (w *lateWorker) keep(word wordcache.Piece, ids []uint32) {
	start := len(w.ids)
	w.ids = append(w.ids, ids...)
	w.answers[word.Index] = wordcache.Piece{Start: uint32(start), End: uint32(len(w.ids))}
}

// Encode gives the model many words at once, since some models are faster so.
func (w *lateWorker) Encode(text []byte, pieces []wordcache.Piece, done func(wordcache.Piece, []uint32)) {
	if len(pieces) == 1 && pieces[0].End-pieces[0].Start > wordcache.LongestPiece {
		w.onMany = func() {
			w.counts = append(w.counts, len(w.words))
			w.answer(pieces, done)
		}
	}
	for _, p := range pieces {
		if normalized := w.normalizer.Apply(text[p.Start:p.End]); len(normalized) > 0 {
			w.stages(normalized, false)
		}
		w.counts = append(w.counts, len(w.words))
	}
	w.onMany = nil
	w.answer(pieces, done)
	if len(text) > longText {
		w.reset(w.plan, w.model)
	}
}

// answer encodes the words so far, and forgets them.
func (w *lateWorker) answer(pieces []wordcache.Piece, done func(wordcache.Piece, []uint32)) {
	w.answers = slices.Grow(w.answers[:0], len(w.words))[:len(w.words)]
	w.model.Encode(w.text, w.words, w.keep)
	first := 0
	for i, p := range pieces {
		w.joined = w.joined[:0]
		for _, answer := range w.answers[first:w.counts[i]] {
			w.joined = append(w.joined, w.ids[answer.Start:answer.End]...)
		}
		first = w.counts[i]
		done(p, w.joined)
	}
	w.text = w.text[:0]
	w.words = w.words[:0]
	w.counts = w.counts[:0]
	w.ids = w.ids[:0]
}

// Divide finds no parts, since the cutter has found all that are sure.
func (w *lateWorker) Divide([]byte) []uint64 { return nil }
