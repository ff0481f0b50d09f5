package tokenizer

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tokpipe/internal/plaintext"
	"tokpipe/pkg/internal/tokconfig"
	"tokpipe/pkg/internal/vocabfiles"
)

// rankedTokens are the bytes, and then more.
func rankedTokens(more ...string) (encoded []string) {
	for b := range 256 {
		encoded = append(encoded, base64.StdEncoding.EncodeToString([]byte{byte(b)}))
	}
	for _, token := range more {
		encoded = append(encoded, base64.StdEncoding.EncodeToString([]byte(token)))
	}
	return encoded
}

func rankFile(more ...string) (file string) {
	for rank, token := range rankedTokens(more...) {
		file += fmt.Sprintf("%s %d\n", token, rank)
	}
	return file
}

// tekken has four special tokens, and "abc" lies beyond its size.
func tekken() string {
	var vocab []string
	for rank, token := range rankedTokens("ab", "abc") {
		vocab = append(vocab, fmt.Sprintf(`{"rank":%d,"token_bytes":%q}`, rank, token))
	}
	return `{"config":{"pattern":"\\w+|\\W","default_vocab_size":261,"default_num_special_tokens":4,"version":"v11"},
"special_tokens":[{"rank":0,"token_str":"<unk>"},{"rank":1,"token_str":"<s>"},{"rank":2,"token_str":"</s>"}],
"vocab":[` + strings.Join(vocab, ",") + `]}`
}

func TestTekken(t *testing.T) {
	wantEncoded(t, parseBytes(t, []byte(tekken())), "<s>abc<SPECIAL_3>", "1 260 103 3")
	wantExported(t, parseBytes(t, []byte(strings.Replace(tekken(), `\\w+|\\W`, `[a-z]+|[^a-z]`, 1))), "<s>abc", "1 260 103")
	for _, c := range []struct{ old, with, want string }{
		{`"pattern"`, `"other"`, `no "pattern"`},
		{":261", ":999", "asks for 999 tokens"},
		{`tokens":4`, `tokens":-4`, "-4 of them special"},
		{":261", ":-9223372036854775808", "asks for -9223372036854775808 tokens"},
		{`"special_tokens"`, `"other"`, `version "v11" must list`},
		{`"</s>"`, `"<s>"`, "special tokens repeat"},
		{`"rank":256`, `"rank":7`, "entry 256"},
		{`"YWI="`, `"YWI`, "tekken.json"},
	} {
		if _, err := Parse([]byte(strings.Replace(tekken(), c.old, c.with, 1)), Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func FuzzTekken(f *testing.F) {
	f.Add([]byte(tekken()), probe)
	f.Fuzz(func(t *testing.T, file []byte, text string) { exercise(t, file, "", text) })
}

func TestARankFileMayHaveTheEmptyToken(t *testing.T) {
	for _, empty := range []string{"=", "===="} {
		tok, err := Parse([]byte(rankFile("hi")+empty+" 257\n"), Options{Pattern: "gpt2"})
		if err != nil {
			t.Fatal(err)
		}
		wantExported(t, tok, "hi hi", "256 32 256")
	}
}

func TestHarmonyHasItsSpecialTokens(t *testing.T) {
	newWorld(t, map[string]string{"/encodings/o200k_base.tiktoken": rankFile()})
	base := encodings["o200k_base"]
	t.Cleanup(func() { encodings["o200k_base"] = base })
	smaller := base
	smaller.sha256 = checksum([]byte(rankFile()))
	encodings["o200k_base"] = smaller
	tok, err := Load(t.Context(), harmony, Options{})
	if err != nil {
		t.Fatal(err)
	}
	wantEncoded(t, tok, "<|start|>a<|return|><|endofprompt|><|reserved_200018|><|reserved_201087|>", "200006 97 200002 200018 200018 201087")
}

const (
	someVocab  = `{"a": 0, "b": 1, "ab": 2, "Ġ": 3, "Ġab": 4, "<|endoftext|>": 5}`
	someMerges = "#version: 0.2\na b\nĠ ab\n"
	someList   = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nab\n##c\n\u2028\n"
	gpt2Config = `{"tokenizer_class": "GPT2Tokenizer", "added_tokens_decoder": {"6": {"content": "<tool>"}}}`
	bertConfig = `{"do_lower_case": true, "added_tokens_decoder": {"8": {"content": "<tool>"}}}`
	kimiConfig = `{"auto_map": {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", null]},
		"added_tokens_decoder": {"259": {"content": "[EOS]", "special": true}}}`
)

// shipped is the files of a model, and what they make of a text.
type shipped struct {
	files     map[string]string
	size      int
	text, ids string
}

func shippedModels() map[string]shipped {
	return map[string]shipped{
		"pieces": {map[string]string{"tokenizer.model": string(usualModel(bpeType).bytes())}, 10, "abc", "5 3"},
		"t5":     {map[string]string{"spiece.model": string(usualModel(unigramType).bytes()), "config.json": `{"model_type": "t5"}`}, 110, "a<extra_id_0>", "5 109"},
		"tekken": {map[string]string{tekkenFile: tekken(), "tokenizer.model": "older"}, 261, "abc", "260 103"},
		"kimi":   {map[string]string{kimiFile: rankFile("ab", "a\xe4"), tokconfig.File: kimiConfig}, 514, "aba中[EOS]", "256 97 228 184 173 259"},
		"merges": {map[string]string{mergesVocab: someVocab, mergesFile: someMerges, tokconfig.File: gpt2Config}, 7, "ab ab<tool>", "2 4 6"},
		"list":   {map[string]string{listVocab: someList, tokconfig.File: bertConfig}, 9, "ABC x<tool>", "5 6 1 8"},
	}
}

func writeFolder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		writeFile(t, filepath.Join(dir, name), content)
	}
	return dir
}

func TestShippedFilesLoadFromAFolderAndFromTheHub(t *testing.T) {
	served := map[string]string{}
	for name, m := range shippedModels() {
		for file, content := range m.files {
			served["/o/"+name+"/resolve/main/"+file] = content
		}
	}
	w := newWorld(t, served)
	for name, m := range shippedModels() {
		local := wantLoad(t, writeFolder(t, m.files), m.size)
		wantEncoded(t, local, m.text, m.ids)
		wantEncoded(t, wantLoad(t, "o/"+name, m.size), m.text, m.ids)
		before := w.requests.Load()
		if again := wantLoad(t, "o/"+name, m.size); again.SHA256() != local.SHA256() || w.requests.Load() != before {
			t.Errorf("%s: a warm cache gives another checksum, or makes %d requests", name, w.requests.Load()-before)
		}
	}
}

func TestFilesAsOtherSystemsSaveThem(t *testing.T) {
	newWorld(t, nil)
	for _, name := range []string{"merges", "list", "kimi", "tekken"} {
		for _, lineEnd := range []string{"\r\n", "\r"} {
			m := shippedModels()[name]
			clean := wantLoad(t, writeFolder(t, m.files), m.size)
			for file, content := range m.files {
				m.files[file] = plaintext.BOM + strings.ReplaceAll(content, "\n", lineEnd)
			}
			saved := wantLoad(t, writeFolder(t, m.files), m.size)
			wantEncoded(t, saved, m.text, m.ids)
			if name == "merges" || name == "list" {
				wantExported(t, saved, m.text, m.ids)
				if saved.SHA256() != clean.SHA256() {
					t.Errorf("%s gets another checksum", name)
				}
			}
		}
	}
}

func TestAConfigurationMayHavePythonsInfinity(t *testing.T) {
	newWorld(t, nil)
	files := shippedModels()["list"].files
	files[tokconfig.File] = `{"model_max_length": Infinity, "x": [NaN], "do_lower_case": true, "mask_token": "\"NaN"}`
	wantEncoded(t, wantLoad(t, writeFolder(t, files), 9), `AB"NaN`, "5 8")
}

func TestVocabulariesAreNeverGuessedAt(t *testing.T) {
	newWorld(t, nil)
	for _, c := range []struct{ model, file, content, want string }{
		{"merges", tokconfig.File, `{}`, "does not say how to split text"},
		{"merges", tokconfig.File, `{"tokenizer_class": "XLMTokenizer"}`, `the code of "XLMTokenizer"`},
		{"merges", tokconfig.File, strings.Replace(gpt2Config, `"6"`, `"9"`, 1), "do they belong together"},
		{"merges", tokconfig.File, `{"add_prefix_space": "yes"}`, "true or false"},
		{"merges", mergesFile, "a b\nb a\n", `line 2 needs the token "ba"`},
		{"merges", mergesFile, "a b\nĠ", "line 2 is not two tokens"},
		{"merges", mergesVocab, someVocab[:30], "vocab.json: it is cut off"},
		{"merges", mergesVocab, `{"a": "0"}`, "a whole number"},
		{"merges", mergesVocab, "// Note\n" + someVocab, "vocab.json: the file is not a JSON object"},
		{"merges", tokconfig.File, `{"a": -Infinity, "b": Infinite}`, "at byte 23"},
		{"tekken", tekkenFile, "", "tekken.json: the file is empty"},
		{"merges", mergesVocab, strings.Replace(someVocab, "1", "0", 1), "two have one id"},
		{"list", tokconfig.File, `{}`, "lower case"},
		{"list", listVocab, "ab\n", "no line is the unknown token"},
		{"list", listVocab, "\n" + someList, "blank or repeated"},
		{"list", listVocab, "ab\n" + someList, "blank or repeated"},
		{"list", listVocab, someList + "caf\xe9\n", "not UTF-8"},
		{"kimi", tokconfig.File, `{}`, "--pattern"},
	} {
		files := shippedModels()[c.model].files
		files[c.file] = c.content
		wantRefusal(t, writeFolder(t, files), c.want)
	}
}

func TestADamagedDownloadIsFetchedAgain(t *testing.T) {
	w := newWorld(t, map[string]string{"/o/n/resolve/main/tokenizer.json": wide(3), "/o/bad/resolve/main/tokenizer.json": wide(3)[:20]})
	cached := wantLoad(t, "o/n", 3).origin.path
	cut := func() { writeFile(t, cached, wide(3)[:20]) }
	for name, damage := range map[string]func(){
		"cut":                   cut,
		"changed, but it loads": func() { writeFile(t, cached, wide(4)) },
		"cut, from a release that kept no checksum": func() {
			cut()
			os.Remove(cached + ".seal")
		},
		"changed in place by the disk": func() {
			info, _ := os.Stat(cached)
			writeFile(t, cached, strings.Repeat("\x00", int(info.Size())))
			_ = os.Chtimes(cached, info.ModTime(), info.ModTime())
		},
	} {
		damage()
		t.Setenv("HF_HUB_OFFLINE", "1")
		wantRefusal(t, "o/n", "HF_HUB_OFFLINE")
		t.Setenv("HF_HUB_OFFLINE", "")
		wantLoad(t, "o/n", 3)
		if string(readFile(t, cached)) != wide(3) {
			t.Errorf("%s: the copy is not mended", name)
		}
	}

	// A file that is bad on the Hub itself is not fetched over and over.
	wantRefusal(t, "o/bad", "cut off")
	before := w.requests.Load()
	wantRefusal(t, "o/bad", "cut off")
	if n := w.requests.Load() - before; n != 0 {
		t.Errorf("%d more requests", n)
	}
}

func TestADamagedCopyInTheUsersHubCacheIsLeftAlone(t *testing.T) {
	newWorld(t, map[string]string{"/o/n/resolve/main/tokenizer.json": wide(3)})
	commit := strings.Repeat("ab", 20)
	repo := filepath.Join(os.Getenv("HF_HUB_CACHE"), "models--o--n")
	writeFile(t, filepath.Join(repo, "refs", "main"), commit)
	theirs := writeFile(t, filepath.Join(repo, "snapshots", commit, "tokenizer.json"), "{")
	wantLoad(t, "o/n", 3)
	if string(readFile(t, theirs)) != "{" {
		t.Error("their copy was written")
	}
}

func TestADamagedConfigurationIsFetchedAgain(t *testing.T) {
	served := map[string]string{}
	for file, content := range shippedModels()["list"].files {
		served["/o/n/resolve/main/"+file] = content
	}
	newWorld(t, served)
	cached := filepath.Join(filepath.Dir(wantLoad(t, "o/n", 9).origin.path), tokconfig.File)
	writeFile(t, cached, bertConfig[:20])
	os.Remove(cached + ".seal")
	t.Setenv("HF_HUB_OFFLINE", "1")
	wantRefusal(t, "o/n", "HF_HUB_OFFLINE")
	t.Setenv("HF_HUB_OFFLINE", "")
	wantLoad(t, "o/n", 9)
}

func TestADamagedSealDoesNotSpoilItsDownload(t *testing.T) {
	newWorld(t, map[string]string{"/o/n/resolve/main/tokenizer.json": wide(3)})
	seal := wantLoad(t, "o/n", 3).origin.path + ".seal"
	t.Setenv("HF_HUB_OFFLINE", "1")
	writeFile(t, seal, "")
	wantLoad(t, "o/n", 3)
}

func TestAVocabularyMayHaveTheEmptyToken(t *testing.T) {
	newWorld(t, nil)
	files := shippedModels()["merges"].files
	files[mergesVocab] = strings.Replace(someVocab, "}", `, "": 6}`, 1)
	files[tokconfig.File] = strings.Replace(gpt2Config, `"6"`, `"7"`, 1)
	tok := wantLoad(t, writeFolder(t, files), 7) // No text gives the empty token, so it is not counted.
	wantEncoded(t, tok, "ab<tool>", "2 7")
	wantExported(t, tok, "ab<tool>", "2 7")
	files[mergesVocab] = strings.Replace(someVocab, "}", `, "": 5}`, 1)
	wantRefusal(t, writeFolder(t, files), "have one id")
}

func TestAFileThatIsNamedLikeAVocabularyGoesByItsContent(t *testing.T) {
	newWorld(t, nil)
	dir := writeFolder(t, map[string]string{
		listVocab: rankFile(), listVocab + ".json": `{"pattern": "gpt2", "special_tokens": {"<s>": 256}}`,
		mergesVocab: wide(3), mergesFile: someMerges, tokconfig.File: "{",
	})
	wantLoad(t, filepath.Join(dir, listVocab), 257)
	wantLoad(t, filepath.Join(dir, mergesVocab), 3)
}

func TestJSONAfterABlankLineIsNoSentencePieceModel(t *testing.T) {
	for indent := range 130 {
		file := "\n{\n" + strings.Repeat(" ", indent) + tiny[2:]
		if _, err := Parse([]byte(file), Options{}); err != nil {
			t.Errorf("indented by %d: %v", indent, err)
		}
	}
}

func FuzzVocabularies(f *testing.F) {
	f.Add(someVocab, someMerges, gpt2Config, probe)
	f.Add(someVocab, someMerges, `{"tokenizer_class": "CLIPTokenizer", "pad_token": {"content": "!", "lstrip": true}}`, probe)
	f.Add(someVocab, someMerges, `{"tokenizer_class": "RobertaTokenizer", "add_prefix_space": true, "unk_token": null}`, probe)
	f.Add(someList, "", bertConfig, probe)
	f.Add(string(usualModel(bpeType).bytes()), "", `{"tokenizer_class": "T5Tokenizer", "extra_ids": 3, "added_tokens_decoder": {"1": {"content": "<s>"}}}`, probe)
	f.Fuzz(func(t *testing.T, vocab, merges, config, text string) {
		settings, err := vocabfiles.ReadSettings(func(name string) ([]byte, error) {
			if name != tokconfig.File {
				return nil, fs.ErrNotExist
			}
			return []byte(config), nil
		})
		if err != nil {
			return
		}
		src := &origin{data: []byte(vocab), file: listVocab, merges: []byte(merges), settings: settings}
		if tok, err := open(t.Context(), src, Options{Engine: "native"}); err == nil {
			use(t, tok, text)
		}
	})
}
