// Package lang is the template language of the built-in generators and of
// users' files, as docs/synthgen.md describes it. A file is compiled once: each
// mention of a list or a scene is expanded where it stands, so names and types
// are settled before the first record.
package lang

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"tokpipe/internal/plaintext"
)

// TemplateFile is the name and content of one file of a generator.
type TemplateFile struct{ Name, Text string }

type fileLine struct {
	file string
	line int
}

func (p *fileLine) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

// mistake is how the compiler's recursive descent gives up. It does not leave the package.
type mistake struct{ error }

func (p *fileLine) errorf(format string, args ...any) mistake {
	return mistake{fmt.Errorf("%s: %s", p, fmt.Sprintf(format, args...))}
}

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case mistake:
		*err = r.error
	default:
		panic(r)
	}
}

type line struct {
	at    *fileLine
	text  string
	cells []string // in a list
	first int      // the place in its list of the first of a weighted line's copies
}

// block is a heading and the lines under it.
type block struct {
	at      *fileLine
	keyword string
	name    string
	columns []string // the columns of a list, or the parameters of a scene
	weight  int
	lines   []line
	used    bool

	several  bool       // a list whose lines hold several entries, between commas
	compiled [][]text   // each column of a list, as it was last compiled
	tables   [][]string // and its cells that are plain words
}

const (
	namePattern = `[a-z_][a-z0-9_]*`
	maxWeight   = 1000
)

var (
	isName   = regexp.MustCompile(`^` + namePattern + `$`).MatchString
	heading  = regexp.MustCompile(`^(list|words|scene|template)\s+(` + namePattern + `)\s*(?:\((.*)\))?\s*(?:weight\s+(\S+))?$`)
	weighted = regexp.MustCompile(`^weight\s+(\d+):\s*`)
)

// read adds the blocks of a file. A list of a later file hides an earlier one.
func (p *Program) read(file TemplateFile) {
	var open *block
	text := plaintext.UnixLines(file.Text)
	for i, raw := range strings.Split(text, "\n") {
		at, trimmed := &fileLine{file.Name, i + 1}, strings.TrimSpace(raw)
		switch {
		case !utf8.ValidString(raw) || strings.Contains(raw, "\x00"):
			panic(at.errorf("this is not UTF-8 text: save the file as UTF-8"))
		case trimmed == "" || trimmed[0] == '#':
		case !strings.HasPrefix(raw, trimmed):
			if open == nil {
				panic(at.errorf("an indented line needs a list, scene or template heading above it"))
			}
			open.addLine(at, trimmed)
		case strings.HasPrefix(trimmed, "shared "):
			for _, name := range splitNames(at, trimmed[len("shared "):]) {
				if !slices.Contains(p.shared, name) {
					p.shared = append(p.shared, name)
				}
			}
			open = nil
		default:
			open = p.open(at, trimmed)
		}
	}
}

func (p *Program) open(at *fileLine, text string) *block {
	match := heading.FindStringSubmatch(text)
	if match == nil {
		panic(at.errorf(`expected a heading such as "list fruit", "scene ask(x)" or "template sums weight 2", with a name in lower case; the lines under a heading are indented`))
	}
	b := &block{at: at, keyword: match[1], name: match[2], columns: splitNames(at, match[3]), weight: 1}
	if b.keyword == "words" {
		b.keyword = "list"
		b.several = true
	}
	if match[4] != "" {
		b.weight = parseWeight(at, match[4])
	}
	earlier := p.lists[b.name]
	switch {
	case b.keyword == "scene":
		p.scenes[b.name] = append(p.scenes[b.name], b)
	case b.keyword == "template":
		if b.columns != nil {
			panic(at.errorf("a template takes no parameters; a scene does"))
		}
	case match[4] != "":
		panic(at.errorf(`a list has no weight; begin a line of it with "weight 3:"`))
	case earlier != nil && earlier.at.file == at.file:
		panic(at.errorf("list %s is already defined on line %d", b.name, earlier.at.line))
	default:
		p.lists[b.name] = b
	}
	p.blocks = append(p.blocks, b)
	return b
}

func (b *block) addLine(at *fileLine, text string) {
	if !b.several {
		b.add(line{at: at, text: text})
		return
	}
	for entry := range strings.SplitSeq(text, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			b.add(line{at: at, text: entry})
		}
	}
}

func (b *block) add(l line) {
	copies := 1
	l.first = len(b.lines)
	if b.keyword == "list" {
		if strings.HasPrefix(l.text, "weight") {
			if match := weighted.FindStringSubmatch(l.text); match != nil {
				copies, l.text = parseWeight(l.at, match[1]), l.text[len(match[0]):]
			}
		}
		l.cells = b.cells(l)
		if b.columns != nil && len(l.cells) != len(b.columns) {
			panic(l.at.errorf("list %s has %d columns, but this line has %d (they are separated by |)", b.name, len(b.columns), len(l.cells)))
		}
	}
	for range copies {
		b.lines = append(b.lines, l)
	}
}

func (b *block) cells(l line) []string {
	if b.columns == nil {
		return []string{l.text}
	}
	cells, _ := split(l.text, false)
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

// split cuts s at each | outside brackets and braces. Inside a bracket it stops
// at the one that closes it, and returns its place, or -1.
func split(s string, inside bool) (pieces []string, end int) {
	depth, from := 0, 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
		case c == '[' || c == '{':
			depth++
		case c == ']' && depth == 0 && inside:
			return append(pieces, s[from:i]), i
		case c == ']' || c == '}':
			depth = max(depth-1, 0)
		case c == '|' && depth == 0:
			pieces, from = append(pieces, s[from:i]), i+1
		}
	}
	return append(pieces, s[from:]), -1
}

func splitNames(at *fileLine, s string) (names []string) {
	if strings.TrimSpace(s) == "" {
		return nil
	}
	for name := range strings.SplitSeq(s, ",") {
		if name = strings.TrimSpace(name); !isName(name) || slices.Contains(names, name) {
			panic(at.errorf("expected different lower-case names between commas, not %q", name))
		}
		names = append(names, name)
	}
	return names
}

func parseWeight(at *fileLine, s string) int {
	weight, err := strconv.Atoi(s)
	if err != nil || weight < 1 || weight > maxWeight {
		panic(at.errorf("a weight is a whole number from 1 to %d, not %s", maxWeight, s))
	}
	return weight
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
