package engine

import (
	"strings"

	"tokpipe/pkg/internal/spm"
)

// pieceDecoder decodes as SentencePiece does, but for special and added tokens. The library
// leaves those out, or writes a sign for the unknown one. We spell them,
// and take the text between them as it was encoded: each part by itself.
type pieceDecoder struct {
	*spm.Decoding
	vocab, texts *Vocab
	isAdded      []bool
	denormalizer *spm.Normalizer // nil if there is none
}

func newPieceDecoder(spec *Spec, vocab *Vocab) (_ *Decoder, err error) {
	d := &pieceDecoder{Decoding: spec.Decoder.Decoding, vocab: vocab, isAdded: make([]bool, vocab.Len())}
	if d.Denormalizer != nil {
		if d.denormalizer, err = spm.NewNormalizer(*d.Denormalizer); err != nil {
			return nil, err
		}
	}
	texts := make([]string, vocab.Len())
	for id := range texts {
		token := vocab.Token(uint32(id))
		texts[id] = strings.ReplaceAll(token, spm.Mark, " ")
		if b, ok := fallbackByte(token); ok && spec.Model.ByteFallback {
			texts[id] = string([]byte{b})
		}
	}
	for _, token := range spec.Added {
		texts[token.ID] = token.Content
		d.isAdded[token.ID] = true
	}
	d.isAdded[*spec.Model.UnknownID] = false // It stands for a part of the text, and so ends none.
	d.texts = newVocab(texts)
	return &Decoder{vocab: vocab, texts: d.texts, pieces: d}, nil
}

func (d *pieceDecoder) append(dst []byte, ids []uint32) ([]byte, bool) {
	before := len(dst)
	start := before // of the part that is under way
	dropsMark := d.DropsFirst || d.DropsLeading
	for _, id := range ids {
		token := d.vocab.Token(id)
		text := d.texts.Token(id)
		switch {
		case token == "":
			return dst[:before], false
		case d.isAdded[id]:
			dst = append(d.finish(dst, start), text...)
			start = len(dst)
			dropsMark = d.DropsFirst || d.DropsLeading
			continue
		case dropsMark && len(dst) == start && strings.HasPrefix(token, spm.Mark):
			text = strings.TrimPrefix(text, " ")
			dropsMark = d.DropsLeading
		}
		dst = append(dst, text...)
	}
	return d.finish(dst, start), true
}

func (d *pieceDecoder) finish(dst []byte, start int) []byte {
	if d.denormalizer == nil {
		return dst
	}
	return d.denormalizer.Denormalize(dst, start)
}
