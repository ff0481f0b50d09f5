package engine

import (
	"errors"

	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/unigram"
	"tokpipe/pkg/internal/wordcache"
)

type unigramModel struct{ *unigram.Model }

func compileUnigram(f *File, p *plan) (model, error) {
	def := unigram.Definition{
		Tokens: make([]string, len(f.Scores)), Scores: f.Scores, Kinds: f.Kinds, AsText: p.asText,
		Unknown: unigram.NoID, ByteFallback: f.Model.ByteFallback, SentencePiece: f.Model.SentencePiece,
	}
	for id := range def.Tokens {
		def.Tokens[id] = f.Vocab.Token(uint32(id))
	}
	isByteLevel := len(p.stages) > 0 && p.stages[len(p.stages)-1].toStandIns
	if f.Model.UnknownID != nil {
		def.Unknown = *f.Model.UnknownID
	} else if len(f.Scores) > 0 && (!isByteLevel || !hasAllStandIns(newVocab(def.Tokens))) {
		// The hf engine refuses this too, so it is no UnsupportedError.
		return nil, errors.New(`its Unigram model has no "unk_id", so it cannot encode every text`)
	}
	m, err := unigram.Compile(def)
	return unigramModel{m}, err
}

func restoreUnigram(r *sections.Reader) model { return unigramModel{unigram.Restore(r)} }

func (m unigramModel) newWorker() wordcache.Model    { return m.NewEncoder() }
func (m unigramModel) cutter() *wordcache.PairCutter { return nil }
func (m unigramModel) drops() bool                   { return false }
func (m unigramModel) save(w *sections.Writer)       { m.Save(w) }

func (m unigramModel) newLocator() locator {
	encoder := m.NewEncoder()
	return func(dst []located, piece []byte) []located {
		encoder.Locate(piece, func(t unigram.Token) { dst = append(dst, located{t.ID, t.Start, t.End}) })
		return dst
	}
}
