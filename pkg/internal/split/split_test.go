package split

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"tokpipe/pkg/internal/regex"
)

// byRegexes splits as a chain of Split steps does: matches and gaps alike are pieces.
func byRegexes(steps []*regex.Matcher, text []byte, base int) (ends []uint32) {
	if len(steps) == 0 {
		return []uint32{uint32(base + len(text))}
	}
	start := 0
	for _, cut := range append(steps[0].AppendMatches(nil, text), len(text)) {
		if cut > start {
			ends = append(ends, byRegexes(steps[1:], text[start:cut], base+start)...)
			start = cut
		}
	}
	return ends
}

type oracle struct {
	name     string
	splitter *Splitter
	steps    []*regex.Matcher
}

func oracles(t testing.TB) (all []oracle) {
	add := func(name string, p *Pattern, dialect regex.Dialect, steps ...string) {
		o := oracle{name: name, splitter: p.NewSplitter()}
		for _, step := range steps {
			re, err := regex.Compile(step, dialect)
			if err != nil {
				t.Fatal(err)
			}
			o.steps = append(o.steps, re.NewMatcher())
		}
		all = append(all, o)
	}
	for _, p := range Named {
		add(p.Name, p, regex.Oniguruma, p.Regex)
		if p.Tiktoken != "" {
			add(p.Name+" for tiktoken", p, regex.Tiktoken, p.Tiktoken)
		}
	}
	add("smollm", SmolLM, regex.Oniguruma, "[\\p{N}\U00011DE0-\U00011DE9\U00016FF4-\U00016FF6]", GPT2.Regex)
	add("deepseek", DeepSeek, regex.Oniguruma, DeepSeekSteps...)
	return all
}

func (o oracle) check(t *testing.T, text []byte) {
	t.Helper()
	var scalar, windowed []uint32
	for i := 0; i < len(text); {
		i = o.splitter.pieceEnd(text, i)
		scalar = append(scalar, uint32(i))
	}
	for i, n := 0, 0; i < len(text); i += n {
		windowed, n = o.splitter.Append(windowed, text[i:], uint32(i))
	}
	want := byRegexes(o.steps, text, 0)
	for form, got := range map[string][]uint32{"scalar": scalar, "window": windowed} {
		if !slices.Equal(got, want) {
			i := 0
			for i < min(len(got), len(want))-1 && got[i] == want[i] {
				i++
			}
			start := append([]uint32{0}, want...)[i]
			t.Fatalf("%s, %s form: after %q the piece is %q, want %q, then %.20q", o.name, form,
				text[max(int(start)-12, 0):start], text[start:got[i]], text[start:want[i]], text[want[i]:])
		}
	}
}

var fragments = [][]string{
	{" ", " ", "\n", "a", "word", "B", "1", ".", "'"},
	{"  ", "\t", "\r", "\r\n", "\v", "/", "!", "23", "4567", "'s", "'T", "'re", "'lL", "'Ve", "'d", "'m", "l", "e", "S"},
	{"é", "Ж", "я", "ǅ", "ʰ", "中", "か", "क", "\u093f", "\u0301", "“", "。", "€", "😀", "ſ", "'ſ", "𝐀", "𠀀"},
	{"\u00a0", "\u0085", "\u3000", "\u2028", "²", "٣", "\x00", "\x1c", "\x7f", "\u200b", "\u3040", "\u3099", "・", "\U00011DE0", "\U000E0100"},
}

func TestBothFormsAgreeWithTheRegex(t *testing.T) {
	all := oracles(t)
	rng := rand.New(rand.NewPCG(1, 2))
	for round := range 3000 {
		// A few fragments at a time, so that rare neighbours meet.
		var pool []string
		for range 3 + rng.IntN(10) {
			group := fragments[rng.IntN(1+round%len(fragments))]
			pool = append(pool, group[rng.IntN(len(group))])
		}
		size := rng.IntN(300)
		if round%50 < 4 {
			size = 9000
		}
		var text []byte
		for len(text) < size {
			fragment := pool[rng.IntN(len(pool))]
			if rng.IntN(100) == 0 {
				fragment = strings.Repeat(fragment, rng.IntN(80))
			}
			text = append(text, fragment...)
		}
		for _, o := range all {
			o.check(t, text)
		}
	}
}

func FuzzSplit(f *testing.F) {
	for _, group := range fragments {
		f.Add(strings.Repeat(strings.Join(group, ""), 3))
	}
	all := oracles(f)
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) {
			for _, o := range all {
				o.check(t, []byte(text))
			}
		}
	})
}
