package engine

import (
	"strings"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/wordcache"
)

// Pieces is a tokenizer up to its model, by which a trainer sees text as the model will. It may be shared.
//
// The pieces are spelled as text: they have bytes in place of stand-ins, and spaces in place of a mark such as ▁.
type Pieces struct{ plan *plan }

// NewPieces fails with an UnsupportedError for a step that this engine lacks.
func NewPieces(spec *Spec, vocab *Vocab) (*Pieces, error) {
	plan, err := newPlan(spec, vocab)
	return &Pieces{plan}, err
}

// Definition is the BPE model of f, with its tokens spelled as the pieces are.
func (p *Pieces) Definition(f *File) bpe.Definition { return bpeDefinition(f, p.plan) }

// Text spells a token of the vocabulary as pieces do. It is "" if no piece can hold the token.
func (p *Pieces) Text(token string) string { return p.plan.asText(token) }

// Token is the reverse of Text.
func (p *Pieces) Token(text string) string {
	switch {
	case p.plan.bytes:
		return string(AppendStandIns(nil, []byte(text)))
	case p.plan.mark == "":
		return text
	}
	return strings.ReplaceAll(text, " ", p.plan.mark)
}

// NewCutter returns a function for one goroutine, which passes over a document's added tokens and gives
// take the rest. Each text that take gets is one piece, unless it comes with a Splitter that finishes the work.
func (p *Pieces) NewCutter(take func([]byte, wordcache.Splitter)) func(document []byte, specials added.Specials) {
	splitter := p.plan.newSplitter()
	stages := p.plan.connectStages(func(piece []byte, _ bool) { take(piece, splitter) })
	normalizer := p.plan.newNormalizer()
	return func(document []byte, specials added.Specials) {
		between(p.plan.raw, document, &specials, func(plain []byte, startsDocument bool) {
			between(p.plan.normalized, normalizer.Apply(plain), &specials, func(text []byte, first bool) {
				stages(text, startsDocument && first)
			})
		})
	}
}

// between gives next the stretches of text between the tokens that cutter finds.
func between(cutter *added.Cutter, text []byte, specials *added.Specials, next pieceSink) {
	var cursor added.Cursor
	for first := true; ; first = false {
		plain, token := cutter.Next(&cursor, text, specials)
		if len(plain) > 0 {
			next(plain, first)
		}
		if token == nil {
			return
		}
	}
}
