package engine

import (
	"slices"
	"unicode/utf8"

	"tokpipe/pkg/internal/wordcache"
)

// A pre-tokenizer that drops whitespace starts afresh after each blank. So the text can be cut there
// as it is, by a vector kernel, and looked up in the cache with its blanks, capitals and accents.
// Only a piece that misses goes through the steps, which is why they are called late.

// late says how a plan's steps are put off until after the cache.
type late struct {
	cutter *wordcache.PairCutter
	// normalizes says that the normalizer is put off too, and not only the pre-tokenizer.
	normalizes bool
	// shortcut may be nil. It returns a quicker form of the stages, which end in word.
	shortcut func(stages, word pieceSink) pieceSink
}

// CLIPSplit is CLIP's split regex. Some files have only its clipWords.
const CLIPSplit = `<\|startoftext\|>|<\|endoftext\|>|` + clipWords

const clipWords = `'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+`

// findLate returns nil if the steps have to come first.
func (p *plan) findLate(preTokenizers []Component) *late {
	marksFirst := func(c Component) bool { return c.Type == "Metaspace" && c.prependScheme() == "first" }
	if !p.kind.goesLate || len(preTokenizers) == 0 || slices.ContainsFunc(preTokenizers, marksFirst) {
		return nil
	}
	if marks := p.findLateMarks(preTokenizers); marks != nil {
		return marks
	}
	separates := asciiCuts(preTokenizers[0])
	if separates == nil {
		return nil
	}
	normalizes := p.normalized == nil && !slices.ContainsFunc(p.normalizers, reachesPastBlanks)
	setsHanApart := normalizes && slices.ContainsFunc(p.normalizers, func(c Component) bool {
		return c.Type == "BertNormalizer" && orTrue(c.HandleChineseChars)
	})
	return &late{normalizes: normalizes, cutter: wordcache.NewPairCutter(func(left, right byte) bool {
		switch {
		case isBlank(right):
			// A space goes with the word before it, which halves the pieces. Line breaks and indents would only multiply its forms.
			return right == ' ' || isBlank(left)
		case isBlank(left):
			return false
		case setsHanApart && 0xe5 <= right && right <= 0xe9: // U+5000 to U+9FFF are all Han.
			return false
		}
		return !separates(left, right)
	})}
}

// isBlank reports whether b is whitespace that no normalizer but Replace or ByteLevel makes anything else of.
func isBlank(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

// isSteadySign reports whether b is ASCII punctuation that stays so whatever follows. <, = and > compose with U+0338.
func isSteadySign(b byte) bool {
	return '!' <= b && b <= '~' && !isAlphanumeric(b) && (b < '<' || b > '>')
}

func isAlphanumeric(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }

// asciiCuts returns nil unless c drops all whitespace. The function names some other pairs of
// bytes that c always cuts between. It leaves out those of two signs, whose runs recur as words do.
func asciiCuts(c Component) func(left, right byte) bool {
	switch {
	case c.Type == "BertPreTokenizer":
		return func(left, right byte) bool {
			inWord := func(b byte) bool { return b >= utf8.RuneSelf || isAlphanumeric(b) }
			return isSteadySign(left) && inWord(right) || inWord(left) && isSteadySign(right)
		}
	case c.Type == "Whitespace":
		return func(left, right byte) bool {
			isSign := func(b byte) bool { return isSteadySign(b) && b != '_' }
			return isSign(left) && isAlphanumeric(right) || isAlphanumeric(left) && isSign(right)
		}
	case c.Type == "WhitespaceSplit" || isCLIPSplit(c):
		return func(_, _ byte) bool { return false }
	}
	return nil
}

func isCLIPSplit(c Component) bool {
	return c.Type == "Split" && c.Behavior == "Removed" && c.Invert && c.Pattern.Regex != nil &&
		(*c.Pattern.Regex == CLIPSplit || *c.Pattern.Regex == clipWords)
}

// reachesPastBlanks reports whether the words that c leaves may change if the text is first cut as findLate does.
func reachesPastBlanks(c Component) bool {
	switch c.Type {
	case "NFC", "NFD", "NFKC", "NFKD", "Lowercase", "BertNormalizer", "StripAccents", "Nmt":
		return false
	case "Replace":
		return c.Pattern.Regex == nil || *c.Pattern.Regex != `\s+` || c.Content != " "
	}
	return true
}
