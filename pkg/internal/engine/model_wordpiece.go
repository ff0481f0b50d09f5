package engine

import (
	"errors"
	"fmt"
	"slices"

	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/wordcache"
	"tokpipe/pkg/internal/wordpiece"
)

// wordPieceModel is WordPiece or WordLevel.
type wordPieceModel struct{ *wordpiece.Model }

func (m wordPieceModel) newWorker() wordcache.Model    { return m.NewWorker() }
func (m wordPieceModel) cutter() *wordcache.PairCutter { return nil }
func (m wordPieceModel) drops() bool                   { return false }
func (m wordPieceModel) save(w *sections.Writer)       { m.Save(w) }

func (m wordPieceModel) newLocator() locator {
	worker := m.NewWorker()
	return func(dst []located, piece []byte) []located {
		ids, ends := worker.Tokens(piece)
		start := 0
		for i, end := range ends {
			dst = append(dst, located{ids[i], start, end})
			start = end
		}
		return dst
	}
}

func restoreWordPiece(r *sections.Reader) model { return wordPieceModel{wordpiece.Restore(r)} }

func compileWordPiece(f *File, _ *plan) (model, error) {
	spec, spellings := &f.Model, f.spellings()
	if spec.UnknownToken == nil {
		return nil, fmt.Errorf(`its %s model has no "unk_token"`, spec.Type)
	}
	unknown := slices.Index(spellings, *spec.UnknownToken)
	if unknown < 0 || *spec.UnknownToken == "" {
		return nil, errNoUnknownToken(*spec.UnknownToken)
	}
	settings := wordpiece.Settings{Unknown: uint32(unknown), WholeWords: spec.Type == "WordLevel"}
	if !settings.WholeWords {
		if spec.MaxWordChars == nil || *spec.MaxWordChars < 0 {
			return nil, errors.New(`its WordPiece model has no "max_input_chars_per_word" of 0 or more`)
		}
		settings.MaxChars = *spec.MaxWordChars
	}
	return wordPieceModel{wordpiece.New(spellings, spec.Prefix, settings)}, nil
}
