package bpe

import (
	"unicode/utf8"

	"tokpipe/pkg/internal/lexicon"
	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/wordcache"
)

// Affixed is a model whose symbols are spelled by their place in the word: all but the first with a
// prefix, and the last with a suffix. A token then is not its own text, on which the shortcuts of
// Model rest, so this one only merges. It is read-only, and may be shared.
type Affixed struct {
	merges         *Model
	tokens         *lexicon.Lexicon
	prefix, suffix string
	wholePieces    bool
}

// CompileAffixed builds the tables of a model of characters.
func CompileAffixed(def Definition, prefix, suffix string) (*Affixed, error) {
	m, err := newModel(def)
	if err != nil {
		return nil, err
	}
	return &Affixed{m, lexicon.New(def.Tokens), prefix, suffix, def.WholePieces}, nil
}

// Drops reports whether the model has no unknown token, and lacks a fallback for some byte.
func (a *Affixed) Drops() bool {
	return a.merges.Unknown == NoID && CheckBytes(func(b byte) bool { return a.merges.hasFallback([]byte{b}) }) != nil
}

// Save appends the model's tables to w.
func (a *Affixed) Save(w *sections.Writer) {
	a.merges.Save(w)
	a.tokens.Save(w)
	sections.Put(w, []byte(a.prefix))
	sections.Put(w, []byte(a.suffix))
	sections.Put(w, []bool{a.wholePieces})
}

// RestoreAffixed is the reverse of Save. The model uses r's memory.
func RestoreAffixed(r *sections.Reader) *Affixed {
	return &Affixed{Restore(r), lexicon.Restore(r), string(sections.Get[byte](r)), string(sections.Get[byte](r)), sections.Get[bool](r)[0]}
}

// AffixedMerger encodes words, on one goroutine.
type AffixedMerger struct {
	model   *Affixed
	heap    heapMerger
	spelled []byte
	// spans has the bytes that each symbol of the last word stands for, and then each token.
	spans   []Span
	dropped int
}

// Span is the bytes of a word from Start to End.
type Span struct{ Start, End int32 }

// NewMerger returns an AffixedMerger for a.
func (a *Affixed) NewMerger() *AffixedMerger { return &AffixedMerger{model: a} }

// Encode calls done with the ids of each piece.
func (g *AffixedMerger) Encode(text []byte, pieces []wordcache.Piece, done func(wordcache.Piece, []uint32)) {
	for _, p := range pieces {
		ids, _ := g.Tokens(text[p.Start:p.End])
		done(p, ids)
	}
}

// Divide finds no parts, since each would be spelled as a word of its own.
func (g *AffixedMerger) Divide([]byte) []uint64 { return nil }

// Tokens returns the ids of a word, and the bytes of each. They are valid until the next call.
func (g *AffixedMerger) Tokens(word []byte) (ids []uint32, spans []Span) {
	h := &g.heap
	g.start(word)
	n := h.mergeSymbols(g.model.merges)
	ids, spans = h.symbols[:0], g.spans[:0]
	for at := int32(0); at < n; at = h.next[at] {
		ids = append(ids, h.symbols[at])
		spans = append(spans, Span{g.spans[at].Start, g.spans[h.next[at]-1].End})
	}
	if n > giant {
		*g = AffixedMerger{model: g.model}
	}
	return ids, spans
}

// Dropped counts the symbols of a word that the model leaves out.
func (g *AffixedMerger) Dropped(word []byte) int {
	g.start(word)
	return g.dropped
}

// start sets the symbols that a word starts as, by the rules of Model.appendSymbols.
func (g *AffixedMerger) start(word []byte) {
	a, m := g.model, g.model.merges
	g.heap.symbols = g.heap.symbols[:0]
	g.spans = g.spans[:0]
	g.dropped = 0
	if a.wholePieces {
		if id, ok := a.tokens.Find(word); ok {
			g.add(id, Span{0, int32(len(word))})
			return
		}
	}
	var unknown Span // It is written when the next known symbol is.
	for at := 0; at < len(word); {
		_, size := utf8.DecodeRune(word[at:])
		span := Span{int32(at), int32(at + size)}
		at += size
		symbol := g.spell(word, span)
		id, known := a.tokens.Find(symbol)
		if !known && m.hasFallback(symbol) {
			for _, b := range symbol {
				g.add(m.fallback[b], span)
			}
			continue
		}
		if unknown.End > 0 && (known || !m.FuseUnknown) {
			g.add(m.Unknown, unknown)
			unknown = Span{}
		}
		switch {
		case known:
			g.add(id, span)
		case m.Unknown == NoID:
			g.dropped++
		case unknown.End > 0:
			unknown.End = span.End
		default:
			unknown = span
		}
	}
	if unknown.End > 0 {
		g.add(m.Unknown, unknown)
	}
}

func (g *AffixedMerger) add(id uint32, span Span) {
	g.heap.symbols = append(g.heap.symbols, id)
	g.spans = append(g.spans, span)
}

// spell puts the affixes on one character of a word.
func (g *AffixedMerger) spell(word []byte, char Span) []byte {
	g.spelled = g.spelled[:0]
	if char.Start > 0 {
		g.spelled = append(g.spelled, g.model.prefix...)
	}
	g.spelled = append(g.spelled, word[char.Start:char.End]...)
	if int(char.End) == len(word) {
		g.spelled = append(g.spelled, g.model.suffix...)
	}
	return g.spelled
}
