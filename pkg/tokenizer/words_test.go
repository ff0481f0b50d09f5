package tokenizer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// plainWordPiece is the model by its definition, with the unknown token at 0.
func plainWordPiece(tokens []string, prefix, word string) (ids []uint32) {
	for start := 0; start < len(word); {
		before := prefix
		if start == 0 {
			before = ""
		}
		end := len(word)
		for end > start && !slices.Contains(tokens, before+word[start:end]) {
			end--
		}
		if end == start {
			return []uint32{0}
		}
		ids = append(ids, uint32(slices.Index(tokens, before+word[start:end])))
		start = end
	}
	return ids
}

// With so few letters, many tokens share their last eight bytes, which is all that the table holds of them.
func TestWordPieceTakesTheLongestToken(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(longest int) (text string) {
		for range 1 + random.IntN(longest) {
			text += []string{"a", "a", "a", "a", "a", "\x00", "é"}[random.IntN(7)]
		}
		return text
	}
	for _, prefix := range []string{"##", "", "a", "<continued>"} {
		tokens := []string{"?"}
		entries := []string{`"?": 0`}
		for len(tokens) < 150 {
			if token := []string{"", prefix}[random.IntN(2)] + word(14); !slices.Contains(tokens, token) {
				entries = append(entries, fmt.Sprintf(`"%s": %d`, strings.ReplaceAll(token, "\x00", `\u0000`), len(tokens)))
				tokens = append(tokens, token)
			}
		}
		tok := mustParse(t, fmt.Sprintf(`{"model": {"unk_token": "?", "continuing_subword_prefix": %q,
			"max_input_chars_per_word": 100, "vocab": {%s}}}`, prefix, strings.Join(entries, ",")), Options{})
		for range 300 {
			text := word(30)
			if got, want := mustEncode(t, tok, text), plainWordPiece(tokens, prefix, text); !slices.Equal(got, want) {
				t.Fatalf("%q with the prefix %q: got %v, want %v", text, prefix, got, want)
			}
		}
	}
}

// A first step that does nothing makes all steps run before the cache, as they are written.
func TestStepsGiveTheSameIDsAfterTheCache(t *testing.T) {
	const idle = `"pre_tokenizer":{"type":"Sequence","pretokenizers":[{"type":"CharDelimiterSplit","delimiter":"\uf8ff"},`
	parts := []string{" ", " ", "\n", "\r\n", "\t", "\v", "\u00a0", "\x00", "a", "The", "é", "\u0301", "\u0338", "=", ".", "_", "1", "中", "的", "あ", "한", "。", "<s>"}
	random := rand.New(rand.NewPCG(3, 4))
	texts := []string{strings.Repeat("한。", 2000), strings.Repeat("a", 5000) + ".a", strings.Repeat(" ", 5000) + "a"}
	for range 300 {
		var text string
		for range 12 {
			text += parts[random.IntN(len(parts))]
		}
		texts = append(texts, text)
	}
	bert := string(readFile(t, "testdata/bert.json"))
	for _, name := range []string{"BertPreTokenizer", "Whitespace", "WhitespaceSplit"} {
		for _, normalizer := range []string{"BertNormalizer", "NFC"} {
			file := strings.NewReplacer("BertPreTokenizer", name, "BertNormalizer", normalizer).Replace(bert)
			step := fmt.Sprintf(`{"type":%q}`, name)
			written := strings.Replace(file, `"pre_tokenizer":`+step, idle+step+"]}", 1)
			if written == file {
				t.Fatal("the file has no such step")
			}
			late, early := mustParse(t, file, Options{}), mustParse(t, written, Options{})
			for _, text := range texts {
				if got, want := mustEncode(t, late, text), mustEncode(t, early, text); !slices.Equal(got, want) {
					t.Fatalf("%s, %s, %+.40q: got %v, want %v", normalizer, name, text, got, want)
				}
			}
		}
	}
}

func TestAPieceMayHaveMoreIDsThanBytes(t *testing.T) {
	tok := mustParse(t, `{"normalizer": {"type": "NFKC"}, "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
		{"type": "WhitespaceSplit"}, {"type": "FixedLength", "length": 1}]},
		"model": {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0}}}`, Options{})
	const letters, times = 15, 3000 // NFKC makes four words of U+FDFA.
	if ids := mustEncode(t, tok, strings.Repeat("\ufdfa ", times)); len(ids) != letters*times {
		t.Errorf("got %d ids", len(ids))
	}
}

func TestDroppedCharactersAreCountedEachTime(t *testing.T) {
	const words = `"pre_tokenizer": {"type": "WhitespaceSplit"}, `
	for _, c := range []struct {
		file, ids string
		dropped   int64
	}{
		{`{"model": {"merges": [], "vocab": {"a": 0, " ": 1}}}`, "0 0 1 1 0 0", 4},
		{`{"pre_tokenizer": {"type": "ByteLevel"}, "model": {"merges": [], "vocab": {"a": 0, "Ġ": 1}}}`, "1 0 0 1 1 0 0", 4},
		{`{` + words + `"model": {"merges": [], "end_of_word_suffix": "_", "vocab": {"a": 0}}}`, "0 0", 6},
	} {
		tok := mustParse(t, c.file, Options{})
		for round := range int64(2) {
			ids := spell(mustEncode(t, tok, "a中a éx a中a"))
			if got := tok.native.Dropped(); ids != c.ids || got != (round+1)*c.dropped {
				t.Errorf("%s: got [%s] and %d dropped in round %d", c.file, ids, got, round)
			}
		}
	}
}

// The texts are those of tokenizers 0.23.
func TestDecoders(t *testing.T) {
	const marks = `"normalizer": {"type": "Prepend", "prepend": "▁"}, `
	const model = `"added_tokens": [{"content": "new", "normalized": true}, {"content": "raw"}], "model": {"type": "WordLevel", "unk_token": "?",
		"vocab": {"?": 0, "a": 1, "##b": 2, "c</w>": 3, "|": 4, "<0xC3>": 5, "<0xA9>": 6}}`
	for _, c := range []struct {
		steps, decoder string
		ids            []uint32
		want           string
	}{
		{marks, `{"type": "Metaspace", "replacement": "▁"}`, []uint32{7, 1, 7, 8}, "newa newraw"},
		{``, `{"type": "WordPiece", "prefix": "##", "cleanup": true}`, []uint32{2, 1, 2, 0}, "##b ab?"},
		{``, `{"type": "BPEDecoder", "suffix": "</w>"}`, []uint32{1, 3, 3}, "ac c"},
		{``, `{"type": "CTC", "pad_token": "?", "word_delimiter_token": "|", "cleanup": true}`, []uint32{1, 1, 0, 1, 4, 4, 1}, "aa a"},
		{``, `{"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "WordPiece", "prefix": "##"}]}`, []uint32{1, 5, 6}, "a é"},
		{``, `{"type": "Replace", "pattern": {"Regex": "#+"}, "content": "-"}`, []uint32{1, 2}, "a-b"},
	} {
		tok := mustParse(t, `{`+c.steps+`"decoder": `+c.decoder+`, `+model+`}`, Options{})
		if got, err := tok.Decode(nil, c.ids); err != nil || string(got) != c.want {
			t.Errorf("%s: got %q, %v, want %q", c.decoder, got, err, c.want)
		}
		if _, err := tok.Decode(nil, []uint32{1, 9}); err == nil {
			t.Errorf("%s decodes an id that is no token", c.decoder)
		}
		if got := tok.Piece(7); got != "new" {
			t.Errorf("%s: the added token's piece is %q", c.decoder, got)
		}
	}
}
