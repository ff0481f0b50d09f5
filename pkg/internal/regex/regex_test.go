package regex

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// golden is what the two reference engines answer; scripts/dev/gen_golden.py writes it.
type golden struct {
	Texts []string
	Cases []struct {
		Pattern  string
		Tiktoken bool
		Cuts     []string // nil if the reference refuses the pattern
	}
}

func readGolden(t testing.TB) (g golden) {
	data, err := os.ReadFile("testdata/golden.json")
	if err == nil {
		err = json.Unmarshal(data, &g)
	}
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func dialect(tiktoken bool) Dialect {
	if tiktoken {
		return Tiktoken
	}
	return Oniguruma
}

// draw shows [matches] and, in Oniguruma, the (gaps) between them.
func draw(text string, bounds []int, d Dialect) (picture string) {
	from := 0
	for i, to := range append(bounds, len(text)) {
		switch {
		case to > from && i%2 == 1:
			picture += "[" + text[from:to] + "]"
		case to > from && d == Oniguruma:
			picture += "(" + text[from:to] + ")"
		}
		from = to
	}
	return picture
}

const (
	carefulOnly = -1
	quickOnly   = math.MaxInt
)

func TestRandomPatternsMatchAsInTheReference(t *testing.T) {
	g := readGolden(t)
	valid, accepted := 0, 0
	for _, c := range g.Cases {
		d := dialect(c.Tiktoken)
		re, err := Compile(c.Pattern, d)
		if c.Cuts == nil {
			continue
		}
		if valid++; err != nil {
			continue
		}
		accepted++
		m := re.NewMatcher()
	texts:
		for i, text := range g.Texts {
			for _, fuel := range []int{carefulOnly, 7, quickOnly} {
				if got := draw(text, m.appendMatches(nil, []byte(text), fuel), d); got != c.Cuts[i] {
					t.Errorf("%#q (tiktoken %v, fuel %d): got %q, want %q", c.Pattern, c.Tiktoken, fuel, got, c.Cuts[i])
					break texts
				}
			}
		}
	}
	if accepted <= valid*2/3 {
		t.Errorf("only %d of %d valid patterns are supported", accepted, valid)
	}
}

func TestDialectsDiffer(t *testing.T) {
	for _, c := range []struct{ pattern, text, oniguruma, tiktoken string }{
		{`\p{N}{1,3}+`, "1234567", "[1234567]", "[123][456][7]"},
		{`a$`, "a\na", "[a](\n)[a]", "[a]"},
		{`(?i:ss)`, "ß", "[ß]", ""},
		{`(?i:'s)`, "'ſ", "['ſ]", "['ſ]"},
		{`\s+`, "\u0085\u180e\u001c", "[\u0085](\u180e\u001c)", "[\u0085]"},
	} {
		for d, want := range map[Dialect]string{Oniguruma: c.oniguruma, Tiktoken: c.tiktoken} {
			re, err := Compile(c.pattern, d)
			if err != nil {
				t.Fatal(err)
			}
			if got := draw(c.text, re.NewMatcher().AppendMatches(nil, []byte(c.text)), d); got != want {
				t.Errorf("%#q in dialect %d: got %q, want %q", c.pattern, d, got, want)
			}
		}
	}
}

func TestRefusalsNameTheConstruct(t *testing.T) {
	for pattern, want := range map[string]string{
		`(a)\1`:                   `backreference \1`,
		`[[:alpha:]]`:             "POSIX class",
		`\p{Klingon}`:             `\p{Klingon}`,
		`(?<=a+)b`:                "lookbehind",
		`(?x)a b`:                 "(?x",
		`\X`:                      `escape \X`,
		`(a`:                      "has no )",
		`a)`:                      "has no (",
		`[a`:                      "has no ]",
		`*a`:                      "nothing before it",
		`[z-a]`:                   "backward",
		`\x{d800}`:                "not a code point",
		"\xff":                    "UTF-8",
		`(a{100}b){1000}`:         "instructions",
		strings.Repeat("(", 9999): "nesting",
	} {
		for _, d := range []Dialect{Oniguruma, Tiktoken} {
			if _, err := Compile(pattern, d); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%#.40q: got %.300v, want an error with %q", pattern, err, want)
			}
		}
	}
}

// A plain backtracker takes quadratic or exponential time on each of these, and so would never finish.
func TestLongRunsFinish(t *testing.T) {
	const n = 500_000
	for _, c := range []struct {
		pattern, unit, end string
		matches            int
	}{
		{`\s*[\r\n]+|\s+(?!\S)|\s+`, " ", "x", 2},
		{`\s*[\r\n]|\s`, " ", "", n},
		{`(a+)+b`, "a", "", 0},
		{`(a|aa)*c`, "a", "", 0},
		{`(?:a*)*b|a`, "a", "", n},
		{`a(?=a*b)`, "a", "b", n},
		{`a++b`, "a", "", 0},
		{`(?>(?:ab)*)c|.`, "ab", "", 2 * n},
		{`.*?x`, "中", "", 0},
	} {
		re, err := Compile(c.pattern, Oniguruma)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(re.NewMatcher().AppendMatches(nil, []byte(strings.Repeat(c.unit, n)+c.end))) / 2; got != c.matches {
			t.Errorf("%#q: %d matches, want %d", c.pattern, got, c.matches)
		}
	}
}

// The two programs must agree, wherever the one hands over to the other.
func FuzzPrograms(f *testing.F) {
	g := readGolden(f)
	for i, c := range g.Cases[:150] {
		f.Add(c.Pattern, c.Tiktoken, strings.Repeat(g.Texts[i%len(g.Texts)], 1+i%20), uint16(i))
	}
	f.Fuzz(func(t *testing.T, pattern string, tiktoken bool, text string, fuel uint16) {
		re, err := Compile(pattern, dialect(tiktoken))
		if err != nil {
			return
		}
		m := re.NewMatcher()
		m.AppendMatches(nil, []byte(text)) // Invalid UTF-8 has no right answer, but must not panic.
		valid := []byte(strings.ToValidUTF8(text, "?"))
		want := m.appendMatches(nil, valid, carefulOnly)
		for _, at := range want {
			if at < len(valid) && !utf8.RuneStart(valid[at]) || !slices.IsSorted(want) {
				t.Fatalf("%#q on %q: bad bounds %v", pattern, valid, want)
			}
		}
		for _, fuel := range []int{int(fuel), 1 << 20} {
			if got := m.appendMatches(nil, valid, fuel); !slices.Equal(got, want) {
				t.Fatalf("%#q on %q with fuel %d: got %v, want %v", pattern, valid, fuel, got, want)
			}
		}
	})
}
