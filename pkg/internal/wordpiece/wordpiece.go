// Package wordpiece has the two models that only look words up. WordPiece takes the longest
// token again and again, and WordLevel takes a word whole. A word that fails is one unknown token.
package wordpiece

import (
	"unicode/utf8"

	"tokpipe/pkg/internal/lexicon"
	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/wordcache"
)

// Settings are the part of a Model that is not its vocabulary.
type Settings struct {
	Unknown uint32
	// WholeWords makes the model WordLevel, which has no use for MaxChars.
	WholeWords bool
	// MaxChars is the length beyond which a word is unknown.
	MaxChars int
}

// Model is read-only, and may be shared.
type Model struct {
	settings Settings
	prefix   string
	tokens   *lexicon.Lexicon
}

// New takes the tokens by id. Those that go on with a word start with prefix.
func New(tokens []string, prefix string, settings Settings) *Model {
	return &Model{settings, prefix, lexicon.New(tokens)}
}

// Save appends the model's tables to w.
func (m *Model) Save(w *sections.Writer) {
	sections.Put(w, []uint32{m.settings.Unknown})
	sections.Put(w, []bool{m.settings.WholeWords})
	sections.Put(w, []int{m.settings.MaxChars})
	sections.Put(w, []byte(m.prefix))
	m.tokens.Save(w)
}

// Restore is the reverse of Save. The model uses r's memory.
func Restore(r *sections.Reader) *Model {
	settings := Settings{sections.Get[uint32](r)[0], sections.Get[bool](r)[0], sections.Get[int](r)[0]}
	return &Model{settings, string(sections.Get[byte](r)), lexicon.Restore(r)}
}

// Worker encodes words, on one goroutine.
type Worker struct {
	model        *Model
	first, later *lexicon.Matcher
	ids          []uint32
	ends         []int
}

// NewWorker returns a Worker for m.
func (m *Model) NewWorker() *Worker {
	return &Worker{model: m, first: m.tokens.NewMatcher(""), later: m.tokens.NewMatcher(m.prefix)}
}

// Encode calls done with the ids of each piece.
func (w *Worker) Encode(text []byte, pieces []wordcache.Piece, done func(wordcache.Piece, []uint32)) {
	for _, p := range pieces {
		ids, _ := w.Tokens(text[p.Start:p.End])
		done(p, ids)
	}
}

// Divide finds no parts, since any character can make the whole word unknown.
func (w *Worker) Divide([]byte) []uint64 { return nil }

// Tokens returns the ids of a word, and where each token ends. They are valid until the next call.
func (w *Worker) Tokens(word []byte) (ids []uint32, ends []int) {
	settings := &w.model.settings
	if settings.WholeWords {
		if id, ok := w.model.tokens.Find(word); ok {
			return w.whole(word, id)
		}
		return w.whole(word, settings.Unknown)
	}
	if len(word) > settings.MaxChars && utf8.RuneCount(word) > settings.MaxChars {
		return w.whole(word, settings.Unknown)
	}
	w.ids = w.ids[:0]
	w.ends = w.ends[:0]
	for at, matcher := 0, w.first; at < len(word); matcher = w.later {
		id, size := matcher.Longest(word[at:])
		if size == 0 {
			return w.whole(word, settings.Unknown)
		}
		at += size
		w.ids = append(w.ids, id)
		w.ends = append(w.ends, at)
	}
	return w.ids, w.ends
}

func (w *Worker) whole(word []byte, id uint32) (ids []uint32, ends []int) {
	w.ids = append(w.ids[:0], id)
	w.ends = append(w.ends[:0], len(word))
	return w.ids, w.ends
}
