package tokenizer

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"tokpipe/pkg/internal/hfengine"
)

// tiny is a whole tokenizer.json, which the tests vary.
const tiny = `{
"added_tokens": [{"id": 5, "content": "<s>", "special": true, "normalized": true, "lstrip": true}],
"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "Replace", "pattern": {"String": "x"}, "content": "a"}]},
"pre_tokenizer": {"type": "Sequence", "pretokenizers": [
	{"type": "Split", "pattern": {"Regex": "\\d"}, "behavior": "Isolated", "invert": false},
	{"type": "Metaspace", "replacement": "_", "prepend_scheme": "never", "split": true}]},
"decoder": {"type": "Sequence", "decoders": [{"type": "Fuse"}, {"type": "Strip", "content": "_", "start": 1, "stop": 0}]},
"model": {"type": "BPE", "unk_token": "?", "vocab": {"?": 0, "a": 1, "b": 2, "ab": 3, "_": 4}, "merges": [["a", "b"]]}}`

func varied(old, with string) string {
	if !strings.Contains(tiny, old) {
		panic("tiny has no " + old)
	}
	return strings.Replace(tiny, old, with, 1)
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, c := range []struct{ file, want string }{
		{"", "empty"},
		{tiny[:200], "cut off"},
		{tiny + "}", "line 8"},
		{varied(`"content": "a"`, `"content" "a"`), "line 3"},
		{"\xff\xfe{\x00", "UTF-16"},
		{varied("<s>", "\xff"), "UTF-8"},
		{"version https://git-lfs.github.com/spec/v1\n", "LFS"},
		{"<!DOCTYPE html>", "neither"},
		{"\x1f\x8b\x08", "cut off"},
		{`{"model_type": "gpt2"}`, `no "model"`},
		{varied(`, "merges": [["a", "b"]]`, ""), `no "merges"`},
		{varied(`["a", "b"]`, `["a", "c"]`), "merge 1"},
		{varied(`["a", "b"]`, `"a b c"`), "not a pair"},
		{varied(`"ab": 3`, `"ab": 2`), "two tokens have the id 2"},
		{varied(`"ab": 3`, `"ab": 4000000000`), "ids must be below"},
		{varied(`"ab": 3`, `"ab": -3`), `"model" has a value of the wrong type`},
		{varied(`"unk_token": "?"`, `"unk_token": "!"`), "unknown token"},
		{varied(`"unk_token": "?"`, `"unk_token": "!", "end_of_word_suffix": "_"`), `unknown token "!"`},
		{varied(`"BPE"`, `"WordPiece"`), "max_input_chars_per_word"},
		{varied(`"BPE", "unk_token": "?"`, `"WordLevel"`), `no "unk_token"`},
		{varied(`"BPE", "unk_token": "?"`, `"WordLevel", "unk_token": "<s>"`), `unknown token "<s>"`},
		{varied(`"BPE"`, `"Morfessor"`), `model "Morfessor"`},
		{varied(`"NFC"`, `"Precompiled"`), "charsmap is damaged"},
		{varied(`"Split"`, `"Sentences"`), `pre-tokenizer "Sentences"`},
		{varied(`"Split"`, `"FixedLength", "length": 0`), `length "0"`},
		{varied(`"Split"`, `"CharDelimiterSplit", "delimiter": "ab"`), `delimiter "ab"`},
		{varied(`"Isolated"`, `"Apart"`), `"Apart"`},
		{varied(`\\d`, `(a)\\1`), "backreference"},
		{varied(`{"String": "x"}`, `{}`), "neither"},
		{varied(`{"String": "x"}`, `{"Regex": "x*"}`), "Replace of the empty string"},
		{varied(`{"type": "NFC"}`, `{"type": "Prepend", "prepend": ""}`), "Prepend of the empty string"},
		{varied(`"content": "<s>"`, `"content": "ax", "normalized": true}, {"content": "xa"`), "normalized alike"},
		{varied(`"normalizers"`, `"pretokenizers"`), `Sequence has no "normalizers"`},
		{varied(`, "content": "a"`, ""), `Replace has no "content"`},
		{varied(`"content": "<s>", `, ""), `no "content"`},
		{"YQ== 0\nYg==\n", "--pattern"},
	} {
		if _, err := Parse([]byte(c.file), Options{Engine: "native"}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestDamagedRankFiles(t *testing.T) {
	whole := string(readFile(t, "testdata/ranks.tiktoken"))
	for _, c := range []struct{ file, pattern, want string }{
		{whole, "gtp2", "one of"},
		{whole, "(a", "has no )"},
		{whole[:strings.Index(whole, " 99\n")], "gpt2", "line 100"},
		{whole[:strings.Index(whole, " 99\n")+4], "gpt2", "no token for the byte"},
		{whole + "IQ== 999\n", "gpt2", "repeats"},
		{whole + "enp6 7\n", "gpt2", "two tokens have the id 7"},
		{tiny, "gpt2", "has its own pattern"},
	} {
		if _, err := Parse([]byte(c.file), Options{Pattern: c.pattern}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

// needsBacktracking is a file that only the hf engine runs.
func needsBacktracking(t *testing.T) string {
	return strings.Replace(string(readFile(t, "testdata/regex.json")), `"Regex":"`, `"Regex":"(a)\\1|`, 1)
}

func TestBuildWithoutHFSaysHowToGetIt(t *testing.T) {
	for _, engine := range []string{"auto", "hf"} {
		_, err := Parse([]byte(needsBacktracking(t)), Options{Engine: engine})
		if (err == nil) != hfengine.Available || err != nil && !strings.Contains(err.Error(), "make hf") {
			t.Errorf("%s: got %v", engine, err)
		}
	}
}

// exercise uses a file, if it loads.
func exercise(t *testing.T, file []byte, pattern, text string) {
	t.Helper()
	if tok, err := Parse(file, Options{Engine: "native", Pattern: pattern}); err == nil {
		use(t, tok, text)
	}
}

// use uses all of a tokenizer. Whatever it gives, it must be of the vocabulary.
func use(t *testing.T, tok *Tokenizer, text string) {
	t.Helper()
	e := tok.NewEncoder()
	if e.Add([]byte(text), Specials{All: true}) != nil {
		return
	}
	ids := e.Flush()[0]
	for _, id := range ids {
		if id > tok.MaxID() || tok.vocab.Token(id) == "" {
			t.Fatalf("%s\n%q gives the id %d, which is no token", tok.origin.data, text, id)
		}
		tok.Piece(id)
	}
	_, _ = tok.Decode(nil, ids)
	_, _ = tok.JSON()
	tok.PadID()
}

const probe = " ab x1 <s>é中_"

// each calls visit with the whole of tree for every way to replace or remove one of its values.
func each(tree any, put func(any), visit func()) {
	for _, other := range []any{nil, true, -1, 0, 1.5, 1 << 31, "", " ", "a b", "Sequence", []any{}, []any{nil}, map[string]any{}} {
		put(other)
		visit()
	}
	put(tree)
	switch tree := tree.(type) {
	case []any:
		for i, item := range tree {
			each(item, func(v any) { tree[i] = v }, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			item := tree[key]
			delete(tree, key)
			visit()
			each(item, func(v any) { tree[key] = v }, visit)
		}
	}
}

func TestNoDamagePanics(t *testing.T) {
	var tree any
	if err := json.Unmarshal([]byte(tiny), &tree); err != nil {
		t.Fatal(err)
	}
	each(tree, func(v any) { tree = v }, func() {
		file, _ := json.Marshal(tree)
		exercise(t, file, "", probe)
	})
	for n := range len(tiny) {
		if _, err := Parse([]byte(tiny[:n]), Options{}); err == nil {
			t.Errorf("the first %d bytes load", n)
		}
	}
	deep := strings.Repeat(`{"type": "Sequence", "normalizers": [`, 100_000)
	if _, err := Parse(fmt.Appendf(nil, `{"normalizer": %s`, deep), Options{}); err == nil {
		t.Error("endless nesting loads")
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(tiny), "", probe)
	f.Add([]byte(varied(`"Metaspace"`, `"ByteLevel", "add_prefix_space": true`)), "", probe)
	f.Add([]byte(varied(`"vocab": {`, `"byte_fallback": true, "ignore_merges": true, "vocab": {"<0x31>": 9, "": 8, `)), "", probe)
	f.Add(readFile(f, "testdata/ranks.tiktoken"), `\w+|\s`, probe)
	f.Fuzz(exercise)
}
