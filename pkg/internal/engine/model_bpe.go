package engine

import (
	"fmt"
	"slices"

	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/wordcache"
)

// bpeModel needs no locator, since each of its tokens has a fixed width.
type bpeModel struct{ *bpe.Model }

func (m bpeModel) newWorker() wordcache.Model       { return m.NewMerger() }
func (m bpeModel) cutter() *wordcache.PairCutter    { return m.Cutter() }
func (m bpeModel) newLocator() locator              { return nil }
func (m bpeModel) drops() bool                      { return m.Unknown == bpe.NoID && !m.CoversAllText() }
func (m bpeModel) newDropCounter() func([]byte) int { return m.CountUnknown }
func (m bpeModel) save(w *sections.Writer)          { m.Save(w) }

func restoreBPE(r *sections.Reader) model { return bpeModel{bpe.Restore(r)} }

func bpeDefinition(f *File, p *plan) bpe.Definition {
	spellings := f.spellings()
	def := bpe.Definition{
		Tokens: make([]string, len(spellings)), Merges: f.Merges, Bytes: p.bytes,
		Unknown: bpe.NoID, FuseUnknown: f.Model.FuseUnknown, WholePieces: f.Model.IgnoreMerges,
	}
	for id, token := range spellings {
		def.Tokens[id] = p.asText(token)
	}
	if f.Model.ByteFallback && !p.bytes {
		def.Fallback = fallbackIDs(spellings)
	}
	unknown := f.Model.UnknownToken
	if unknown != nil && *unknown != "" {
		if id := slices.Index(spellings, *unknown); id >= 0 {
			def.Unknown = uint32(id)
		}
	}
	return def
}

func compileBPE(f *File, p *plan) (model, error) {
	compiled, err := bpe.Compile(bpeDefinition(f, p))
	if err != nil {
		return nil, err
	}
	m := bpeModel{compiled}
	if unknown := f.Model.UnknownToken; m.drops() && unknown != nil {
		return nil, errNoUnknownToken(*unknown)
	}
	return m, nil
}

// fallbackIDs has the ids of <0x00> to <0xFF>, or bpe.NoID.
func fallbackIDs(spellings []string) []uint32 {
	ids := slices.Repeat([]uint32{bpe.NoID}, 256)
	for id, token := range spellings {
		if b, ok := fallbackByte(token); ok && token == fmt.Sprintf("<0x%02X>", b) {
			ids[b] = uint32(id)
		}
	}
	return ids
}
