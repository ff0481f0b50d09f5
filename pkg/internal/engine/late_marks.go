package engine

import (
	"slices"

	"tokpipe/pkg/internal/charsmap"
	"tokpipe/pkg/internal/ucd"
	"tokpipe/pkg/internal/wordcache"
)

// findLateMarks is findLate for the steps of a converted SentencePiece model. It never cuts
// after a space, which starts a word for Metaspace, and a cluster for Precompiled.
func (p *plan) findLateMarks(steps []Component) *late {
	var l *late
	switch {
	case steps[0].Type == "Metaspace" && orTrue(steps[0].Split):
		l = &late{cutter: wordcache.NewPairCutter(func(_, right byte) bool { return right != ' ' })}
	case steps[0].Type == "WhitespaceSplit" && p.normalized == nil && keepsWords(p.normalizers):
		l = &late{normalizes: true, cutter: wordcache.NewPairCutter(func(left, right byte) bool {
			return !isBlank(right) && (left == ' ' || !isBlank(left))
		})}
	default:
		return nil
	}
	onlyMarks := len(steps) == 1 || len(steps) == 2 && steps[0].Type == "WhitespaceSplit"
	if onlyMarks && p.mark != "" && steps[len(steps)-1].Type == "Metaspace" && steps[len(steps)-1].prependScheme() == "always" {
		l.shortcut = passWords(p.mark)
	}
	return l
}

// passWords is a shortcut for a space and a word with no whitespace and no mark, which the stages would leave as it is.
func passWords(mark string) func(stages, word pieceSink) pieceSink {
	var suspect [256]bool
	suspect[mark[0]] = true
	for _, r := range ucd.Space {
		for c := r.Lo; c <= r.Hi; c++ {
			suspect[string(c)[0]] = true
		}
	}
	return func(stages, word pieceSink) pieceSink {
		return func(piece []byte, first bool) {
			plain := 1
			for plain < len(piece) && !suspect[piece[plain]] {
				plain++
			}
			if piece[0] == ' ' && len(piece) > 1 && plain == len(piece) {
				word(piece, first)
			} else {
				stages(piece, first)
			}
		}
	}
}

// keepsWords reports whether steps start with a Precompiled, and give the same words if the text is first cut at its blanks.
func keepsWords(steps []Component) bool {
	if len(steps) == 0 || steps[0].Type != "Precompiled" {
		return false
	}
	rules, err := charsmap.Parse(steps[0].Charsmap)
	if err != nil || !rules.KeepsBlanks() {
		return false
	}
	return !slices.ContainsFunc(steps[1:], func(c Component) bool {
		joinsSpaces := c.Type == "Replace" && c.Pattern.isRegex(spaceRuns) && c.Content == " "
		return !joinsSpaces && reachesPastBlanks(c)
	})
}
