package engine

import (
	"fmt"

	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/wordcache"
)

// A model turns the pieces that the plan leaves into ids. It is read-only, and workers share it.
type model interface {
	// newWorker returns what one goroutine asks about the words that the cache lacks.
	newWorker() wordcache.Model
	// cutter cuts pieces further where that changes no id. It is nil if they must stay whole.
	cutter() *wordcache.PairCutter
	// newLocator returns nil for plain BPE, whose tokens have fixed widths and so need none.
	newLocator() locator
	// drops reports whether the model leaves out characters that it has no token for.
	drops() bool
	save(w *sections.Writer)
}

// A locator appends the tokens of one piece, in order, each with the bytes that the reference gives
// as its offsets. It may hold scratch space, so each goroutine makes its own.
type locator func(dst []located, piece []byte) []located

// located is a token that stands for piece[start:end].
type located struct {
	id         uint32
	start, end int
}

// modelKind is one type of model.
type modelKind struct {
	// compile spells the vocabulary by plan.asText, since that is how pieces will be spelled.
	compile func(f *File, p *plan) (model, error)
	// restore is the reverse of save.
	restore func(r *sections.Reader) model

	// takesBytes says that the model can work on bytes in place of their stand-ins.
	takesBytes bool
	// takesSpaces says that it can work on spaces in place of the mark that is put for them.
	takesSpaces bool
	// goesLate says that the steps before it may be put off until after the cache. It needs a locator then.
	goesLate bool
}

// kindOf is the table of models.
func kindOf(m *ModelSpec) (modelKind, error) {
	switch {
	case m.Type == "BPE" && m.SentencePiece:
		return modelKind{compile: compileScored, restore: restoreScored, takesSpaces: true}, nil
	case m.Type == "BPE" && m.Prefix+m.Suffix == "":
		return modelKind{compile: compileBPE, restore: restoreBPE, takesBytes: true, takesSpaces: true}, nil
	case m.Type == "BPE":
		return modelKind{compile: compileAffixed, restore: restoreAffixed, goesLate: true}, nil
	case m.Type == "Unigram":
		return modelKind{compile: compileUnigram, restore: restoreUnigram, takesSpaces: true, goesLate: true}, nil
	case m.Type == "WordPiece" || m.Type == "WordLevel":
		return modelKind{compile: compileWordPiece, restore: restoreWordPiece, goesLate: true}, nil
	}
	return modelKind{}, unsupported(lacksType, "model", m.Type)
}

// errNoUnknownToken is a fault of the file, so it sends nobody to the hf engine.
func errNoUnknownToken(token string) error {
	return fmt.Errorf("the unknown token %q is not in the vocabulary, so the model cannot encode every text", token)
}

// spellings returns the model's own tokens by id. Other ids have "".
func (f *File) spellings() []string {
	spellings := make([]string, f.Vocab.Len())
	for id := range spellings {
		spellings[id] = f.Vocab.Token(uint32(id))
	}
	for _, token := range f.Added {
		if token.New {
			spellings[token.ID] = ""
		}
	}
	return spellings
}
