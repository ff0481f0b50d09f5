package shard_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tokpipe/pkg/shard"
	"tokpipe/pkg/tokstream"
)

func TestMergeNamesJustTheSourceThatPartsShare(t *testing.T) {
	named := func(source string, seed uint64, n int) []tokstream.Doc {
		docs := randomDocs(header(999), seed, n)
		for i := range docs {
			docs[i].Source = source
		}
		return docs
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 10, 2000} {
		var sliced, copied [][]tokstream.Doc
		for i := range 3 {
			// A fifth of the sliced source is duplicates, which is no sign of a copy.
			web := slices.Concat(named("web", uint64(i), 800), named("web", 9, 200))
			sliced = append(sliced, slices.Concat(web, named("code", uint64(10+i), size)))
			docs := slices.Concat(web, named("code", 10, size+i*size/10))
			random.Shuffle(len(docs), func(a, b int) { docs[a], docs[b] = docs[b], docs[a] })
			copied = append(copied, docs)
		}
		if _, _, warnings := mergeOf(t, shard.Settings{Dtype: "uint16"}, sliced...); len(warnings) > 0 {
			t.Errorf("sliced parts got %q", warnings)
		}
		dir, _, warnings := mergeOf(t, shard.Settings{Dtype: "uint16"}, copied...)
		info, err := shard.Describe(t.Context(), dir, 0, nil)
		must(t, err)
		if len(warnings) != 1 || !strings.Contains(warnings[0], "documents of code (first 0/3 and 1/3)") || !slices.Equal(info.Warnings, warnings) {
			t.Errorf("%d copied documents got %q, and the manifest has %q", size, warnings, info.Warnings)
		}
	}
}
