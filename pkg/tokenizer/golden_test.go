package tokenizer

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// golden is what the reference answers for one of testdata's tokenizers; scripts/dev/gen_golden.py writes it.
type golden struct {
	Tokenizer string
	Cases     []goldenCase
}

type goldenCase struct {
	Text, IDs string
	Special   *string // the ids with special tokens as control ids, if they differ
	Decoded   *string // what those decode to, if it is not Text
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func readGolden(t testing.TB, name string) (g golden) {
	t.Helper()
	if err := json.Unmarshal(readFile(t, filepath.Join("testdata", "golden", name)), &g); err != nil || len(g.Cases) == 0 {
		t.Fatalf("%s has no cases: %v", name, err)
	}
	return g
}

func goldens(t testing.TB) (all []golden) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join("testdata", "golden"))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		all = append(all, readGolden(t, entry.Name()))
	}
	return all
}

// small loads one of testdata's tokenizers.
//
//nolint:unparam // the tests of the hf build name that engine
func small(t testing.TB, name, engine string) *Tokenizer {
	t.Helper()
	tok, err := Load(t.Context(), filepath.Join("testdata", name), Options{Engine: engine})
	if err != nil {
		t.Fatal(err)
	}
	return tok
}

func spell(ids []uint32) string { return strings.Trim(fmt.Sprint(ids), "[]") }

func or(value *string, otherwise string) string {
	if value == nil {
		return otherwise
	}
	return *value
}

// check encodes all cases as one batch, twice so that the cache answers too, and decodes them.
func (g golden) check(t *testing.T, tok *Tokenizer) {
	t.Helper()
	e := tok.NewEncoder()
	for range 2 {
		for _, c := range g.Cases {
			for _, all := range []bool{false, true} {
				if err := e.Add([]byte(c.Text), Specials{All: all}); err != nil {
					t.Fatal(err)
				}
			}
		}
		ids := e.Flush()
		for i, c := range g.Cases {
			plain, special := ids[2*i], ids[2*i+1]
			if spell(plain) != c.IDs || spell(special) != or(c.Special, c.IDs) {
				t.Fatalf("%+q: got %v and with specials %v, want [%s] and [%s]", c.Text, plain, special, c.IDs, or(c.Special, c.IDs))
			}
			if text, err := tok.Decode(nil, special); err != nil || string(text) != or(c.Decoded, c.Text) {
				t.Fatalf("%v decodes to %+q, %v, want %+q", special, text, err, or(c.Decoded, c.Text))
			}
		}
	}
}

func TestGoldenIDs(t *testing.T) {
	for _, g := range goldens(t) {
		t.Run(g.Tokenizer, func(t *testing.T) { g.check(t, small(t, g.Tokenizer, "native")) })
	}
}

func TestConcurrentUse(t *testing.T) {
	var wg sync.WaitGroup
	for _, name := range []string{"qwen.json", "regex.json", "llama2.json", "uncased.json"} {
		g, tok := readGolden(t, name), small(t, name, "native")
		for range 4 {
			wg.Go(func() {
				for _, c := range g.Cases {
					ids, err := tok.Encode([]uint32{7}, c.Text)
					if err != nil || ids[0] != 7 || spell(ids[1:]) != c.IDs {
						t.Errorf("%s: %+q: got %v, %v, want 7 and [%s]", name, c.Text, ids, err, c.IDs)
						return
					}
					if text, err := tok.Decode(nil, ids[1:]); err != nil || c.Special == nil && string(text) != or(c.Decoded, c.Text) {
						t.Errorf("%s: %v decodes to %+q, %v", name, ids[1:], text, err)
					}
				}
			})
		}
	}
	wg.Wait()
}

// A text's ids must not depend on its neighbours in a batch, or on what the cache holds.
func FuzzBatches(f *testing.F) {
	var toks []*Tokenizer
	for i, g := range goldens(f) {
		toks = append(toks, small(f, g.Tokenizer, "native"))
		f.Add(uint8(i), g.Cases[20+i].Text, g.Cases[40+i].Text)
	}
	f.Fuzz(func(t *testing.T, which uint8, a, b string) {
		tok := toks[int(which)%len(toks)]
		a, b = strings.ToValidUTF8(a, " "), strings.ToValidUTF8(b, "'")
		e, texts := tok.NewEncoder(), []string{a, b, a + b, a}
		for _, text := range texts {
			if err := e.Add([]byte(text), Specials{}); err != nil {
				t.Fatal(err)
			}
		}
		for i, got := range e.Flush() {
			if want, err := tok.Encode(nil, texts[i]); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s: %+q: %v in a batch, and %v, %v alone", tok.Name(), texts[i], got, want, err)
			}
		}
	})
}
