package shard

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"tokpipe/pkg/internal/corpus"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/part"
	"tokpipe/pkg/tokstream"
)

// Info describes a corpus. Its String is for people.
type Info struct {
	Format    string           `json:"format"`
	Dtype     string           `json:"dtype"`
	Tokenizer tokstream.Header `json:"tokenizer"`
	Part      *part.Part       `json:"part,omitempty"`
	SeqLen    int64            `json:"seq_len,omitempty"`
	Shards    int              `json:"shards"`
	Bytes     int64            `json:"bytes"`
	// Tokens includes Padding.
	Tokens  int64             `json:"total_tokens"`
	Padding int64             `json:"padding_tokens"`
	Dropped int64             `json:"dropped_tokens"`
	Docs    int64             `json:"total_docs"`
	Splits  map[string]Count  `json:"splits"`
	Sources map[string]Source `json:"sources"`
	// Groups sums the sources whose names start with the same GROUP/.
	Groups     map[string]Source `json:"groups,omitempty"`
	Lengths    Lengths           `json:"lengths"`
	Vocabulary Vocabulary        `json:"vocabulary"`
	// HoursPerEpoch is one pass over the training shards at TokensPerSecond.
	TokensPerSecond float64                    `json:"tokens_per_second,omitempty"`
	HoursPerEpoch   float64                    `json:"hours_per_epoch,omitempty"`
	Meta            map[string]json.RawMessage `json:"meta"`
}

// Source is one source's documents, and their share of all documents' tokens.
type Source struct {
	Count
	Share float64 `json:"share"`
}

// Lengths describes the documents' lengths in tokens.
type Lengths struct {
	Min       int64    `json:"min"`
	Median    int64    `json:"median"`
	Mean      float64  `json:"mean"`
	Max       int64    `json:"max"`
	Histogram []Bucket `json:"histogram"`
}

// Bucket counts the documents of Min to Max tokens.
type Bucket struct {
	Min  int64 `json:"min"`
	Max  int64 `json:"max"`
	Docs int64 `json:"docs"`
}

// Vocabulary says how many of the tokenizer's ids occur in documents.
type Vocabulary struct {
	Size     int     `json:"size"`
	Used     int     `json:"used"`
	Coverage float64 `json:"coverage"`
}

// Describe reads the documents of the corpus in dir. tokensPerSecond may be 0.
func Describe(ctx context.Context, dir string, tokensPerSecond float64, progress Progress) (*Info, error) {
	if !(tokensPerSecond == 0 || tokensPerSecond >= 1e-9 && tokensPerSecond <= 1e18) {
		return nil, optionErrorf("--tokens-per-second takes a number above 0")
	}
	c, err := corpus.Open(dir)
	if err != nil {
		return nil, err
	}
	info := &Info{Format: c.Format, Dtype: string(c.Dtype), Tokenizer: c.Tokenizer, Part: c.Part, SeqLen: c.Layout().SeqLen,
		Shards: len(c.Shards), Bytes: c.Size(), Tokens: c.TotalTokens, Padding: c.Padding, Dropped: c.Dropped, Docs: c.TotalDocs,
		Splits: c.Splits, Sources: map[string]Source{}, Groups: map[string]Source{}, TokensPerSecond: tokensPerSecond, Meta: c.Meta}
	withShare := func(count Count) Source {
		return Source{count, float64(count.Tokens) / float64(max(c.TotalTokens-c.Padding, 1))}
	}
	for name, count := range c.Sources {
		info.Sources[name] = withShare(count)
		if group, _, ok := strings.Cut(name, "/"); ok {
			sum := info.Groups[group]
			info.Groups[group] = withShare(Count{Docs: sum.Docs + count.Docs, Tokens: sum.Tokens + count.Tokens})
		}
	}
	for _, shard := range c.Shards {
		if shard.Split == formats.Train && tokensPerSecond > 0 {
			info.HoursPerEpoch += float64(shard.Tokens) / tokensPerSecond / 3600
		}
	}

	seen, lengths := make([]uint64, c.Tokenizer.MaxID/64+1), map[int64]int64{}
	count := progress.counter(ctx, c.TotalTokens-c.Padding)
	var ids []uint32
	err = c.Docs(ctx, nil, func(d *docs.Doc, _ int) error {
		ids = tokstream.ParseIDs(ids[:0], d.IDs, c.Tokenizer.Width)
		for _, id := range ids {
			if word, bit := &seen[id/64], uint64(1)<<(id%64); *word&bit == 0 {
				*word |= bit
				info.Vocabulary.Used++
			}
		}
		lengths[int64(len(ids))]++
		count(len(ids))
		return nil
	})
	info.Lengths, info.Vocabulary.Size = summarize(lengths), c.Tokenizer.VocabSize
	info.Vocabulary.Coverage = float64(info.Vocabulary.Used) / float64(cmp.Or(c.Tokenizer.VocabSize, 1))
	return info, err
}

// summarize takes the number of documents of each length. Buckets double.
func summarize(counts map[int64]int64) Lengths {
	l := Lengths{Histogram: []Bucket{}}
	lengths := slices.Sorted(maps.Keys(counts))
	if len(lengths) == 0 {
		return l
	}
	l.Min, l.Max = lengths[0], lengths[len(lengths)-1]
	first := bits.Len64(uint64(l.Min))
	for low := int64(1) << (first - 1); low <= l.Max; low *= 2 {
		l.Histogram = append(l.Histogram, Bucket{Min: low, Max: 2*low - 1})
	}
	var docs, tokens, shorter int64
	for length, n := range counts {
		docs, tokens = docs+n, tokens+n*length
		l.Histogram[bits.Len64(uint64(length))-first].Docs += n
	}
	for _, length := range lengths {
		shorter += counts[length]
		if 2*shorter >= docs {
			l.Median = length
			break
		}
	}
	l.Mean = float64(tokens) / float64(docs)
	return l
}
