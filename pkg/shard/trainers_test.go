package shard_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"tokpipe/pkg/part"
	"tokpipe/pkg/shard"
	"tokpipe/pkg/tokstream"
)

func delimited(h tokstream.Header, bos, eos int64) tokstream.Header {
	h.BOS = bos
	h.AddedBOS = bos != tokstream.None
	h.AddedEOS = eos != tokstream.None
	if h.AddedEOS {
		h.EOS = eos
	}
	return h
}

var (
	gpt2   = delimited(header(50256), tokstream.None, 50256)
	llama3 = delimited(header(128255), tokstream.None, 128001)
)

// texts are documents of so many tokens each, with the delimiters of h.
func texts(h tokstream.Header, lengths ...int) (docs []tokstream.Doc) {
	for i, length := range lengths {
		var ids []uint32
		if h.AddedBOS {
			ids = append(ids, uint32(h.BOS))
		}
		ids = append(ids, slices.Repeat([]uint32{uint32(10 + i)}, length)...)
		if h.AddedEOS {
			ids = append(ids, uint32(h.EOS))
		}
		docs = append(docs, tokstream.Doc{IDs: tokstream.AppendIDs(nil, ids, h.Width), TextBytes: length})
	}
	return docs
}

// complaints packs, and returns the warnings and any error, a line each.
func complaints(t *testing.T, h tokstream.Header, docs []tokstream.Doc, s shard.Settings) (dir, said string) {
	opt := shard.PackOptions{Settings: s}
	opt.Warn = func(warning string) { said += "warning: " + warning + "\n" }
	dir, _, err := tryPack(t, h, docs, opt)
	if err != nil {
		said += "error: " + err.Error() + "\n"
	}
	return dir, said
}

func pasteFor(t *testing.T, dir, trainer string) string {
	t.Helper()
	info, err := shard.Describe(t.Context(), dir, 0, nil)
	must(t, err)
	for _, paste := range info.Paste {
		if paste.Trainer == trainer {
			return paste.Text
		}
	}
	t.Fatalf("nothing for %s in %+v", trainer, info.Paste)
	return ""
}

func TestATrainerGetsTheCorpusOfItsOwnDelimiters(t *testing.T) {
	const none = tokstream.None
	lengths := []int{3, 1, 40, 7, 7, 19, 2, 60, 5, 11}
	for _, c := range []struct {
		format   string
		from, to tokstream.Header
	}{
		{"olmo-core", gpt2, delimited(gpt2, 50256, 50256)},
		{"olmo-core", delimited(gpt2, 7, 50256), delimited(gpt2, 50256, 50256)},
		{"olmo-core", llama3, llama3},
		{"llm.c", llama3, delimited(llama3, 128000, none)},
		{"llm.c", delimited(llama3, 128000, 128001), delimited(llama3, 128000, 128001)},
		{"llm.c", delimited(gpt2, none, none), gpt2},
		{"modded-nanogpt", delimited(gpt2, 7, none), gpt2},
		{"build-nanogpt", delimited(gpt2, none, none), gpt2},
		{"megatron-lm", delimited(gpt2, none, none), gpt2},
		{"trl", delimited(gpt2, none, none), delimited(gpt2, none, none)},
	} {
		opt := shard.PackOptions{Settings: shard.Settings{Format: c.format, ValFraction: 0.3}}
		want, _ := pack(t, c.to, texts(c.to, lengths...), opt)
		docs := texts(c.from, lengths...)
		got, stats := pack(t, c.from, docs, opt)
		if !reflect.DeepEqual(contents(t, got), contents(t, want)) || (stats.Redelimited == 10) != (c.from != c.to) {
			t.Errorf("%s of %+v: %+v", c.format, c.from, stats)
		}

		var parts []string
		for i := range 2 {
			opt.Read.Part = part.Part{Index: i, Count: 2}
			dir, _ := pack(t, c.from, docs[5*i:][:5], opt)
			parts = append(parts, dir)
		}
		merged := filepath.Join(t.TempDir(), "merged")
		_, err := shard.Merge(t.Context(), parts, shard.MergeOptions{Destination: shard.Destination{Dir: merged}})
		must(t, err)
		if !reflect.DeepEqual(contents(t, merged), contents(t, want)) {
			t.Errorf("%s of %+v: the parts give another corpus", c.format, c.from)
		}
	}
}

func TestNewDelimitersLeaveTheTextAndItsMaskAlone(t *testing.T) {
	stored := func(h tokstream.Header, ids ...uint32) []byte { return tokstream.AppendIDs(nil, ids, h.Width) }
	dir, _ := pack(t, llama3, []tokstream.Doc{
		{IDs: stored(llama3, 1, 128001), OwnEOS: true},
		{IDs: stored(llama3, 1, 2)}, // A budget cut it.
		{IDs: stored(llama3, 128001)},
	}, shard.PackOptions{Settings: shard.Settings{Format: "llm.c"}})
	want := []tokstream.Doc{{IDs: stored(llama3, 128000, 1, 128001)}, {IDs: stored(llama3, 128000, 1, 2)}, {IDs: stored(llama3, 128000)}}
	if got := cat(t, dir, shard.CatOptions{}); !reflect.DeepEqual(got, want) {
		t.Errorf("%v", got)
	}

	dir, _ = pack(t, gpt2, []tokstream.Doc{
		{IDs: stored(gpt2, 1, 2, 3, 4, 5, 6, 7, 50256), Loss: []byte{0b1100_0101}},
		{IDs: stored(gpt2, 1, 50256), Loss: []byte{0b11}, OwnEOS: true},
	}, shard.PackOptions{Settings: shard.Settings{Format: "olmo-core"}})
	want = []tokstream.Doc{
		{IDs: stored(gpt2, 50256, 1, 2, 3, 4, 5, 6, 7, 50256), Loss: []byte{0b1000_1010, 1}},
		{IDs: stored(gpt2, 50256, 1, 50256), Loss: []byte{0b111}, OwnEOS: true},
	}
	if got := cat(t, dir, shard.CatOptions{}); !reflect.DeepEqual(got, want) {
		t.Errorf("%v", got)
	}
}

func TestWhatWouldGoWrongIsSaidWithItsCure(t *testing.T) {
	small, large := header(999), header(59999)
	bare := small
	bare.AddedEOS = false
	bare.EOS = tokstream.None
	for _, c := range []struct {
		h    tokstream.Header
		s    shard.Settings
		want string
	}{
		{gpt2, shard.Settings{}, ""},
		{small, shard.Settings{}, "--format nanogpt writes one"},
		{small, shard.Settings{Dtype: "uint16"}, ""},
		{small, shard.Settings{Format: "nanogpt"}, ""},
		{llama3, shard.Settings{Format: "nanogpt"}, "error: nanoGPT reads uint16"},
		{gpt2, shard.Settings{Format: "nanogpt", ShardTokens: 100}, "error: nanoGPT reads only train.bin"},
		{gpt2, shard.Settings{Format: "olmo"}, "whole shard for one: pass --delimiters trainer"},
		{gpt2, shard.Settings{Format: "olmo", Delimiters: "input"}, ""},
		{gpt2, shard.Settings{Format: "olmo-core"}, ""},
		{llama3, shard.Settings{Format: "llmc", Dtype: "uint32"}, "128000, and these start with 128001: pass --delimiters trainer"},
		{llama3, shard.Settings{Format: "llm.c"}, ""},
		{small, shard.Settings{Format: "llm.c"}, ""},
		{large, shard.Settings{Format: "llm.c"}, "these ids need 60000"},
		{large, shard.Settings{Format: "build-nanogpt"}, "these ids need 60000"},
		{bare, shard.Settings{Format: "llm.c"}, "error: this trainer expects a delimiter"},
		{small, shard.Settings{Format: "llmc"}, "set BOS_ID = 9"},
		{small, shard.Settings{Format: "modded-nanogpt"}, "error: modded-nanogpt finds documents by the id 50256"},
		{llama3, shard.Settings{Format: "modded-nanogpt"}, "error: modded-nanogpt reads uint16"},
		{gpt2, shard.Settings{Format: "modded-nanogpt", SeqLen: 8}, "leave out --seq-len"},
		{gpt2, shard.Settings{Format: "axolotl", SeqLen: 8}, "leave out --seq-len"},
		{small, shard.Settings{Format: "nanotron"}, `"small" is no Hub id or absolute path: give one with --tokenizer-name`},
		{small, shard.Settings{Format: "megatron-lm"}, "give one with --tokenizer-name"},
		{small, shard.Settings{Format: "megatron"}, ""},
		{small, shard.Settings{Format: "megatron", Delimiters: "trainer"}, "error: no tokenizer_config.json"},
		{small, shard.Settings{Format: "nanogtp"}, "did you mean nanogpt?"},
	} {
		c.s.ValFraction = 0.3
		_, said := complaints(t, c.h, texts(c.h, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10), c.s)
		if !strings.Contains(said, c.want) || strings.Count(said, "\n") != min(len(c.want), 1) {
			t.Errorf("%+v with ids up to %d: %q, want %q", c.s, c.h.MaxID, said, c.want)
		}
	}
	if _, said := complaints(t, chatHeader(), spelled("aB"), shard.Settings{}); said != "" {
		t.Errorf("a corpus with masks is not for nanoGPT, and got %q", said)
	}
	for _, format := range []string{"nanogpt", "build-nanogpt"} {
		if _, said := complaints(t, chatHeader(), spelled("aB"), shard.Settings{Format: format}); !strings.Contains(said, "--format "+format+" does not read") {
			t.Errorf("masks for %s: %q", format, said)
		}
	}
}

func TestModdedNanoGPTsTableOfDocuments(t *testing.T) {
	// 63 documents fill a batch of 16,384 tokens and its last target. If they are a token short, a 64th comes in.
	for last, overflows := range map[int]bool{265: false, 264: true} {
		lengths := append(slices.Repeat([]int{259}, 62), last-1, 5000)
		dir, said := complaints(t, gpt2, texts(gpt2, lengths...), shard.Settings{Format: "modded-nanogpt"})
		paste := pasteFor(t, dir, "modded-nanogpt")
		if strings.Contains(said, "one may get 64") != overflows || strings.Contains(paste, "= {16384: 96, 32768: 96, ") != overflows {
			t.Errorf("%d: %s%s", last, said, paste)
		}
		if !strings.Contains(said, "needs two training shards") || !strings.Contains(said, "needs a validation shard") {
			t.Error(said)
		}
	}
}

func TestNanoGPTGetsItsPickleUnlessTheVocabularyIsGPT2s(t *testing.T) {
	opt := shard.PackOptions{Settings: shard.Settings{Format: "nanogpt"}}
	dir, _ := pack(t, header(999), texts(header(999), 3), opt)
	if got := contents(t, dir)["meta.pkl"]; got != "\x80\x02}X\n\x00\x00\x00vocab_sizeJ\xe8\x03\x00\x00s." {
		t.Errorf("%q", got)
	}
	opt.Dir = dir
	opt.Force = true
	pack(t, gpt2, texts(gpt2, 3), opt)
	if _, isThere := contents(t, dir)["meta.pkl"]; isThere {
		t.Error("the old corpus left its meta.pkl")
	}
	must(t, os.WriteFile(filepath.Join(dir, "meta.pkl"), []byte("another's"), 0o666))
	wantError(t, verify(t, dir), "meta.pkl: it is not in the manifest")
}

func TestAPastedCommandGetsThePathAsItIs(t *testing.T) {
	for name, glob := range map[string]string{"plain": "", "it's $(a) `b` \"c\" ü!": "", "a\nb\x1b\u202e": "", `[a]*?\`: `[[]a][*][?][\\]`} {
		parent := t.TempDir()
		opt := shard.PackOptions{Settings: shard.Settings{Format: "llm.c"}, Destination: shard.Destination{Dir: filepath.Join(parent, name)}}
		pack(t, gpt2, texts(gpt2, 3), opt)
		command := strings.Replace(pasteFor(t, opt.Dir, "llm.c"), "./train_gpt2cu", "printf '%s|'", 1)
		got, err := exec.Command("bash", "-c", command).Output()
		must(t, err)
		want := fmt.Sprintf("-i|%s/corpus_train_*.bin|-j|%[1]s/corpus_val_*.bin|", parent+"/"+cmp.Or(glob, name))
		if string(got) != want || strings.Count(command, "\n") != 1 || strings.ContainsAny(command, "\x1b\u202e") {
			t.Errorf("%q gave %q", command, got)
		}
	}
}

func TestAPathThatNoQuotingHelpsIsNamed(t *testing.T) {
	for format, name := range map[string]string{"nanotron": "a[b]", "trl": "a::b"} {
		opt := shard.PackOptions{Settings: shard.Settings{Format: format}, Destination: shard.Destination{Dir: filepath.Join(t.TempDir(), name)}}
		pack(t, gpt2, texts(gpt2, 3), opt)
		info, err := shard.Describe(t.Context(), opt.Dir, 0, nil)
		must(t, err)
		if where := info.Paste[0].Where; !strings.HasSuffix(where, "move the folder.") {
			t.Errorf("%s: %s", format, where)
		}
	}
}

func TestModdedNanoGPTCannotValidateOnSmallShards(t *testing.T) {
	for size, isSmall := range map[int64]bool{1<<21 + 1: true, 1<<21 + 2: false} {
		_, said := complaints(t, gpt2, texts(gpt2, 1, 2, 3, 4, 5, 6), shard.Settings{Format: "modded-nanogpt", ValFraction: 0.5, ShardTokens: size})
		if !strings.Contains(said, "fill 0: raise --val-fraction") || strings.Contains(said, "and --shard-tokens") != isSmall {
			t.Errorf("%d: %s", size, said)
		}
	}
}

func TestABudgetThatIsNotReachedWarns(t *testing.T) {
	for most, want := range map[int64]string{4: "", 5: "--max-tokens asks for 5 tokens, and the input gave only 4: add input, or lower it"} {
		var said string
		pack(t, gpt2, texts(gpt2, 3), shard.PackOptions{Destination: shard.Destination{MaxTokens: most, Warn: func(w string) { said += w }}})
		if said != want {
			t.Errorf("%d: %q", most, said)
		}
	}
}
