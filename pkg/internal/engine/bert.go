package engine

import (
	"unicode/utf8"

	"tokpipe/pkg/internal/norm"
	"tokpipe/pkg/internal/ucd"
)

// bertNormalizer is up to five steps, of which printable ASCII needs only the last.
func bertNormalizer(c Component) rewrite {
	var steps rewrites
	lowercase := orTrue(c.Lowercase)
	if orTrue(c.CleanText) {
		steps = append(steps, byChar(norm.Clean(ucd.BertControl, ucd.BertBlank)))
	}
	if orTrue(c.HandleChineseChars) {
		steps = append(steps, byChar(norm.SetApart(ucd.BertHan)))
	}
	if c.StripAccents == nil && lowercase || c.StripAccents != nil && *c.StripAccents {
		steps = append(steps, aligned(norm.NFD, norm.AlignNFD), byChar(norm.Clean(ucd.BertAccent, nil)))
	}
	if lowercase {
		steps = append(steps, byChar(norm.Lowercase))
	}
	return rewrite{newMover: steps.newMover, newStep: func() norm.Step {
		n := steps.newNormalizer()
		return func(dst, src []byte) ([]byte, bool) {
			if norm.PrintablePrefix(src) < len(src) {
				return n.appendChanged(dst, src)
			}
			if lowercase {
				return norm.Lowercase(dst, src)
			}
			return dst, false
		}
	}}
}

// bertStage is BertPreTokenizer in one pass: it drops whitespace, and makes a piece of each punctuation mark.
func bertStage() stage {
	space, punctuation := ucd.Space.Table(), ucd.Punctuation.Table()
	return stage{connect: func(next pieceSink) pieceSink {
		return func(text []byte, first bool) {
			start := 0
			for at := 0; at < len(text); {
				if isAlphanumeric(text[at]) {
					at++
					continue
				}
				r, size := utf8.DecodeRune(text[at:])
				isMark := punctuation.Has(r)
				if isMark || space.Has(r) {
					if start < at {
						next(text[start:at], first && start == 0)
					}
					if isMark {
						next(text[at:at+size], first && at == 0)
					}
					start = at + size
				}
				at += size
			}
			if start < len(text) {
				next(text[start:], first && start == 0)
			}
		}
	}}
}
