package engine

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"tokpipe/pkg/internal/regex"
	"tokpipe/pkg/internal/ucd"
)

// A finder appends the start and end of each match in text. It may hold scratch
// space, so each goroutine makes its own.
type finder func(dst []int, text []byte) []int

func (p Pattern) compile(dialect regex.Dialect) (newFinder func() finder, err error) {
	var expression string
	switch {
	case p.isRegex(spaceRuns):
		return shared[finder](findSpaceRuns), nil
	case p.Regex != nil:
		expression = *p.Regex
	case p.String == nil:
		return nil, errors.New(`a "pattern" has neither "String" nor "Regex"`)
	case *p.String != "":
		return literalFinder(*p.String), nil
	}
	re, err := regex.Compile(expression, dialect)
	if err != nil {
		return nil, unsupported(lacksRegex, expression, err)
	}
	return func() finder { return re.NewMatcher().AppendMatches }, nil
}

func (p Pattern) mayBeEmpty() bool {
	if p.Regex == nil {
		return p.isLiteral("")
	}
	re, err := regex.Compile(*p.Regex, regex.Oniguruma)
	return err == nil && re.MayBeEmpty
}

func literalFinder(literal string) func() finder {
	needle := []byte(literal)
	return shared[finder](func(dst []int, text []byte) []int {
		for at := 0; ; {
			n := bytes.Index(text[at:], needle)
			if n < 0 {
				return dst
			}
			at += n + len(needle)
			dst = append(dst, at-len(needle), at)
		}
	})
}

// spaceRuns is how a converted SentencePiece model finds its extra spaces.
const spaceRuns = " {2,}"

func findSpaceRuns(dst []int, text []byte) []int {
	for end := 0; ; {
		n := bytes.Index(text[end:], []byte("  "))
		if n < 0 {
			return dst
		}
		start := end + n
		end = len(text) - len(bytes.TrimLeft(text[start:], " "))
		dst = append(dst, start, end)
	}
}

// classFinder makes a match of each character of set.
func classFinder(set ucd.Set) func() finder {
	table := set.Table()
	return shared[finder](func(dst []int, text []byte) []int {
		for at := 0; at < len(text); {
			r, size := utf8.DecodeRune(text[at:])
			if table.Has(r) {
				dst = append(dst, at, at+size)
			}
			at += size
		}
		return dst
	})
}

// lengthFinder makes a match of each run of so many characters, and of the rest.
func lengthFinder(length int) func() finder {
	return shared[finder](func(dst []int, text []byte) []int {
		for at := 0; at < len(text); {
			start := at
			for n := 0; n < length && at < len(text); n++ {
				_, size := utf8.DecodeRune(text[at:])
				at += size
			}
			dst = append(dst, start, at)
		}
		return dst
	})
}

// findScripts makes a match of each run of one script. Characters of no script go
// with the run before them, so at the start of the text they are in no match.
func findScripts(dst []int, text []byte) []int {
	var current uint8
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		if script := ucd.Script(r); script != 0 && script != current {
			if current != 0 {
				dst[len(dst)-1] = at
			}
			dst = append(dst, at, len(text))
			current = script
		}
		at += size
	}
	return dst
}

// shared is the constructor of something that has no state.
func shared[T any](value T) func() T { return func() T { return value } }
