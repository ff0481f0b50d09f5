//go:build hf

package hfengine

import (
	"slices"
	"strings"
	"sync"
	"testing"
)

// tiny asks for everything that the engine must not apply.
const tiny = `{
"truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0},
"padding": {"strategy": {"Fixed": 8}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "a"},
"post_processor": {"type": "BertProcessing", "cls": ["<s>", 7], "sep": ["<s>", 7]},
"added_tokens": [{"id": 7, "content": "<s>", "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false}],
"decoder": {"type": "Fuse"},
"model": {"type": "BPE", "dropout": 1.0, "vocab": {"a": 0, "b": 1, "ab": 2, "\u0000": 3, "<": 4, "s": 5, ">": 6}, "merges": ["a b"]}}`

// overlappingStrip makes the library panic on the token a.
const overlappingStrip = `{"type": "Strip", "content": "a", "start": 3, "stop": 3}`

func mustNew(t *testing.T, file string) *Engine {
	t.Helper()
	e, err := New([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestEncodesTheTextAndNothingElse(t *testing.T) {
	e := mustNew(t, "\ufeff"+tiny)
	var wg sync.WaitGroup
	for _, c := range []struct {
		text     string
		specials bool
		want     []uint32
	}{
		{"", false, nil},
		{"abababb", false, []uint32{2, 2, 2, 1}},
		{"\x00a\x00b", false, []uint32{3, 0, 3, 1}},
		{"a<s>", false, []uint32{0, 4, 5, 6}},
		{"a<s>", true, []uint32{0, 7}},
		{"<s>\x00", true, []uint32{7, 3}},
	} {
		wg.Go(func() {
			got, err := e.Encode([]uint32{99}, []byte(c.text), c.specials)
			if err != nil || !slices.Equal(got, append([]uint32{99}, c.want...)) {
				t.Errorf("%q: got %v, %v, want 99 and %v", c.text, got, err, c.want)
			}
			if text, err := e.Decode([]byte("x"), c.want); err != nil || string(text) != "x"+c.text {
				t.Errorf("%v decodes to %q, want %q", c.want, text[1:], c.text)
			}
		})
	}
	wg.Wait()
}

// The binding alone would answer with no ids, and the document would vanish.
func TestFailureIsAnError(t *testing.T) {
	e := mustNew(t, `{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": [], "unk_token": "?"}}`)
	if ids, err := e.Encode(nil, []byte("ax"), false); err == nil || !strings.Contains(err.Error(), `"ax"`) {
		t.Errorf("got %v, %v", ids, err)
	}
	e = mustNew(t, strings.Replace(tiny, `{"type": "Fuse"}`, overlappingStrip, 1))
	if text, err := e.Decode(nil, []uint32{0}); err == nil {
		t.Errorf("got %q", text)
	}
}

func TestRefusals(t *testing.T) {
	for file, want := range map[string]string{
		``:                  "not a usable",
		`{}`:                `no "model"`,
		`{"model": {}}`:     "not a usable",
		tiny[:len(tiny)-10]: "not a usable",
		`{"model": {"type": "Unigram", "vocab": [["a", -1]]}}`:                                                        "unk_id",
		`{"model": {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "?"}}`:                                       "not in the vocabulary",
		`{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": ["a a"], "continuing_subword_prefix": "a long one"}}`: "contradict",
	} {
		if _, err := New([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", file, err, want)
		}
	}
}

// A panic that reaches the C boundary aborts the process.
func FuzzNew(f *testing.F) {
	f.Add(tiny, "ab<s>")
	f.Add(strings.Replace(tiny, `"a b"`, `"a \u0000"`, 1), "a")
	f.Add(strings.Replace(tiny, `{"type": "Fuse"}`, overlappingStrip, 1), "a")
	f.Fuzz(func(t *testing.T, file, text string) {
		e, err := New([]byte(file))
		if err != nil {
			return
		}
		ids, err := e.Encode(nil, []byte(text), true)
		if err != nil && len(ids) > 0 {
			t.Errorf("both %v and %v", ids, err)
		}
		_, _ = e.Decode(nil, ids)
	})
}
