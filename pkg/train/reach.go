package train

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"tokpipe/internal/human"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/wordcache"
	"tokpipe/pkg/tokenizer"
)

// Reach counts the tokens of a BPE model that its merges never make. Added tokens, fallback bytes and the unknown token need no merges.
type Reach struct {
	// Unreachable tokens come from no text.
	Unreachable int `json:"unreachable_tokens"`
	// WholeOnly tokens come only from a piece that is all of one, under ignore_merges.
	WholeOnly int `json:"whole_piece_tokens"`
}

func (r *Reach) cell() string {
	switch {
	case r == nil:
		return "not counted"
	case r.WholeOnly > 0:
		return fmt.Sprintf("%s (%s more only as a whole piece)", human.Exact(int64(r.Unreachable)), human.Exact(int64(r.WholeOnly)))
	}
	return human.Exact(int64(r.Unreachable))
}

// measureReach merges each token's own text. Wherever a token comes about, its text has merged just as it
// does alone, so no other text could give it. The result is nil for a tokenizer that --base could not read either.
func measureReach(t *tokenizer.Tokenizer) *Reach {
	_, file, err := readBPE(t)
	if err != nil {
		return nil
	}
	pieces, err := engine.NewPieces(&file.Spec, file.Vocab)
	if err != nil {
		return nil
	}
	def := pieces.Definition(file)
	def.WholePieces = false
	model, err := bpe.Compile(def)
	if err != nil {
		return nil
	}
	reached := map[uint32]bool{def.Unknown: true}
	for _, id := range def.Fallback {
		reached[id] = true
	}
	for _, token := range file.Added {
		reached[token.ID] = true
	}
	var text []byte
	var batch []wordcache.Piece
	for id, token := range def.Tokens {
		if token != "" {
			batch = append(batch, wordcache.Piece{Index: uint32(id), Start: uint32(len(text)), End: uint32(len(text) + len(token))})
			text = append(text, token...)
		}
		// A byte that UTF-8 never holds still belongs to the alphabet.
		if def.Bytes && len(token) == 1 {
			reached[uint32(id)] = true
		}
	}
	model.NewMerger().Encode(text, batch, func(piece wordcache.Piece, ids []uint32) {
		if slices.Equal(ids, []uint32{piece.Index}) {
			reached[piece.Index] = true
		}
	})
	reach := new(Reach)
	for id, token := range def.Tokens {
		switch {
		case reached[uint32(id)] || file.Vocab.Token(uint32(id)) == "":
		case file.Model.IgnoreMerges && token != "" && utf8.ValidString(token):
			reach.WholeOnly++
		default:
			reach.Unreachable++
		}
	}
	return reach
}
