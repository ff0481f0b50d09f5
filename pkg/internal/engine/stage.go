package engine

import (
	"bytes"
	"cmp"
	"strconv"
	"unicode/utf8"

	"tokpipe/pkg/internal/norm"
	"tokpipe/pkg/internal/regex"
	"tokpipe/pkg/internal/split"
	"tokpipe/pkg/internal/ucd"
)

// A pieceSink takes pieces, none of them empty. first says that a piece starts its document.
type pieceSink func(piece []byte, first bool)

// stage is one thing that a pre-tokenizer does to each piece. Most are never run:
// fuse replaces the usual sequences by a vector splitter.
type stage struct {
	// connect returns the stage for one goroutine.
	connect func(next pieceSink) pieceSink

	regex      string // set if the stage cuts at this regex, and keeps both matches and gaps
	fast       *split.Pattern
	eachDigit  bool
	toStandIns bool
	// newMover is set if the stage rewrites each piece, and does not only cut it.
	newMover func() mover
}

// joins says, for each behaviour of Split, whether two neighbours stay together,
// given which of them are matches.
var joins = map[string]func(left, right bool) bool{
	"Isolated":           func(_, _ bool) bool { return false },
	"Removed":            func(_, _ bool) bool { return false },
	"Contiguous":         func(left, right bool) bool { return left == right },
	"MergedWithPrevious": func(left, right bool) bool { return !left && right },
	"MergedWithNext":     func(left, right bool) bool { return left && !right },
}

// compilePreTokenizer is the table of pre-tokenizers. Under spaceIsMark a Metaspace
// keeps spaces, and turns its mark into one.
func compilePreTokenizer(c Component, dialect regex.Dialect, spaceIsMark bool) ([]stage, error) {
	switch c.Type {
	case "Split":
		s, err := patternStage(c.Pattern, dialect, c.Behavior, c.Invert)
		return []stage{s}, err
	case "Digits":
		s := splitStage(classFinder(ucd.Numeric), "Contiguous", false)
		if c.IndividualDigits {
			s = splitStage(classFinder(ucd.Numeric), "Isolated", false)
			s.eachDigit = true
		}
		return []stage{s}, nil
	case "Whitespace":
		s, err := patternStage(Pattern{Regex: new(`\w+|[^\w\s]+`)}, regex.Tiktoken, "Removed", true)
		return []stage{s}, err
	case "WhitespaceSplit":
		return []stage{splitStage(classFinder(ucd.Space), "Removed", false)}, nil
	case "BertPreTokenizer":
		return []stage{bertStage()}, nil
	case "Punctuation":
		behavior := cmp.Or(c.Behavior, "Isolated")
		if joins[behavior] == nil {
			return nil, unsupported(lacksSetting, c.Type, "behavior", behavior)
		}
		return []stage{splitStage(classFinder(ucd.Punctuation), behavior, false)}, nil
	case "CharDelimiterSplit":
		if utf8.RuneCountInString(c.Delimiter) != 1 {
			return nil, unsupported(lacksSetting, c.Type, "delimiter", c.Delimiter)
		}
		return []stage{splitStage(literalFinder(c.Delimiter), "Removed", false)}, nil
	case "FixedLength":
		return fixedLengthStages(c)
	case "UnicodeScripts":
		return []stage{splitStage(shared[finder](findScripts), "Removed", true)}, nil
	case "ByteLevel":
		return byteLevelStages(c), nil
	case "Metaspace":
		return metaspaceStages(c, spaceIsMark)
	}
	return nil, unsupported(lacksType, "pre-tokenizer", c.Type)
}

func fixedLengthStages(c Component) ([]stage, error) {
	length := 5
	if c.Length != nil {
		length = *c.Length
	}
	if length < 1 {
		return nil, unsupported(lacksSetting, c.Type, "length", strconv.Itoa(length))
	}
	return []stage{splitStage(lengthFinder(length), "Isolated", false)}, nil
}

func byteLevelStages(c Component) (stages []stage) {
	if orTrue(c.AddPrefixSpace) {
		stages = append(stages, prefixStage(" ", true))
	}
	if orTrue(c.UseRegex) {
		stages = append(stages, fastStage(split.GPT2))
	}
	return append(stages, stage{toStandIns: true, newMover: shared[mover](moveToStandIns), connect: func(next pieceSink) pieceSink {
		var spelled []byte
		return func(piece []byte, first bool) {
			spelled = AppendStandIns(spelled[:0], piece)
			next(spelled, first)
		}
	}})
}

func metaspaceStages(c Component, spaceIsMark bool) ([]stage, error) {
	from, mark := " ", c.Replacement
	if utf8.RuneCountInString(mark) != 1 {
		return nil, unsupported(lacksSetting, "Metaspace", "replacement", mark)
	}
	if spaceIsMark {
		from, mark = mark, from
	}
	newMover := func() mover { return replaceMover(literalFinder(from)(), mark) }
	stages := []stage{{newMover: newMover, connect: func(next pieceSink) pieceSink {
		n := Normalizer{steps: []norm.Step{replacer(literalFinder(from)(), mark)}}
		return func(piece []byte, first bool) { next(n.Apply(piece), first) }
	}}}
	switch scheme := c.prependScheme(); scheme {
	case "always", "first":
		stages = append(stages, prefixStage(mark, scheme == "always"))
	case "never":
	default:
		return nil, unsupported(lacksSetting, "Metaspace", "prepend_scheme", scheme)
	}
	if orTrue(c.Split) {
		stages = append(stages, splitStage(literalFinder(mark), "MergedWithNext", false))
	}
	return stages, nil
}

// prefixStage puts prefix before each piece, or the first only, that does not have it.
func prefixStage(prefix string, each bool) stage {
	return stage{newMover: shared[mover](movePastPrefix), connect: func(next pieceSink) pieceSink {
		longer := []byte(prefix)
		return func(piece []byte, first bool) {
			if (each || first) && !bytes.HasPrefix(piece, longer[:len(prefix)]) {
				longer = append(longer[:len(prefix)], piece...)
				piece = longer
			}
			next(piece, first)
		}
	}}
}

func patternStage(p Pattern, dialect regex.Dialect, behavior string, invert bool) (stage, error) {
	if joins[behavior] == nil {
		return stage{}, unsupported(lacksSetting, "Split", "behavior", behavior)
	}
	// The fast patterns match all of any text, so there are no gaps to remove.
	if p.Regex != nil && (behavior == "Isolated" || behavior == "Removed" && invert) {
		fast := split.ByRegex(*p.Regex)
		if dialect == regex.Tiktoken {
			fast = split.ByTiktoken(*p.Regex)
		}
		if fast != nil {
			return fastStage(fast), nil
		}
	}
	newFinder, err := p.compile(dialect)
	s := splitStage(newFinder, behavior, invert)
	if p.Regex != nil && behavior == "Isolated" {
		s.regex = *p.Regex
	}
	return s, err
}

// fastStage is connected only if it is not the last stage.
func fastStage(pattern *split.Pattern) stage {
	return stage{fast: pattern, connect: func(next pieceSink) pieceSink {
		splitter := pattern.NewSplitter()
		var ends []uint32
		return func(text []byte, first bool) {
			for done := 0; len(text) > 0; text = text[done:] {
				ends, done = splitter.Append(ends[:0], text, 0)
				start := uint32(0)
				for _, end := range ends {
					next(text[start:end], first)
					start, first = end, false
				}
			}
		}
	}}
}

func splitStage(newFinder func() finder, behavior string, invert bool) stage {
	join, remove := joins[behavior], behavior == "Removed"
	return stage{connect: func(next pieceSink) pieceSink {
		find := newFinder()
		var matches []int
		return func(text []byte, first bool) {
			// text[start:end] is the piece so far, and lastMatched describes its last part.
			start, end, begun, lastMatched := 0, 0, false, false
			flush := func() {
				if start < end && (!remove || !lastMatched) {
					next(text[start:end], first && start == 0)
				}
				start = end
			}
			add := func(to int, matched bool) {
				if begun && !join(lastMatched, matched) {
					flush()
				}
				end, begun, lastMatched = to, true, matched
			}
			matches = find(matches[:0], text)
			for i := 0; i < len(matches); i += 2 {
				if end < matches[i] {
					add(matches[i], invert)
				}
				add(matches[i+1], !invert)
			}
			if end < len(text) {
				add(len(text), invert)
			}
			flush()
		}
	}}
}
