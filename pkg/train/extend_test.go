package train_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"tokpipe/pkg/tokenizer"
	"tokpipe/pkg/train"
)

// toy is a small BPE tokenizer. One of bytes splits at spaces and spells them Ġ. One of characters is like Llama 2.
type toy struct {
	tokens       []string
	merges       [][2]string
	chars        bool
	ignoreMerges bool
	// specials are added tokens that the model's vocabulary lacks.
	specials []string
}

func newToy(r *rand.Rand, chars bool) *toy {
	b := &toy{chars: chars, ignoreMerges: !chars && r.IntN(2) == 0, specials: []string{"<s 1>", "<s 2>"}}
	b.tokens = []string{"a", "b", "c", b.space()}
	for range r.IntN(12) {
		pair := [2]string{b.tokens[r.IntN(len(b.tokens))], b.tokens[r.IntN(len(b.tokens))]}
		if slices.Contains(b.tokens, pair[0]+pair[1]) {
			continue
		}
		b.tokens = append(b.tokens, pair[0]+pair[1])
		if r.IntN(4) > 0 { // The others are unreachable, and a new merge may spell them.
			b.merges = append(b.merges, pair)
		}
	}
	for i := 0; chars && i < 256; i++ {
		b.tokens = append(b.tokens, fmt.Sprintf("<0x%02X>", i))
	}
	return b
}

func (b *toy) space() string {
	if b.chars {
		return "▁"
	}
	return "Ġ"
}

func (b *toy) load(t *testing.T) *tokenizer.Tokenizer {
	vocab := map[string]int{}
	for id, token := range b.tokens {
		vocab[token] = id
	}
	var added []any
	for i, special := range b.specials {
		added = append(added, map[string]any{"id": len(b.tokens) + i, "content": special, "special": true})
	}
	file := map[string]any{
		"added_tokens":   added,
		"post_processor": map[string]any{"type": "ByteLevel", "trim_offsets": false},
		"model": map[string]any{"type": "BPE", "vocab": vocab, "merges": append([][2]string{}, b.merges...),
			"byte_fallback": b.chars, "ignore_merges": b.ignoreMerges},
	}
	if b.chars {
		file["normalizer"] = json.RawMessage(`{"type":"Replace","pattern":{"String":" "},"content":"▁"}`)
	} else {
		file["pre_tokenizer"] = json.RawMessage(`{"type":"ByteLevel","add_prefix_space":false}`)
	}
	data, _ := json.Marshal(file)
	return parse(t, data)
}

func parse(t *testing.T, data []byte) *tokenizer.Tokenizer {
	t.Helper()
	parsed, err := tokenizer.Parse(data, tokenizer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// encode applies the merges to one piece, by the book. A character outside the vocabulary stays a symbol.
func (b *toy) encode(piece string) []string {
	if b.ignoreMerges && slices.Contains(b.tokens, piece) {
		return []string{piece}
	}
	word := strings.Split(piece, "")
	for {
		at, best := -1, len(b.merges)
		for i := 1; i < len(word); i++ {
			if rank := slices.Index(b.merges, [2]string{word[i-1], word[i]}); rank >= 0 && rank < best {
				at, best = i, rank
			}
		}
		if at < 0 {
			return word
		}
		word = slices.Replace(word, at-1, at+1, word[at-1]+word[at])
	}
}

// extend is the naive trainer. It takes one step at a time, and encodes and counts all the text anew for each.
func (b *toy) extend(texts []string, more int, opt train.Options) (chars, merged []string) {
	var pieces []string
	for _, text := range texts {
		text = strings.ReplaceAll(text, " ", b.space())
		if b.chars {
			pieces = append(pieces, text)
		} else {
			pieces = append(pieces, strings.Fields(strings.ReplaceAll(text, "Ġ", " Ġ"))...)
		}
	}
	old := slices.Clone(b.tokens)
	// Ties go to the lower ids, and new characters come before new merges.
	id := func(token string) int { return slices.Index(slices.Concat(old, chars, merged), token) }
	allowed := func(token string) bool {
		text := strings.ReplaceAll(token, b.space(), " ")
		isASCII := len(text) == utf8.RuneCountInString(text)
		tooLong := opt.MaxTokenLength > 0 && len(text) >= opt.MaxTokenLength && len(text) > 2
		crossesWords := b.chars && strings.Contains(text[1:], " ")
		return id(token) < 0 && !tooLong && !crossesWords && (!opt.KeepASCII || !isASCII)
	}
	for range more {
		unknown, pairs := map[string]int64{}, map[[2]string]int64{}
		for _, piece := range pieces {
			word := b.encode(piece)
			for i, token := range word {
				if id(token) < 0 {
					unknown[token]++
				} else if i > 0 && id(word[i-1]) >= 0 && allowed(word[i-1]+token) {
					pairs[[2]string{word[i-1], token}]++
				}
			}
		}
		char, pair := "", [2]string{}
		for _, c := range slices.Sorted(maps.Keys(unknown)) {
			if unknown[c] > unknown[char] {
				char = c
			}
		}
		for p, count := range pairs {
			if cmp.Or(cmp.Compare(pairs[pair], count), id(p[0])-id(pair[0]), id(p[1])-id(pair[1])) < 0 {
				pair = p
			}
		}
		switch {
		case max(unknown[char], pairs[pair]) < opt.MinFrequency:
			return chars, merged
		case unknown[char] >= pairs[pair]:
			chars = append(chars, char)
		default:
			merged = append(merged, pair[0]+pair[1])
			b.merges = append(b.merges, pair)
		}
	}
	return chars, merged
}

func randomTexts(r *rand.Rand, letters []rune) (texts []string) {
	for range 1 + r.IntN(8) {
		var words []string
		for range 1 + r.IntN(6) {
			word := make([]rune, 1+r.IntN(7))
			for i := range word {
				word[i] = letters[r.IntN(1+r.IntN(len(letters)))]
			}
			words = append(words, string(word))
		}
		texts = append(texts, strings.Join(words, " "))
	}
	return texts
}

type listed struct {
	ID     uint32
	Token  string
	OldIDs []uint32 `json:"old_ids"`
}

func TestExtendingAgreesWithTheNaiveTrainer(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 1))
		b := newToy(r, seed%2 == 1)
		letters := []rune("abc")
		if b.chars {
			letters = []rune("aकbéc語")
		}
		texts := randomTexts(r, letters)
		base := b.load(t)
		more := 1 + r.IntN(25)
		var list bytes.Buffer
		opt := train.Options{Base: base, VocabSize: base.VocabSize() + more, NewTokens: &list, Jobs: 1 + r.IntN(2),
			MinFrequency: 1 + r.Int64N(3), MaxTokenLength: r.IntN(2) * r.IntN(9), KeepASCII: b.chars && r.IntN(3) == 0}
		data, _ := learn(t, corpus(t, texts...), opt)
		chars, merged := b.extend(texts, more, opt)

		var file struct {
			PostProcessor struct{ Type string } `json:"post_processor"`
			Model         struct {
				Vocab  map[string]int
				Merges [][2]string
			}
		}
		if err := json.Unmarshal(data, &file); err != nil {
			t.Fatal(err)
		}
		got := slices.SortedFunc(maps.Keys(file.Model.Vocab), func(x, y string) int { return file.Model.Vocab[x] - file.Model.Vocab[y] })
		want := slices.Concat(b.tokens, b.specials, chars, merged)
		if !slices.Equal(got, want) || !slices.Equal(file.Model.Merges, b.merges) || file.PostProcessor.Type != "ByteLevel" {
			t.Fatalf("seed %d:\ngot  %q %q\nwant %q %q", seed, got[len(b.tokens):], file.Model.Merges, want[len(b.tokens):], b.merges)
		}
		checkNewTokens(t, b, base, parse(t, data), &list, slices.Concat(chars, merged))
	}
}

// checkNewTokens wants each new token's text to give its id now, and its listed old ids before.
func checkNewTokens(t *testing.T, b *toy, before, after *tokenizer.Tokenizer, list io.Reader, tokens []string) {
	t.Helper()
	if !slices.Equal(before.AddedTokens(), after.AddedTokens()) {
		t.Fatalf("the added tokens were %v, and are %v", before.AddedTokens(), after.AddedTokens())
	}
	lines := json.NewDecoder(list)
	for i, token := range tokens {
		var line listed
		err := lines.Decode(&line)
		text := strings.ReplaceAll(token, b.space(), " ")
		old, _ := before.Encode(nil, text)
		now, _ := after.Encode(nil, text)
		if err != nil || line.Token != token || int(line.ID) != before.VocabSize()+i || !slices.Equal(line.OldIDs, old) || !slices.Equal(now, []uint32{line.ID}) {
			t.Fatalf("%q was %v and is %v, but is listed as %+v: %v", token, old, now, line, err)
		}
	}
	if lines.More() {
		t.Fatal("the list goes on")
	}
}

func TestNewTokensOfCharactersStayWithinWords(t *testing.T) {
	b := &toy{chars: true, tokens: strings.Split("▁ab12.!", "")}
	for i := range 256 {
		b.tokens = append(b.tokens, fmt.Sprintf("<0x%02X>", i))
	}
	var list bytes.Buffer
	learn(t, corpus(t, strings.Repeat("ab12.!  कि\n", 3)), train.Options{Base: b.load(t), VocabSize: 999, NewTokens: &list})
	var got []string
	for lines := json.NewDecoder(&list); lines.More(); {
		var line listed
		if err := lines.Decode(&line); err != nil {
			t.Fatal(err)
		}
		got = append(got, line.Token)
	}
	if want := []string{"क", "ि", "▁क", "ab", ".!", "▁कि"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatCannotBeExtendedIsRefused(t *testing.T) {
	b := &toy{tokens: []string{"a", "b"}, ignoreMerges: true, specials: []string{"ab"}}
	_, err := train.Train(t.Context(), io.Discard, []string{"never read"}, train.Options{Base: b.load(t), VocabSize: 99})
	if want := "plain text would give it"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestAuditCountsUnreachableTokens(t *testing.T) {
	// b+c goes first, so ab+c never meets. No merge makes ca.
	b := &toy{tokens: []string{"a", "b", "c", "bc", "ab", "abc", "ca"}, merges: [][2]string{{"b", "c"}, {"a", "b"}, {"ab", "c"}}, specials: []string{"<s 1>"}}
	for _, want := range []train.Reach{{Unreachable: 2}, {WholeOnly: 2}} {
		b.ignoreMerges = want.WholeOnly > 0
		report, err := train.Audit(t.Context(), []train.Subject{{Name: "toy", Tokenizer: b.load(t)}}, corpus(t, "abc"), train.AuditOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if got := *report.Tokenizers[0].Reach; got != want || !strings.Contains(report.Table(), "unreachable tokens") {
			t.Errorf("got %+v, want %+v\n%s", got, want, report.Table())
		}
	}
}
