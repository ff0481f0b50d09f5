package spm

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/wordcache"
)

// The library joins any two neighbours that spell a piece, the highest score first and then the
// leftmost. For nearly all pieces that is a list of merges, which package bpe runs. The others are
// hard: those that share a score, are user-defined or unused, or hold a character that is no piece.
// A word that does not spell a hard piece cannot make one. The few words that do go to merge.go.

// BPE is read-only, and may be shared.
type BPE struct {
	easy    *bpe.Model
	cutter  *wordcache.PairCutter
	entries []entry
	text    []byte // of all entries
	// fallback has the ids of the byte pieces, or nothing.
	fallback []uint32

	unknown           uint32
	hard, userDefined *added.Cutter
	byText            func() map[string]uint32
}

// entry is a piece in a form that can be saved. One that no text gives has no text.
type entry struct {
	Start, End uint32
	Score      float32
	Kind       Kind
	Hard       bool
	_          [2]byte
}

// CompileBPE takes the pieces as texts will spell them, and the ids of the byte pieces if there are any.
func CompileBPE(pieces []Piece, unknown uint32, fallback []uint32) (_ *BPE, err error) {
	m := &BPE{entries: make([]entry, len(pieces)), fallback: fallback}
	for id, piece := range pieces {
		e := entry{Start: uint32(len(m.text)), Score: piece.Score, Kind: piece.Kind}
		if piece.Kind == Normal || piece.Kind == UserDefined || piece.Kind == Unused && !piece.IsUnusedChar() {
			m.text = append(m.text, piece.Text...)
		}
		e.End = uint32(len(m.text))
		m.entries[id] = e
	}
	byText := m.index()
	m.findHard(byText)
	m.findCuts(byText)
	def := bpe.Definition{Tokens: make([]string, len(pieces)), Fallback: fallback, Unknown: unknown, FuseUnknown: true}
	for id, e := range m.entries {
		if !e.Hard {
			def.Tokens[id] = m.textOf(e)
		}
	}
	def.Merges = Merges(def.Tokens, func(id int) float32 { return pieces[id].Score })
	if m.easy, err = bpe.Compile(def); err != nil {
		return nil, err
	}
	m.prepare()
	return m, nil
}

// Merges lists every way to make a token of two others: the highest score first, and of equal ones the longest token.
func Merges(tokens []string, score func(id int) float32) (merges []bpe.Merge) {
	ids := make(map[string]uint32, len(tokens))
	var order []int
	for id, token := range tokens {
		if token != "" {
			ids[token] = uint32(id)
			order = append(order, id)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(score(b), score(a)), cmp.Compare(len(tokens[b]), len(tokens[a])))
	})
	for rank, id := range order {
		token := tokens[id]
		for cut := range token {
			left, hasLeft := ids[token[:cut]]
			if !hasLeft {
				continue
			}
			if right, hasRight := ids[token[cut:]]; hasRight {
				merges = append(merges, bpe.Merge{Left: left, Right: right, Rank: uint32(rank), Result: uint32(id)})
			}
		}
	}
	return merges
}

func (m *BPE) textOf(e entry) string {
	text := m.text[e.Start:e.End]
	return unsafe.String(unsafe.SliceData(text), len(text))
}

func (m *BPE) index() map[string]uint32 {
	byText := make(map[string]uint32, len(m.entries))
	for id, e := range m.entries {
		if e.Start < e.End {
			byText[m.textOf(e)] = uint32(id)
		}
	}
	return byText
}

func (m *BPE) findHard(byText map[string]uint32) {
	isMerged := func(e entry) bool { return utf8.RuneCountInString(m.textOf(e)) > 1 }
	isNoPiece := func(r rune) bool {
		_, ok := byText[string(r)]
		return !ok
	}
	sharing := map[float32]int{}
	for _, e := range m.entries {
		if e.Kind == Normal && isMerged(e) {
			sharing[e.Score]++
		}
	}
	for id, e := range m.entries {
		isOdd := e.Kind == Unused || sharing[e.Score] > 1 || strings.ContainsFunc(m.textOf(e), isNoPiece)
		m.entries[id].Hard = e.Kind == UserDefined || isMerged(e) && isOdd
	}
}

// findCuts allows a cut between bytes that no piece has side by side.
func (m *BPE) findCuts(byText map[string]uint32) {
	var joined [256][256]bool
	var known [256]bool
	for text := range byText {
		known[text[0]] = known[text[0]] || len(text) == 1
		for i := 1; i < len(text); i++ {
			joined[text[i-1]][text[i]] = true
		}
	}
	m.cutter = wordcache.NewPairCutter(func(left, right byte) bool {
		mayBothBeUnknown := len(m.fallback) == 0 && !known[left] && !known[right]
		return joined[left][right] || mayBothBeUnknown
	})
}

// prepare makes what is not saved.
func (m *BPE) prepare() {
	var hard, userDefined []string
	for id, e := range m.entries {
		if e.Kind == Unknown {
			m.unknown = uint32(id)
		}
		if e.Hard {
			hard = append(hard, m.textOf(e))
		}
		if e.Kind == UserDefined {
			userDefined = append(userDefined, m.textOf(e))
		}
	}
	m.hard = newFinder(hard)
	m.userDefined = newFinder(userDefined)
	m.byText = sync.OnceValue(m.index)
}

// Cutter cuts a text where that changes no id.
func (m *BPE) Cutter() *wordcache.PairCutter { return m.cutter }

// Save appends the model's tables to w.
func (m *BPE) Save(w *sections.Writer) {
	m.easy.Save(w)
	sections.Put(w, []wordcache.PairCutter{*m.cutter})
	sections.Put(w, m.entries)
	sections.Put(w, m.text)
	sections.Put(w, m.fallback)
}

// RestoreBPE is the reverse of Save. The model uses r's memory.
func RestoreBPE(r *sections.Reader) *BPE {
	m := &BPE{easy: bpe.Restore(r)}
	m.cutter = &sections.Get[wordcache.PairCutter](r)[0]
	m.entries = sections.Get[entry](r)
	m.text = sections.Get[byte](r)
	m.fallback = sections.Get[uint32](r)
	m.prepare()
	return m
}

// Worker is the wordcache.Model of one goroutine.
type Worker struct {
	model  *BPE
	easy   *bpe.Merger
	merger Merger
	words  []wordcache.Piece
	ids    []uint32
}

// NewWorker returns a Worker for m.
func (m *BPE) NewWorker() *Worker {
	return &Worker{model: m, easy: m.easy.NewMerger(), merger: Merger{model: m}}
}

func (m *BPE) isHard(word []byte) bool {
	start, _ := find(m.hard, word, 0)
	return start < len(word)
}

// Encode calls done with the ids of each word, in any order.
func (w *Worker) Encode(text []byte, words []wordcache.Piece, done func(wordcache.Piece, []uint32)) {
	w.words = w.words[:0]
	for _, p := range words {
		word := text[p.Start:p.End]
		if !w.model.isHard(word) {
			w.words = append(w.words, p)
			continue
		}
		w.ids = w.ids[:0]
		w.merger.Merge(word, func(id uint32, _, _ int) { w.ids = append(w.ids, id) })
		done(p, w.ids)
	}
	w.easy.Encode(text, w.words, done)
}

// Divide cuts a very long word, unless it is hard.
func (w *Worker) Divide(word []byte) []uint64 {
	if w.model.isHard(word) {
		return nil
	}
	return w.easy.Divide(word)
}
