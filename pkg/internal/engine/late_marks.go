package engine

import (
	"slices"

	"tokpipe/pkg/internal/charsmap"
	"tokpipe/pkg/internal/wordcache"
)

// findLateMarks is findLate for the steps of a converted SentencePiece model. It cuts before
// each blank and not after it, since a space starts a word for Metaspace, and a cluster for Precompiled.
func (p *plan) findLateMarks(first Component) *late {
	switch {
	case first.Type == "Metaspace" && orTrue(first.Split):
		return &late{cutter: wordcache.NewPairCutter(func(_, right byte) bool { return right != ' ' })}
	case first.Type == "WhitespaceSplit" && p.normalized == nil && keepsWords(p.normalizers):
		return &late{normalizes: true, cutter: wordcache.NewPairCutter(func(_, right byte) bool { return !isBlank(right) })}
	}
	return nil
}

// keepsWords reports whether steps start with a Precompiled, and give the same words if the text is first cut before its blanks.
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
