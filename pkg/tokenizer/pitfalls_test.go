package tokenizer

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

// These are faults that other tokenizers and data pipelines have shipped.

func mustParse(t *testing.T, file string, opt Options) *Tokenizer {
	t.Helper()
	tok, err := Parse([]byte(file), opt)
	if err != nil {
		t.Fatal(err)
	}
	return tok
}

func mustEncode(t *testing.T, tok *Tokenizer, text string) []uint32 {
	t.Helper()
	ids, err := tok.Encode(nil, text)
	if err != nil {
		t.Fatal(err)
	}
	return ids
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// wide has n tokens, of which z is the last, and then the given specials.
func wide(n int, specials ...string) string {
	var vocab, added []string
	for id := range n - 1 {
		vocab = append(vocab, fmt.Sprintf(`"t%d": %d`, id, id))
	}
	for _, content := range specials {
		added = append(added, fmt.Sprintf(`{"content": %q, "special": true}`, content))
	}
	return fmt.Sprintf(`{"added_tokens": [%s], "model": {"type": "BPE", "merges": [], "vocab": {%s, "z": %d}}}`,
		strings.Join(added, ","), strings.Join(vocab, ","), n-1)
}

func TestIDsNeverWrapAt16Bits(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "fits.json"), wide(1<<16))
	writeFile(t, filepath.Join(dir, "over.json"), wide(1<<16, "</s>"))
	if got := clitest.MustShell(t, dir, "tokenize -t fits.json --no-eos --to raw --text z"); got != "\xff\xff" {
		t.Errorf("the id 65535 is written as %q", got)
	}
	want, _ := binary.Append(nil, binary.LittleEndian, []uint32{65535, 65536})
	if got := clitest.MustShell(t, dir, "tokenize -t over.json --to raw --text z"); got != string(want) {
		t.Errorf("the ids 65535 and 65536 are written as %q", got)
	}
	if r := clitest.Shell(t, dir, "tokenize -t over.json --to raw --dtype uint16 --text z"); r.Status == 0 || r.Stdout != "" || !strings.Contains(r.Stderr, "65536") {
		t.Errorf("a forced narrow width: %+v", r)
	}
}

func TestEOSIsNeverGuessed(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "one.json"), wide(2, "</s>"))
	writeFile(t, filepath.Join(dir, "two.json"), wide(2, "</s>", "<|endoftext|>"))
	for _, flags := range []string{"-t one.json --eos '<|endoftext|>'", "-t two.json"} {
		if r := clitest.Shell(t, dir, "tokenize --text z "+flags); r.Status == 0 || r.Stdout != "" || !strings.Contains(r.Stderr, "special tokens are </s>") {
			t.Errorf("%s: %+v", flags, r)
		}
	}
}

func TestSpecialSpellingsAreTextUnlessAskedFor(t *testing.T) {
	const text = "<s> ends with <|endoftext|> here"
	for _, name := range []string{"prefixed.json", "ranks.tiktoken"} {
		tok := small(t, name, "native")
		bos, _ := tok.ID("<s>")
		eos, _ := tok.ID("<|endoftext|>")
		for _, c := range []struct {
			specials Specials
			bos, eos bool
		}{{Specials{}, false, false}, {Specials{All: true}, true, true}, {Specials{Tokens: []string{"<s>", "<other>"}}, true, false}} {
			e := tok.NewEncoder()
			if err := e.Add([]byte(text), c.specials); err != nil {
				t.Fatal(err)
			}
			if ids := e.Flush()[0]; slices.Contains(ids, bos) != c.bos || slices.Contains(ids, eos) != c.eos {
				t.Errorf("%s with %+v: got %v", name, c.specials, ids)
			}
		}
	}
}

func TestSurrogatesAndInvalidUTF8(t *testing.T) {
	tok := small(t, "gpt2.json", "native")
	for escaped, text := range map[string]string{`a\ud800b`: "a\ufffdb", `\ud83d\ude00`: "😀"} {
		got := clitest.MustShell(t, t.TempDir(), `printf %s '{"text":"`+escaped+`"}' | tokenize --no-eos --to raw --dtype uint32`)
		if want, _ := binary.Append(nil, binary.LittleEndian, mustEncode(t, tok, text)); got != string(want) {
			t.Errorf("%s: got %q, want %q", escaped, got, want)
		}
	}
	if r := clitest.Shell(t, t.TempDir(), `printf '{"text":"\xff"}\n{"text":"a"}\n' | tokenize`); r.Status != 1 || !strings.Contains(r.Stderr, "UTF-8") {
		t.Errorf("a raw 0xFF: %+v", r)
	}
	if ids, err := tok.Encode(nil, "a\xff"); err == nil {
		t.Errorf("a raw 0xFF gives %v", ids)
	}
}

func TestTruncationPaddingAndDropoutAreNotApplied(t *testing.T) {
	var said []string
	file := varied(`"model": {`, `"truncation": {"max_length": 4}, "padding": {"strategy": {"Fixed": 16}}, "model": {"dropout": 0.99, `)
	tok := mustParse(t, file, Options{Warn: func(message string) { said = append(said, message) }})
	if got := spell(mustEncode(t, tok, strings.Repeat("ab", 9))); got != "3 3 3 3 3 3 3 3 3" {
		t.Errorf("got %s", got)
	}
	if len(said) != 1 || !strings.Contains(said[0], "truncation and padding and dropout") {
		t.Errorf("it said %q", said)
	}
}

// The references overflow on these, so the check is a round trip. Quadratic work would take hours.
// scripts/conformance does the same with 10 MB and real tokenizers.
func TestLongRuns(t *testing.T) {
	const n = 300_000
	rng, letters := rand.New(rand.NewPCG(1, 2)), make([]byte, n)
	for i := range letters {
		letters[i] = "abesthIAZ"[rng.IntN(9)]
	}
	texts := []string{strings.Repeat(" ", 1_100_000) + "x", string(letters)}
	for _, unit := range []string{"^", "\n", "1", "'s", " \n", "中", "\u0301"} {
		texts = append(texts, strings.Repeat(unit, n/len(unit)))
	}
	for _, name := range []string{"gpt2.json", "qwen.json", "o200k.json", "deepseek.json", "neox.json", "regex.json", "llama2.json", "ranks.tiktoken"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tok := small(t, name, "native")
			for _, text := range texts {
				if back, err := tok.Decode(nil, mustEncode(t, tok, text)); err != nil || string(back) != text {
					t.Errorf("%.9q...: %d bytes came back as %d, %v", text, len(text), len(back), err)
				}
			}
		})
	}
}
