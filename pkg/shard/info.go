package shard

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/corpus"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/corpus/trainers"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/part"
	"tokpipe/pkg/tokstream"
)

// Info describes a corpus, or a token stream, whose Format is "stream". Its String is for people.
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
	// Warnings say how a part, or a corpus of parts, may differ from what one run would have made.
	Warnings []string `json:"warnings,omitempty"`
	// Masked says that some document has a loss mask. Trained is the tokens that carry loss.
	Masked  bool  `json:"masked"`
	Trained int64 `json:"trained_tokens"`
	// Rows is those of a Parquet corpus.
	Rows int64 `json:"rows,omitempty"`
	Removed
	// Trainer is the one that the corpus was packed for, if one was named.
	Trainer string `json:"trainer,omitempty"`
	// Paste has the lines that point each trainer at the corpus. A part and a stream have none.
	Paste []Paste `json:"paste,omitempty"`
}

// Paste is the Text that points a Trainer at a corpus, and a sentence that says Where it goes.
type Paste = trainers.Paste

// Source is one source's documents, and their share of all documents' tokens.
type Source struct {
	Count
	Share float64 `json:"share"`
	// Val is how much of Count is in validation.
	Val Count `json:"val"`
	// Trained is its tokens that carry loss. They are TrainedFraction of its own tokens, and TrainedShare of all that carry loss.
	Trained         int64   `json:"trained_tokens"`
	TrainedFraction float64 `json:"trained_fraction"`
	TrainedShare    float64 `json:"trained_share"`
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

// streamFormat is the Format of an Info of a token stream.
const streamFormat = "stream"

// Describe reads the documents of the corpus in dir, or of the token stream at
// that path; "-" is stdin. tokensPerSecond may be 0.
func Describe(ctx context.Context, dir string, tokensPerSecond float64, progress Progress) (*Info, error) {
	if !(tokensPerSecond == 0 || tokensPerSecond >= 1e-9 && tokensPerSecond <= 1e18) {
		return nil, optionErrorf("--tokens-per-second takes a number above 0")
	}
	stat, err := os.Stat(dir)
	if dir == "-" || err == nil && !stat.IsDir() && filepath.Base(dir) != manifest.Name {
		return describeStream(ctx, dir, tokensPerSecond, progress)
	}
	return describeCorpus(ctx, dir, tokensPerSecond, progress)
}

func describeCorpus(ctx context.Context, dir string, tokensPerSecond float64, progress Progress) (*Info, error) {
	c, err := corpus.Open(dir)
	if err != nil {
		return nil, err
	}
	info := &Info{Format: c.Format, Dtype: string(c.Dtype), Tokenizer: c.Tokenizer, Part: c.Part, SeqLen: c.Layout().SeqLen,
		Shards: len(c.Shards), Bytes: c.Size(), Tokens: c.TotalTokens, Padding: c.Padding, Dropped: c.Dropped, Docs: c.TotalDocs,
		Splits: c.Splits, TokensPerSecond: tokensPerSecond, Meta: c.Meta, Warnings: c.Warnings, Rows: c.Rows(), Removed: c.Removed,
		Trainer: c.Settings.Trainer}
	for _, shard := range c.Shards {
		if shard.Split == formats.Train && tokensPerSecond > 0 {
			info.HoursPerEpoch += float64(shard.Tokens) / tokensPerSecond / 3600
		}
	}
	found := newCensus(c.Tokenizer, progress.counter(ctx, c.TotalTokens-c.Padding))
	loaded := c.AsLoaded()
	loaded.Crowding = trainers.NewCrowding(loaded.Trainers)
	err = c.Docs(ctx, nil, func(d *docs.Doc, split int) error {
		found.add(d, split)
		loaded.Crowding.Add(int64(len(d.IDs)/c.Tokenizer.Width), split == manifest.ValSplit)
		return nil
	})
	found.fill(info, c.Sources)
	if err != nil || c.Part != nil {
		return info, err
	}
	loaded.Longest = info.Lengths.Max
	loaded.Dir, err = filepath.Abs(c.Dir)
	info.Paste = loaded.Pastes()
	return info, err
}

func describeStream(ctx context.Context, path string, tokensPerSecond float64, progress Progress) (*Info, error) {
	file, err := store.Open(ctx, path, nil)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	form, err := docs.Sniff(file)
	if err != nil {
		return nil, err
	}
	if form != docs.Stream {
		return nil, fmt.Errorf("%s is not a token stream: name the folder that packbin -o wrote, or put tokenize in front", file.Name)
	}
	reader, err := docs.NewReader(file, form, docs.Options{})
	if err != nil {
		return nil, err
	}
	found := newCensus(reader.Header, progress.counter(ctx, 0))
	all, err := found.addStream(reader)
	if err != nil {
		return nil, err
	}
	info := &Info{Format: streamFormat, Dtype: fmt.Sprint("uint", 8*reader.Header.Width), Tokenizer: reader.Header, Bytes: file.Stored(),
		Tokens: all.TotalTokens, Docs: all.TotalDocs, Splits: all.Splits, TokensPerSecond: tokensPerSecond, Meta: map[string]json.RawMessage{}}
	if tokensPerSecond > 0 {
		info.HoursPerEpoch = float64(info.Tokens) / tokensPerSecond / 3600
	}
	found.fill(info, all.Sources)
	return info, nil
}
