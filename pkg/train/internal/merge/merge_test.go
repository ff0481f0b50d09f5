package merge

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tokpipe/pkg/internal/bpe"
)

// naive follows the rules of Hugging Face's trainer to the letter, and counts every pair anew at each step.
func naive(counts map[string]int64, cfg Config) (tokens []string, merges []bpe.Merge) {
	tokens = slices.Clone(cfg.Tokens)
	words := map[string][]uint32{}
	for word := range counts {
		for i := range len(word) {
			words[word] = append(words[word], uint32(slices.Index(tokens, word[i:i+1])))
		}
	}
	for len(tokens) < cfg.VocabSize {
		pairs := map[[2]uint32]int64{}
		for word, ids := range words {
			for i := 1; i < len(ids); i++ {
				if n := len(tokens[ids[i-1]]) + len(tokens[ids[i]]); cfg.LengthLimit == 0 || n < cfg.LengthLimit || n == 2 {
					pairs[[2]uint32{ids[i-1], ids[i]}] += counts[word]
				}
			}
		}
		var best [2]uint32
		var most int64
		for p, count := range pairs {
			if count > most || count == most && slices.Compare(p[:], best[:]) < 0 {
				best, most = p, count
			}
		}
		if most == 0 || most < cfg.MinCount {
			break
		}
		token := tokens[best[0]] + tokens[best[1]]
		if !slices.Contains(tokens, token) {
			tokens = append(tokens, token)
		}
		id := uint32(slices.Index(tokens, token))
		merges = append(merges, bpe.Merge{Left: best[0], Right: best[1], Rank: uint32(len(merges)), Result: id})
		for word, ids := range words {
			for i := 0; i+1 < len(ids); i++ {
				if ids[i] == best[0] && ids[i+1] == best[1] {
					ids = slices.Replace(ids, i, i+2, id)
				}
			}
			words[word] = ids
		}
	}
	return tokens, merges
}

// deal spreads the words over n parts.
func deal(counts map[string]int64, n int) []Words {
	words, parts := slices.Sorted(maps.Keys(counts)), make([]Words, n)
	for first := range parts {
		parts[first] = func(yield func([]byte, int64) bool) {
			for i := first; i < len(words) && yield([]byte(words[i]), counts[words[i]]); i += n {
			}
		}
	}
	return parts
}

// config has only the letters that a test uses, so that the words can outnumber
// the vocabulary and the floor comes into play.
func config(letters string, merges int, given ...string) Config {
	tokens := append(given, strings.Split(letters, "")...)
	return Config{Tokens: tokens, VocabSize: len(tokens) + merges, MinCount: 1}
}

func TestAgreesWithTheNaiveTrainer(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		letters := "cabed"[:1+r.IntN(5)]
		word := func(longest int) string {
			w := make([]byte, 1+r.IntN(longest))
			for i := range w {
				w[i] = letters[r.IntN(len(letters))]
			}
			return string(w)
		}
		counts, longest, most := map[string]int64{}, []int{4, 9, 40}[r.IntN(3)], []int64{2, 9, 1000, 1 << 40}[r.IntN(4)]
		for range 1 + r.IntN(80) {
			counts[word(longest)] += 1 + r.Int64N(1+r.Int64N(most))
		}
		if seed%20 == 0 { // more places than one stride, more cells than one block
			counts[word(2000)]++
		}
		cfg := config(letters, r.IntN(60), "", word(3)+word(1))
		cfg.MinCount, cfg.LengthLimit = r.Int64N(5), r.IntN(2)*r.IntN(8)

		run := learn[uint16]
		if seed%2 == 1 {
			run = learn[uint32]
		}
		got, err := run(t.Context(), deal(counts, 1+r.IntN(2)), cfg)
		tokens, merges := got.Tokens, got.Merges
		wantTokens, wantMerges := naive(counts, cfg)
		if err != nil || !slices.Equal(tokens, wantTokens) || !slices.Equal(merges, wantMerges) {
			t.Fatalf("seed %d: %v\ngot  %q %v\nwant %q %v", seed, err, tokens, merges, wantTokens, wantMerges)
		}
	}
}

func TestCountsDoNotOverflow(t *testing.T) {
	for _, count := range []int64{1 << 31, 1<<32 + 1} {
		got, err := Learn(t.Context(), deal(map[string]int64{"ab": count, "cd": 5}, 1), config("dcba", 9))
		if want := []string{"ab", "cd"}; err != nil || !slices.Equal(got.Tokens[4:], want) {
			t.Errorf("with a count of %d: got %q, %v; want %q", count, got.Tokens, err, want)
		}
	}
}

func TestIDsAtTheEdgeOfSixteenBits(t *testing.T) {
	for size := 1<<16 - 1; size <= 1<<16+1; size++ {
		cfg := config("abc", 2, make([]string, size-5)...)
		got, err := Learn(t.Context(), deal(map[string]int64{"abc": 3, "ab": 1, "ca": 2}, 1), cfg)
		if want := []string{"ab", "abc"}; err != nil || !slices.Equal(got.Tokens[size-2:], want) {
			t.Errorf("size %d: %v; the last tokens are not %q", size, err, want)
		}
	}
}

func TestStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Learn(ctx, deal(map[string]int64{"ab": 1}, 1), config("ab", 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
