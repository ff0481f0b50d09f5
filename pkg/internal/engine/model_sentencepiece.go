package engine

import (
	"slices"

	"tokpipe/pkg/internal/norm"
	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/spm"
	"tokpipe/pkg/internal/wordcache"
)

// scoredModel is the BPE of SentencePiece, which has scores in place of merges.
type scoredModel struct{ *spm.BPE }

func (m scoredModel) newWorker() wordcache.Model    { return m.NewWorker() }
func (m scoredModel) cutter() *wordcache.PairCutter { return m.Cutter() }
func (m scoredModel) drops() bool                   { return false }
func (m scoredModel) save(w *sections.Writer)       { m.Save(w) }

func (m scoredModel) newLocator() locator {
	merger := m.NewMerger()
	var ends []uint32
	return func(dst []located, piece []byte) []located {
		for start := 0; start < len(piece); {
			ends, _ = m.Cutter().Append(ends[:0], piece[start:], uint32(start))
			for _, wordEnd := range ends {
				merger.Merge(piece[start:wordEnd], func(id uint32, from, to int) {
					dst = append(dst, located{id, start + from, start + to})
				})
				start = int(wordEnd)
			}
		}
		return dst
	}
}

func restoreScored(r *sections.Reader) model { return scoredModel{spm.RestoreBPE(r)} }

func compileScored(f *File, p *plan) (model, error) {
	pieces := slices.Clone(f.Pieces)
	for id := range pieces {
		pieces[id].Text = p.asText(pieces[id].Text)
	}
	var fallback []uint32
	if f.Model.ByteFallback {
		fallback = fallbackIDs(f.spellings())
	}
	compiled, err := spm.CompileBPE(pieces, *f.Model.UnknownID, fallback)
	return scoredModel{compiled}, err
}

func sentencePieceRewrite(rules spm.Rules) (rewrite, error) {
	n, err := spm.NewNormalizer(rules)
	step := func(dst, src []byte) ([]byte, bool) { return n.Append(dst, src, nil), true }
	move := func(src, _ []byte, places []int) { n.Append(nil, src, places) }
	return rewrite{shared[norm.Step](step), shared[mover](move)}, err
}
