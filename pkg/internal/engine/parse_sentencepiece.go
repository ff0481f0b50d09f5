package engine

import (
	"fmt"
	"slices"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/spm"
	"tokpipe/pkg/internal/unigram"
)

// sentencePiece is the type of the normalizer and of the decoder that follow that library's rules.
const sentencePiece = "SentencePiece"

// FromSentencePiece makes a File of a model. Its control pieces and its unknown piece are special
// tokens. more are the tokens that were added to it, each with the id that it has.
func FromSentencePiece(m *spm.File, more []added.Token) (*File, error) {
	f := &File{Pieces: m.Pieces, Spec: Spec{
		Model:      ModelSpec{Type: "BPE", SentencePiece: true, ByteFallback: m.ByteFallback, UnknownID: &m.UnknownID},
		Normalizer: &Component{Type: "Sequence", Normalizers: sentencePieceSteps(m.Rules)},
		Decoder:    &Component{Type: sentencePiece, Decoding: &m.Decoding},
	}}
	f.Model.UnknownToken = &m.Pieces[m.UnknownID].Text
	if !m.BPE {
		f.setUnigram()
	}
	ids := make(map[string]uint32, len(m.Pieces))
	for id, piece := range m.Pieces {
		ids[piece.Text] = uint32(id)
		if piece.Kind == spm.Control || piece.Kind == spm.Unknown {
			f.Added = append(f.Added, added.Token{Content: piece.Text, ID: uint32(id), Special: true})
		}
	}
	ifControl := func(text string) string {
		if id, ok := ids[text]; ok && m.Pieces[id].Kind == spm.Control {
			return text
		}
		return ""
	}
	f.BOSToken = ifControl(m.BOS)
	f.EOSToken = ifControl(m.EOS)
	f.PadToken = ifControl(m.Pad)
	for _, token := range more {
		id, known := ids[token.Content]
		token.New = int(token.ID) >= len(m.Pieces)
		token.Normalized = false // It would get the dummy space.
		if known && id != token.ID || !known && !token.New {
			return nil, fmt.Errorf("the files beside it give %.80q the id %d, and the model does not", token.Content, token.ID)
		}
		if token.New || token.Special && !slices.ContainsFunc(f.Added, func(a added.Token) bool { return a.ID == id }) {
			ids[token.Content] = token.ID
			f.Added = append(f.Added, token)
		}
	}
	var err error
	f.Vocab, err = vocabOf(ids, nil)
	return f, err
}

func (f *File) setUnigram() {
	f.Model.Type = "Unigram"
	for _, piece := range f.Pieces {
		kind := unigram.Unmatched
		switch piece.Kind {
		case spm.Normal:
			kind = unigram.Normal
		case spm.UserDefined:
			kind = unigram.UserDefined
		}
		f.Kinds = append(f.Kinds, kind)
		f.Scores = append(f.Scores, float64(piece.Score))
	}
}

// sentencePieceSteps uses the plain steps where they do the same, since the plan knows how to save their work.
func sentencePieceSteps(rules spm.Rules) (steps []Component) {
	switch {
	case len(rules.Charsmap) > 0 || rules.RemoveExtra || rules.DummySpace && rules.Suffix:
		steps = append(steps, Component{Type: sentencePiece, Rules: &rules})
	case rules.DummySpace:
		steps = append(steps, Component{Type: "Prepend", Prepend: " "})
	}
	if rules.Escape {
		steps = append(steps, Component{Type: "Replace", Pattern: Pattern{String: new(" ")}, Content: spm.Mark})
	}
	return steps
}
