// Package regex matches the split patterns of tokenizers, exactly as their
// reference engines do and in time linear in the text.
//
// A pattern is compiled twice. The quick program is a plain backtracker with
// tight loops for runs of a class. If it does more work than the text can
// justify, the careful program takes over, which remembers the outcome of every
// choice and so makes none twice.
//
// A construct whose meaning in the reference is irregular is refused.
package regex

import (
	"fmt"
	"unicode/utf8"
)

// A Dialect says which engine a pattern was written for.
type Dialect int

const (
	// Oniguruma is the dialect of tokenizer.json.
	Oniguruma Dialect = iota
	// Tiktoken is the dialect of Rust's fancy-regex.
	Tiktoken
)

// A Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	// MayBeEmpty says that a match may have no length.
	MayBeEmpty bool

	quick, careful *program
}

// Compile parses pattern. The error names any construct that is not supported.
func Compile(pattern string, d Dialect) (_ *Regexp, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = fmt.Errorf("pattern %#.200q: %w", pattern, r.error)
		default:
			panic(r)
		}
	}()
	tree := parse(pattern, d)
	return &Regexp{MayBeEmpty: tree.nullable, careful: compile(tree, false), quick: compile(tree, true)}, nil
}

// A Matcher holds one goroutine's scratch space.
type Matcher struct {
	re    *Regexp
	text  []byte
	stack []frame
	fuel  int // the work left to the quick program; negative once the careful one has taken over
	memo  memo
}

// NewMatcher returns a Matcher for re.
func (re *Regexp) NewMatcher() *Matcher { return &Matcher{re: re} }

// The usual patterns take under 6 steps a byte on their worst inputs.
const (
	fuelPerByte = 12
	fuelPerText = 256
)

// AppendMatches appends the start and end of each successive match in text,
// which has to be valid UTF-8. Empty matches are included, except one that
// lies where the match before it ended.
func (m *Matcher) AppendMatches(dst []int, text []byte) []int {
	return m.appendMatches(dst, text, fuelPerText+fuelPerByte*len(text))
}

func (m *Matcher) appendMatches(dst []int, text []byte, fuel int) []int {
	m.text, m.fuel = text, fuel
	m.memo.reset(m.re.careful)
	quick := m.re.quick
	lastEnd := -1
	for pos := 0; pos <= len(text); {
		end := noMatch
		if pc := quick.entry[byteAt(text, pos)]; pc != dead {
			if m.fuel >= 0 {
				end = m.runQuick(pc, pos, 0)
			}
			if m.fuel < 0 {
				m.memo.forgetBefore(pos)
				end = m.runCareful(m.re.careful.start, pos, 0)
			}
		}
		if end > lastEnd {
			dst = append(dst, pos, end)
			lastEnd = end
		}
		if end > pos {
			pos = end
			continue
		}
		for pos++; pos < len(text) && !utf8.RuneStart(text[pos]); {
			pos++
		}
	}
	m.release()
	return dst
}

// release lets go of the text, and of scratch space that only a freak input needed.
func (m *Matcher) release() {
	const keep = 1 << 20
	m.text = nil
	if len(m.stack) > keep {
		m.stack = nil
	}
	if cap(m.memo.failed)+cap(m.memo.lengths) > keep {
		m.memo = memo{}
	}
}
