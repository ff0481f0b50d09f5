package bpe

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// naive merges the best pair, the leftmost of equals, until there is none.
func naive(src *Definition, ids map[string]uint32, merges map[[2]uint32]Merge, word string) (out []uint32) {
	if id, ok := ids[word]; ok && src.WholePieces {
		return []uint32{id}
	}
	for i := range len(word) {
		out = append(out, ids[word[i:i+1]])
	}
	for {
		at, best := -1, Merge{Rank: noMerge}
		for i := range len(out) - 1 {
			if m, ok := merges[[2]uint32(out[i:])]; ok && m.Rank < best.Rank {
				at, best = i, m
			}
		}
		if at < 0 {
			return out
		}
		out = slices.Replace(out, at, at+2, best.Result)
	}
}

func randomWord(random *rand.Rand, longest int) string {
	word := make([]byte, 1+random.IntN(longest))
	for i := range word {
		word[i] = "aabbc "[random.IntN(6)]
	}
	return string(word)
}

// randomSource lists every way to cut each token, in one of three orders: by
// result as tiktoken does, by result with a rank for each cut, or shuffled.
func randomSource(random *rand.Rand, order int) (src Definition, ids map[string]uint32, merges map[[2]uint32]Merge) {
	src = Definition{Bytes: random.IntN(2) == 0, WholePieces: random.IntN(2) == 0, Unknown: NoID}
	ids, merges = map[string]uint32{}, map[[2]uint32]Merge{}
	add := func(token string) {
		if _, known := ids[token]; !known {
			ids[token], src.Tokens = uint32(len(src.Tokens)), append(src.Tokens, token)
		}
	}
	for b := range 256 {
		if src.Bytes || b < 128 {
			add(string([]byte{byte(b)}))
		}
	}
	for range 400 {
		add(randomWord(random, 6))
	}
	for id, token := range src.Tokens {
		for cut := 1; cut < len(token); cut++ {
			left, right := ids[token[:cut]], ids[token[cut:]]
			if left != 0 && right != 0 {
				src.Merges = append(src.Merges, Merge{left, right, uint32(id), uint32(id)})
			}
		}
	}
	if order == 2 {
		random.Shuffle(len(src.Merges), func(i, j int) { src.Merges[i], src.Merges[j] = src.Merges[j], src.Merges[i] })
	}
	for i := range src.Merges {
		if order > 0 {
			src.Merges[i].Rank = uint32(i)
		}
		merges[[2]uint32{src.Merges[i].Left, src.Merges[i].Right}] = src.Merges[i]
	}
	return src, ids, merges
}

func TestAgreesWithNaiveMerging(t *testing.T) {
	for seed := range 24 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		src, ids, merges := randomSource(random, seed%3)
		m, err := Compile(src)
		if err != nil {
			t.Fatal(err)
		}
		q := m.NewQueue(uint32(1000 + seed%2*70_000))
		var want []uint32
		for i := range 2000 {
			word := randomWord(random, []int{6, 16, 16, 40, 16, 6, 16, 100}[i%8]+i%100/99*500)
			q.Add([]byte(word), nil)
			q.AddID(999)
			want = append(append(want, naive(&src, ids, merges, word)...), 999)
		}
		if got, _ := q.Flush(); !slices.Equal(got, want) {
			t.Errorf("seed %d: other ids", seed)
		}
	}
}

// The words fill the cache's arena twice.
func TestAFullCacheChangesNoID(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	src, _, _ := randomSource(random, 0)
	src.WholePieces = true // so that a text is not cut
	m, err := Compile(src)
	if err != nil {
		t.Fatal(err)
	}
	q, again := m.NewQueue(1000), []byte(strings.Repeat("x", 14)+randomWord(random, 2))
	var h heapMerger
	for range 15_000 {
		word := []byte(strings.Repeat("x", 600) + randomWord(random, 30))
		q.Add(word, nil)
		q.Add(again, nil)
		want := append(slices.Clone(h.merge(m, word)), h.merge(m, again)...)
		if got, _ := q.Flush(); !slices.Equal(got, want) {
			t.Fatalf("%s gives other ids", word)
		}
	}
}
