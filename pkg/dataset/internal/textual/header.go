package textual

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tokpipe/internal/human"
)

const (
	sampleRows = 50
	mostTitles = 8
)

// guess is one way to read the head of a CSV file.
type guess struct {
	csvSyntax
	names  []string
	titles int     // rows above the header
	next   int     // where the rows begin
	fit    float64 // the share of sampled rows that have the header's length
}

// excelHint is how Excel is told a file's separator.
var excelHint = regexp.MustCompile(`^"?sep=(.)"?\r?\n`)

// readHeader finds the separator and the header, and leaves r at the first row.
func (r *Reader) readHeader() (*csvSyntax, error) {
	if err := r.read(readSize); err != nil {
		return nil, err
	}
	separators := []byte(",;\t|")
	if r.opt.Format == "tsv" {
		separators = []byte("\t,;|")
	}
	if m := excelHint.FindSubmatch(r.data); m != nil {
		separators, r.at = m[1][:1], len(m[0])
	} else if r.opt.Separator != 0 {
		separators = []byte{r.opt.Separator}
	}
	// The sample has a fixed length, so that the guess does not depend on how the bytes arrived.
	sample := r.data[r.at:min(len(r.data), readSize)]
	whole := len(r.data) < readSize
	best := guess{csvSyntax: csvSyntax{separator: separators[0]}, names: r.opt.Columns}
	if r.opt.Columns == nil {
		best = guessHeader(sample, whole, separators[0])
		for _, separator := range separators[1:] {
			g := guessHeader(sample, whole, separator)
			plausible := len(g.names) > 1 && g.fit > 0.5
			better := g.fit > best.fit || g.fit == best.fit && g.titles < best.titles
			if plausible && (better || len(best.names) < 2) {
				best = g
			}
		}
	}
	r.at += best.next
	r.line += int64(bytes.Count(r.data[:r.at], newline))
	if err := checkText([]byte(strings.Join(best.names, ","))); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", r.name, r.line, err)
	}
	if best.titles > 0 {
		r.opt.Warn(fmt.Sprintf("%s: line %d is taken as the header, and %s above it as a title", r.name, r.line, human.Plural(int64(best.titles), "row")))
	}
	best.columns = columnNames(best.names)
	return &best.csvSyntax, nil
}

func guessHeader(sample []byte, whole bool, separator byte) guess {
	t := csvSyntax{separator: separator}
	var rows [][]string
	var ends []int
	for at := 0; len(rows) < sampleRows; {
		start, end, next, _ := t.cut(sample[at:], whole)
		if next == 0 {
			break
		}
		if line := sample[at:][:end]; start >= 0 && !t.isBlank(line) {
			var cells []string
			t.split(line, make([]byte, 0, len(line)), func(cell []byte) { cells = append(cells, strings.TrimSpace(string(cell))) })
			rows, ends = append(rows, cells), append(ends, at+next)
		}
		at += next
	}
	if len(rows) == 0 {
		return guess{csvSyntax: t}
	}
	headerAt := func(i int) guess {
		g := guess{csvSyntax: t, names: withoutEmptyTail(rows[i]), titles: i, next: ends[i], fit: 1}
		for _, cells := range rows[i+1:] {
			if len(cells) < len(g.names) || len(withoutEmptyTail(cells)) > len(g.names) {
				g.fit -= 1 / float64(len(rows)-i-1)
			}
		}
		return g
	}
	// A title is narrower than the header below it. A column called text is no
	// title, however many commas its rows hold.
	first := headerAt(0)
	if first.fit > 0.5 || slices.ContainsFunc(first.names, func(name string) bool { return strings.EqualFold(name, "text") }) {
		return first
	}
	for i, widest := 1, len(first.names); i <= mostTitles && i < len(rows)-1; i++ {
		g := headerAt(i)
		if len(g.names) > widest && g.fit > 0.9 && !slices.ContainsFunc(g.names, isNoName) {
			return g
		}
		widest = max(widest, len(g.names))
	}
	return first
}

func withoutEmptyTail(cells []string) []string {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// isNoName reports a sentence or a number, which a header would not hold.
func isNoName(cell string) bool {
	return len(strings.Fields(cell)) > 5 || cell != "" && strings.Trim(cell, "0123456789.,-") == ""
}

// columnNames names empty and repeated columns as pandas does.
func columnNames(header []string) (names [][]byte) {
	taken := map[string]bool{}
	for i, base := range header {
		base = cmp.Or(base, fmt.Sprintf("Unnamed: %d", i))
		name := base
		for n := 1; taken[name]; n++ {
			name = fmt.Sprintf("%s.%d", base, n)
		}
		taken[name], names = true, append(names, []byte(name))
	}
	return names
}
