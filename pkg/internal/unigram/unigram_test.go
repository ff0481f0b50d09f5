package unigram

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"tokpipe/pkg/internal/wordcache"
)

func compile(t *testing.T, def Definition) *Encoder {
	t.Helper()
	def.AsText = func(token string) string { return token }
	m, err := Compile(def)
	if err != nil {
		t.Fatal(err)
	}
	return m.NewEncoder()
}

func encode(e *Encoder, texts ...string) (all [][]uint32) {
	var text []byte
	var pieces []wordcache.Piece
	for _, piece := range texts {
		pieces = append(pieces, wordcache.Piece{Start: uint32(len(text)), End: uint32(len(text) + len(piece))})
		text = append(text, piece...)
	}
	e.Encode(text, pieces, func(_ wordcache.Piece, ids []uint32) { all = append(all, slices.Clone(ids)) })
	return all
}

// plainSearch goes through a whole text at once, with no trie, parts or memo. Token 0 is the unknown one.
func plainSearch[F float32 | float64](def Definition, text string, restart F) (ids []uint32) {
	type path struct {
		sum      F
		id, size int
	}
	const longest = 16
	best := make([]path, len(text)+longest)
	offer := func(start, size, id int, score F) {
		if end := &best[start+size]; end.size == 0 || best[start].sum+score > end.sum {
			*end = path{best[start].sum + score, id, size}
		}
	}
	unknownScore := F(slices.Min(def.Scores)) - 10
	for start, c := range text {
		if sum := best[start].sum; max(sum, -sum) > restart {
			for i := range longest {
				best[start+i].sum -= sum
			}
		}
		for id, token := range def.Tokens {
			if strings.HasPrefix(text[start:], token) {
				offer(start, len(token), id, F(def.Scores[id]))
			}
		}
		if !slices.Contains(def.Tokens, string(c)) {
			offer(start, utf8.RuneLen(c), 0, unknownScore)
		}
	}
	for end := len(text); end > 0; end -= best[end].size {
		if id := uint32(best[end].id); id != 0 || len(ids) == 0 || ids[len(ids)-1] != 0 {
			ids = append(ids, id)
		}
	}
	slices.Reverse(ids)
	return ids
}

// The scores tie or nearly tie all the time, and the sums grow large, so rounding decides many cuts.
func TestPartsAndTheMemoChangeNoID(t *testing.T) {
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 0))
		spell := func(letters string, n int) string {
			choices := []rune(letters)
			chars := make([]rune, n)
			for i := range chars {
				chars[i] = choices[rng.IntN(len(choices))]
			}
			return string(chars)
		}
		def := Definition{Tokens: []string{"<unk>", " "}, Scores: []float64{0, -30}, SentencePiece: seed%2 == 0}
		def.Tokens = append(def.Tokens, "aa中中a") // No part ends in a run of these two.
		def.Scores = append(def.Scores, -91)
		for range 40 {
			if token := spell("aaabé中", 1+rng.IntN(3)); !slices.Contains(def.Tokens, token) {
				score := -10.1*float64(len(token)) - float64(rng.IntN(3))/float64(int(1)<<seed)
				if def.SentencePiece {
					score = float64(float32(score))
				}
				def.Tokens = append(def.Tokens, token)
				def.Scores = append(def.Scores, score)
			}
		}
		texts := []string{spell("aaaabé中😀  ", 12_000), spell("ab", 3000)}
		if seed < 2 {
			texts = append(texts, spell("a中", 20_000))
		}
		for range 200 {
			texts = append(texts, spell("aaaabé中😀 ", 1+rng.IntN(12)))
		}
		for i, got := range encode(compile(t, def), texts...) {
			want := plainSearch(def, texts[i], math.Inf(1))
			if def.SentencePiece {
				want = plainSearch[float32](def, texts[i], 1e5)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d: text %d, %.40q, gives other ids", seed, i, texts[i])
			}
		}
	}
}

func TestWhereTheLibrariesDiffer(t *testing.T) {
	def := Definition{
		Tokens:       []string{"<unk>", "a", "b", "ab", "<0xC3>", "<0xA9>", "<s>"},
		Scores:       []float64{0, -1, -1, -9, 0, 0, 0},
		ByteFallback: true,
	}
	texts := []string{"ab", "aéa", "aé?a", "<s>", "<unk>é"}
	want := [][]uint32{{1, 2}, {1, 4, 5, 1}, {1, 0, 1}, {6}, {0}}
	if got := encode(compile(t, def), texts...); !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("tokenizers: got %v, want %v", got, want)
	}
	def.SentencePiece = true
	def.Kinds = []Kind{Unmatched, Normal, Normal, UserDefined, Unmatched, Unmatched, Unmatched}
	want = [][]uint32{{3}, {1, 4, 5, 1}, {1, 0, 1}, {0}, {0}}
	if got := encode(compile(t, def), texts...); !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("sentencepiece: got %v, want %v", got, want)
	}
}

// Where the odd letter goes is settled only at the very end.
func TestHugeWordLeavesNoBuffers(t *testing.T) {
	e := compile(t, Definition{Tokens: []string{"?", "a", "aa"}, Scores: []float64{0, -1, -1}})
	ids := encode(e, strings.Repeat("a", longPiece+1))[0]
	if len(ids) != longPiece/2+1 || ids[0] != 1 || slices.Contains(ids[1:], 1) {
		t.Errorf("got %d ids, from %v", len(ids), ids[:3])
	}
	if cap(e.steps) > 0 || cap(e.double.last) > 2*windowRings*len(e.double.ring) {
		t.Error("buffers of the word's size were kept")
	}
}

func TestBadDefinitions(t *testing.T) {
	for want, def := range map[string]Definition{
		"with their scores": {},
		"has the id 1":      {Tokens: []string{"a"}, Scores: []float64{0}, Unknown: 1},
		"score NaN":         {Tokens: []string{"a"}, Scores: []float64{math.NaN()}},
		"score -1e+300":     {Tokens: []string{"a"}, Scores: []float64{-1e300}},
		"the limit is":      {Tokens: []string{strings.Repeat("a", longestToken+1)}, Scores: []float64{0}},
	} {
		if _, err := Compile(def); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
