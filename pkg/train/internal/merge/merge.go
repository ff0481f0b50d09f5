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

	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/progress"
)

// Words is a sequence of distinct words with their counts. It is read twice.
type Words = iter.Seq2[[]byte, int64]

// Config says where learning starts and stops.
type Config struct {
	// Tokens is the vocabulary to start from, by id. For Learn it holds each single byte once.
	// A merge that spells one of them reuses its id. An empty token is never spelled.
	Tokens    []string
	VocabSize int
	// MinCount is the lowest count that is merged.
	MinCount int64
	// LengthLimit, unless 0, is the length in bytes that no token reaches.
	// Two single bytes may always merge.
	LengthLimit int
	// Permits, if not nil, says whether two tokens may merge. Continue needs it.
	Permits func(left, right string) bool
}

// Result is what was learned.
type Result struct {
	// Tokens is the grown vocabulary.
	Tokens []string
	// Merges are in order, and Counts says how often the pair of each occurred at its turn.
	Merges []bpe.Merge
	Counts []int64
}

// Phase is the name under which Learn reports its progress.
const Phase = "merging"

const progressEvery = 64

// Learn starts from the bytes of the words. The parts are read in parallel.
func Learn(ctx context.Context, parts []Words, cfg Config) (Result, error) {
	if cfg.VocabSize <= math.MaxUint16 {
		return learn[uint16](ctx, parts, cfg)
	}
	return learn[uint32](ctx, parts, cfg)
}

func learn[S symbol](ctx context.Context, parts []Words, cfg Config) (Result, error) {
	t := newText[S](cfg)
	if err := t.layOutBytes(parts); err != nil {
		return Result{}, err
	}
	return t.mergeAll(ctx)
}

// Continue starts from words that earlier merges have made into ids of cfg.Tokens.
// cfg.Permits must refuse a pair that spells one of those tokens.
func Continue(ctx context.Context, parts []EncodedWords, cfg Config) (Result, error) {
	t := newText[uint32](cfg)
	if err := t.layOutIDs(parts); err != nil {
		return Result{}, err
	}
	return t.mergeAll(ctx)
}

func (t *text[S]) mergeAll(ctx context.Context) (result Result, err error) {
	given := map[string]uint32{}
	for id, token := range t.tokens {
		given[token] = uint32(id)
	}
	for len(t.tokens) < t.cfg.VocabSize {
		rank := uint32(len(result.Merges))
		if rank%progressEvery == 0 {
			progress.Send(ctx, progress.Report{Phase: Phase, Done: int64(len(t.tokens)), Total: int64(t.cfg.VocabSize), Unit: "entries"})
			if ctx.Err() != nil {
				return Result{}, context.Cause(ctx)
			}
		}
		best, ok := t.pairs.takeBest()
		if !ok {
			break
		}
		// Text is cut the same way wherever it lies between two token edges, so
		// no two merges spell the same token.
		left, right := best.pair.left(), best.pair.right()
		token := t.tokens[left] + t.tokens[right]
		id, reused := given[token]
		if !reused {
			id = uint32(len(t.tokens))
			t.tokens = append(t.tokens, token)
		}
		result.Merges = append(result.Merges, bpe.Merge{Left: left, Right: right, Rank: rank, Result: id})
		result.Counts = append(result.Counts, best.count)
		t.merge(S(left), S(right), S(id), best.places)
	}
	result.Tokens = t.tokens
	return result, nil
}

// allows reports whether a merge may make a token of this many bytes.
func (c *Config) allows(length int) bool {
	return c.LengthLimit == 0 || length < c.LengthLimit || length == 2
}
