package engine

import (
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/internal/wordcache"
)

// A pre-tokenizer that drops whitespace starts afresh after each blank. So the text can be cut there
// as it is, by a vector kernel, and looked up in the cache with its blanks, capitals and accents.
// Only a piece that misses goes through the steps, which is why they are called late.

// late says how a plan's steps are put off until after the cache.
type late struct {
	cutter *wordcache.PairCutter
	// normalizes says that the normalizer is put off too, and not only the pre-tokenizer.
	normalizes bool
	// shortcut may be nil. It returns a quicker form of the stages, which end in word.
	shortcut func(stages, word pieceSink) pieceSink
}

// clipWords is the part of CLIP's split regex that follows its special tokens.
const clipWords = `'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+`

// findLate returns nil if the steps have to come first.
func (p *plan) findLate(preTokenizers []Component) *late {
	marksFirst := func(c Component) bool { return c.Type == "Metaspace" && c.prependScheme() == "first" }
	if !p.kind.goesLate || len(preTokenizers) == 0 || slices.ContainsFunc(preTokenizers, marksFirst) {
		return nil
	}
	if marks := p.findLateMarks(preTokenizers); marks != nil {
		return marks
	}
	separates := asciiCuts(preTokenizers[0])
	if separates == nil {
		return nil
	}
	normalizes := p.normalized == nil && !slices.ContainsFunc(p.normalizers, reachesPastBlanks)
	setsHanApart := normalizes && slices.ContainsFunc(p.normalizers, func(c Component) bool {
		return c.Type == "BertNormalizer" && orTrue(c.HandleChineseChars)
	})
	return &late{normalizes: normalizes, cutter: wordcache.NewPairCutter(func(left, right byte) bool {
		switch {
		case isBlank(right):
			// A space goes with the word before it, which halves the pieces. Line breaks and indents would only multiply its forms.
			return right == ' ' || isBlank(left)
		case isBlank(left):
			return false
		case setsHanApart && 0xe5 <= right && right <= 0xe9: // U+5000 to U+9FFF are all Han.
			return false
		}
		return !separates(left, right)
	})}
}

// isBlank reports whether b is whitespace that no normalizer but Replace or ByteLevel makes anything else of.
func isBlank(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

// isSteadySign reports whether b is ASCII punctuation that stays so whatever follows. <, = and > compose with U+0338.
func isSteadySign(b byte) bool {
	return '!' <= b && b <= '~' && !isAlphanumeric(b) && (b < '<' || b > '>')
}

func isAlphanumeric(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }

// asciiCuts returns nil unless c drops all whitespace. The function names some other pairs of
// bytes that c always cuts between. It leaves out those of two signs, whose runs recur as words do.
func asciiCuts(c Component) func(left, right byte) bool {
	switch {
	case c.Type == "BertPreTokenizer":
		return func(left, right byte) bool {
			inWord := func(b byte) bool { return b >= utf8.RuneSelf || isAlphanumeric(b) }
			return isSteadySign(left) && inWord(right) || inWord(left) && isSteadySign(right)
		}
	case c.Type == "Whitespace":
		return func(left, right byte) bool {
			isSign := func(b byte) bool { return isSteadySign(b) && b != '_' }
			return isSign(left) && isAlphanumeric(right) || isAlphanumeric(left) && isSign(right)
		}
	case c.Type == "WhitespaceSplit" || isCLIPSplit(c):
		return func(_, _ byte) bool { return false }
	}
	return nil
}

func isCLIPSplit(c Component) bool {
	return c.Type == "Split" && c.Behavior == "Removed" && c.Invert && c.Pattern.Regex != nil &&
		strings.TrimPrefix(*c.Pattern.Regex, `<\|startoftext\|>|<\|endoftext\|>|`) == clipWords
}

// reachesPastBlanks reports whether the words that c leaves may change if the text is first cut as findLate does.
func reachesPastBlanks(c Component) bool {
	switch c.Type {
	case "NFC", "NFD", "NFKC", "NFKD", "Lowercase", "BertNormalizer", "StripAccents", "Nmt":
		return false
	case "Replace":
		return c.Pattern.Regex == nil || *c.Pattern.Regex != `\s+` || c.Content != " "
	}
	return true
}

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
	for _, s := range slices.Backward(p.stages) {
		w.stages = s.connect(w.stages)
	}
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
