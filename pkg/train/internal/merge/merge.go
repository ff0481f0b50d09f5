// Package merge learns BPE merges from counted words, as the BpeTrainer of
// Hugging Face tokenizers does: the most frequent pair goes first, and of equals
// the one with the smallest ids.
//
// Three facts make it fast. A pair gains occurrences only in the step that makes
// its newer token, so its list of places is written once, at its exact size.
// After that its count can only fall. And the count of the last merge has a
// lower bound that is known at the start, so most pairs need no record at all.
package merge

import (
	"context"
	"iter"
	"math"
	"slices"

	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/progress"
)

// Words is a sequence of distinct words with their counts. It is read twice.
type Words = iter.Seq2[[]byte, int64]

// Config says where learning starts and stops.
type Config struct {
	// Tokens is the vocabulary to start from, by id. It holds each single byte once.
	// A merge that spells one of them reuses its id. An empty token is never spelled.
	Tokens    []string
	VocabSize int
	// MinCount is the lowest count that is merged.
	MinCount int64
	// LengthLimit, unless 0, is the length in bytes that no token reaches.
	// Two single bytes may always merge.
	LengthLimit int
}

// Phase is the name under which Learn reports its progress.
const Phase = "merging"

const progressEvery = 64

// Learn returns the grown vocabulary and the merges in order. The parts are read in parallel.
func Learn(ctx context.Context, parts []Words, cfg Config) (tokens []string, merges []bpe.Merge, err error) {
	if cfg.VocabSize <= math.MaxUint16 {
		return learn[uint16](ctx, parts, cfg)
	}
	return learn[uint32](ctx, parts, cfg)
}

func learn[S symbol](ctx context.Context, parts []Words, cfg Config) (tokens []string, merges []bpe.Merge, err error) {
	t, err := newText[S](parts, cfg)
	if err != nil {
		return nil, nil, err
	}
	tokens = slices.Clone(cfg.Tokens)
	given := map[string]uint32{}
	for id, token := range tokens {
		given[token] = uint32(id)
	}
	for len(tokens) < cfg.VocabSize {
		if len(merges)%progressEvery == 0 {
			progress.Send(ctx, progress.Report{Phase: Phase, Done: int64(len(tokens)), Total: int64(cfg.VocabSize), Unit: "entries"})
			if ctx.Err() != nil {
				return nil, nil, context.Cause(ctx)
			}
		}
		best, places, ok := t.pairs.takeBest()
		if !ok {
			break
		}
		// Text is cut the same way wherever it lies between two token edges, so
		// no two merges spell the same token.
		token := tokens[best.left()] + tokens[best.right()]
		id, reused := given[token]
		if !reused {
			id = uint32(len(tokens))
			tokens = append(tokens, token)
		}
		merges = append(merges, bpe.Merge{Left: best.left(), Right: best.right(), Rank: uint32(len(merges)), Result: id})
		t.merge(S(best.left()), S(best.right()), S(id), places)
	}
	return tokens, merges, nil
}

// allows reports whether a merge may make a token of this many bytes.
func (c *Config) allows(length int) bool {
	return c.LengthLimit == 0 || length < c.LengthLimit || length == 2
}
