package norm

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"
)

var (
	steps = map[string]Step{"NFC": NFC, "NFD": NFD, "NFKC": NFKC, "NFKD": NFKD, "Lowercase": Lowercase}
	forms = map[string]*form{"NFC": &nfc, "NFD": &nfd, "NFKC": &nfkc, "NFKD": &nfkd}
)

// run applies step, and checks the promises of a Step on the way.
func run(t *testing.T, step Step, text string) string {
	t.Helper()
	src := []byte(text)
	out, changed := step([]byte("kept"), src)
	result, kept := strings.CutPrefix(string(out), "kept")
	if !kept || string(src) != text || changed && result == text || !changed && result != "" {
		t.Fatalf("%+.80q gave %+.80q, %v", text, out, changed)
	}
	if !changed {
		return text
	}
	return result
}

// golden is what tokenizers answers; scripts/dev/gen_golden.py writes it.
type golden struct {
	Context string
	Digests map[string]string
	Cases   []map[string]string
}

func readGolden(t testing.TB) (g golden) {
	data, err := os.ReadFile("testdata/golden.json")
	if err == nil {
		err = json.Unmarshal(data, &g)
	}
	if err != nil || len(g.Cases) == 0 {
		t.Fatal("no cases: ", err)
	}
	return g
}

func TestGoldenCases(t *testing.T) {
	for _, c := range readGolden(t).Cases {
		for name, step := range steps {
			want, changes := c[name]
			if !changes {
				want = c["text"]
			}
			if got := run(t, step, c["text"]); got != want {
				t.Fatalf("%s(%+q) = %+q, want %+q", name, c["text"], got, want)
			}
		}
	}
}

func TestEveryCodePoint(t *testing.T) {
	g := readGolden(t)
	var text []byte
	for r := range rune(utf8.MaxRune + 1) {
		if utf8.ValidRune(r) {
			text = append(text, strings.ReplaceAll(g.Context, "_", string(r))...)
		}
	}
	for name, step := range steps {
		out, _ := step(nil, text)
		if got := fmt.Sprintf("%x", sha256.Sum256(out)); got != g.Digests[name] {
			t.Errorf("%s: digest %s, want %s", name, got, g.Digests[name])
		}
	}
}

func TestEdgesHideNoUnstableCharacter(t *testing.T) {
	for r := range rune(utf8.MaxRune + 1) {
		var text [window + margin]byte
		at := int(r) % window
		utf8.EncodeRune(text[at:], r)
		for name, f := range forms {
			if p := propsOf(r); p&f.unstable != 0 && f.unstableIn(&text) != 1<<at {
				t.Fatalf("%s passes over %U", name, r)
			}
		}
	}
}

func TestLongRunsOfMarks(t *testing.T) {
	const n = 200_000
	got := run(t, NFC, "a"+strings.Repeat("\u0301\u0323", n))
	if want := "\u1ea1" + strings.Repeat("\u0323", n-1) + strings.Repeat("\u0301", n); got != want {
		t.Errorf("got %+.20q and %d bytes, want %+.20q and %d", got, len(got), want, len(want))
	}
}

var samples = map[string]string{
	"ascii":    "The quick brown fox jumps over the lazy dog.\n",
	"latin":    "Où est passé l'été? Não há maçãs à venda. ",
	"cyrillic": "Съешь же ещё этих мягких французских булок. ",
	"han":      "我们在这里学习中文，也学习日本語のひらがな。",
	"hindi":    "यह वाक्य हिन्दी में लिखा गया है, और इसमें ज़्यादा कुछ नहीं। ",
	"bengali":  "আমি বাংলায় গান গাই, আমার প্রাণের ভাষা। ",
}

func TestNormalTextAllocatesNothing(t *testing.T) {
	for name, sample := range samples {
		text := []byte(strings.Repeat(run(t, NFC, sample), 9))
		if n := testing.AllocsPerRun(5, func() { NFC(nil, text) }); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

// The quick check and the choice of stretches must not change what the definition gives.
func FuzzShortcuts(f *testing.F) {
	for i, c := range readGolden(f).Cases[:200] {
		f.Add(c["text"], uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, indent uint8) {
		for _, step := range steps {
			step(nil, []byte(text)) // Invalid UTF-8 has no right answer, but must not panic.
		}
		text = strings.Repeat(" ", int(indent)) + strings.ToValidUTF8(text, "")
		for name, form := range forms {
			if got, want := run(t, form.apply, text), form.rewrite(nil, []byte(text)); got != string(want) {
				t.Fatalf("%s(%+q) = %+q, want %+q", name, text, got, want)
			}
		}
	})
}

func BenchmarkNFC(b *testing.B) {
	for name, sample := range samples {
		text := bytes.Repeat([]byte(sample), 4096/len(sample))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			var out []byte
			for b.Loop() {
				out, _ = NFC(out[:0], text)
			}
		})
	}
}
