//go:build hf

package tokenizer

import (
	"slices"
	"strings"
	"testing"
)

func TestGoldenIDsOnTheHFEngine(t *testing.T) {
	for _, g := range goldens(t) {
		if strings.HasSuffix(g.Tokenizer, ".json") {
			t.Run(g.Tokenizer, func(t *testing.T) { g.check(t, small(t, g.Tokenizer, "hf")) })
		}
	}
}

func TestAutoSaysWhenItFallsBack(t *testing.T) {
	for file, needsHF := range map[string]bool{string(readFile(t, "testdata/bert.json")): false, needsBacktracking(t): true} {
		var said string
		tok, err := Parse([]byte(file), Options{Warn: func(message string) { said += message }})
		if err != nil || (tok.hf != nil) != needsHF || strings.Contains(said, "hf engine") != needsHF {
			t.Errorf("needs hf: %v; got %v, and it said %q", needsHF, err, said)
		}
	}
}

func TestHFEngineRefusesWhatItWouldGetWrong(t *testing.T) {
	if _, err := Load(t.Context(), "testdata/ranks.tiktoken", Options{Engine: "hf"}); err == nil || !strings.Contains(err.Error(), "rank file") {
		t.Errorf("a rank file: got %v", err)
	}
	e, only := small(t, "llama2.json", "hf").NewEncoder(), Specials{Tokens: []string{"<s>"}}
	if err := e.Add([]byte("<s></s>"), only); err == nil || !strings.Contains(err.Error(), `"</s>"`) {
		t.Errorf("some specials of several: got %v", err)
	}
	if err := e.Add([]byte("<s>"), only); err != nil || spell(e.Flush()[0]) != "1" {
		t.Errorf("the text after a refused one: got %v", err)
	}
}

func FuzzEngines(f *testing.F) {
	var pairs [][2]*Tokenizer
	for _, g := range goldens(f) {
		if strings.HasSuffix(g.Tokenizer, ".json") {
			for _, c := range g.Cases[:30] {
				f.Add(uint8(len(pairs)), strings.Repeat(c.Text, 9), true)
			}
			pairs = append(pairs, [2]*Tokenizer{small(f, g.Tokenizer, "native"), small(f, g.Tokenizer, "hf")})
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text string, specials bool) {
		var ids [2][]uint32
		for i, tok := range pairs[int(which)%len(pairs)] {
			e := tok.NewEncoder()
			if err := e.Add([]byte(strings.ToValidUTF8(text, "é")), Specials{All: specials}); err != nil {
				t.Fatal(err)
			}
			ids[i] = e.Flush()[0]
		}
		if !slices.Equal(ids[0], ids[1]) {
			t.Fatalf("%s: %+q: native %v, hf %v", pairs[int(which)%len(pairs)][0].Name(), text, ids[0], ids[1])
		}
	})
}
