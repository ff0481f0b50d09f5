package engine

import (
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/wordcache"
)

// affixedModel is BPE with a subword prefix or an end-of-word suffix.
type affixedModel struct{ *bpe.Affixed }

func (m affixedModel) newWorker() wordcache.Model       { return m.NewMerger() }
func (m affixedModel) cutter() *wordcache.PairCutter    { return nil }
func (m affixedModel) drops() bool                      { return m.Drops() }
func (m affixedModel) newDropCounter() func([]byte) int { return m.NewMerger().Dropped }
func (m affixedModel) save(w *sections.Writer)          { m.Save(w) }

func (m affixedModel) newLocator() locator {
	merger := m.NewMerger()
	return func(dst []located, piece []byte) []located {
		ids, spans := merger.Tokens(piece)
		for i, span := range spans {
			dst = append(dst, located{ids[i], int(span.Start), int(span.End)})
		}
		return dst
	}
}

func restoreAffixed(r *sections.Reader) model { return affixedModel{bpe.RestoreAffixed(r)} }

func compileAffixed(f *File, p *plan) (model, error) {
	compiled, err := bpe.CompileAffixed(bpeDefinition(f, p), f.Model.Prefix, f.Model.Suffix)
	if err != nil {
		return nil, err
	}
	if compiled.Drops() && f.Model.UnknownToken != nil {
		return nil, unsupported(lacksUnknownToken, *f.Model.UnknownToken)
	}
	return affixedModel{compiled}, nil
}
