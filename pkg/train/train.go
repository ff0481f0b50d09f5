// Package train learns a byte-level BPE vocabulary from records, adds to an
// existing BPE vocabulary, and audits any tokenizer.
//
// A new vocabulary and its merges are those of the BpeTrainer of Hugging Face
// tokenizers with all 256 bytes as its initial alphabet, but counts have 64 bits.
package train

import (
	"context"
	"fmt"
	"io"
	"runtime"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/progress"
	"tokpipe/pkg/train/internal/merge"
)

// Stats is what Train read and made.
type Stats struct {
	Docs int64 `json:"docs"`
	// Bytes is the length of the documents' text.
	Bytes int64 `json:"bytes"`
	// BudgetMet says that MaxDocs or MaxBytes ended the input.
	BudgetMet      bool  `json:"budget_met"`
	Pieces         int64 `json:"pieces"`
	DistinctPieces int64 `json:"distinct_pieces"`
	// DroppedPieces and DroppedBytes were over MaxPieceLength.
	DroppedPieces int64 `json:"dropped_pieces"`
	DroppedBytes  int64 `json:"dropped_bytes"`
	VocabSize     int   `json:"vocab_size"`
	Merges        int   `json:"merges"`
	// NewTokens were added to a base, and Merges then counts only the new ones.
	// NewASCII of them were learned from ASCII, and so change the ids of English.
	NewTokens int `json:"new_tokens,omitempty"`
	NewASCII  int `json:"new_ascii_tokens,omitempty"`
	// EmptyFiles held no bytes, and were passed over.
	EmptyFiles int64 `json:"empty_files,omitempty"`
	jsonl.Counts
}

func (s Stats) String() string {
	learned := human.Plural(int64(s.Merges), "merge")
	if s.NewTokens > 0 {
		learned = fmt.Sprintf("%s new, of which %s change ASCII text", human.Exact(int64(s.NewTokens)), human.Exact(int64(s.NewASCII)))
	}
	line := fmt.Sprintf("%s entries (%s) from %s, %s of text, %s", human.Exact(int64(s.VocabSize)), learned,
		human.Plural(s.Docs, "document"), human.Size(s.Bytes), human.Plural(s.DistinctPieces, "distinct piece"))
	if s.DroppedPieces > 0 {
		line += fmt.Sprintf(", %s dropped (%s)", human.Plural(s.DroppedPieces, "long piece"), human.Size(s.DroppedBytes))
	}
	line += store.EmptyNote(s.EmptyFiles) + s.Counts.String()
	if s.BudgetMet {
		line += "; stopped at the budget, and left any further input unread"
	}
	return line
}

// Train learns from the records at paths, of which "-" is stdin, and writes a
// tokenizer.json to w. Its bytes do not depend on Options.Jobs.
func Train(ctx context.Context, w io.Writer, paths []string, opt Options) (stats Stats, err error) {
	p, err := prepare(opt)
	if err != nil {
		return stats, err
	}
	made, err := p.run(ctx, paths, &stats)
	if err != nil {
		return stats, err
	}
	if opt.NewTokens != nil {
		if _, err := opt.NewTokens.Write(made.newTokens); err != nil {
			return stats, err
		}
	}
	_, err = w.Write(made.tokenizer)
	return stats, err
}

// trained is the content of a tokenizer.json, and with a base that of the list of new tokens.
type trained struct{ tokenizer, newTokens []byte }

// prepare finds all that can be wrong before the input is read.
func prepare(opt Options) (*training, error) {
	p, err := newTraining(opt)
	if err != nil {
		return nil, err
	}
	p.lastSplitter = wholeText{}
	if p.Base == nil {
		p.pieces, err = engine.NewPieces(p.scratchSpec(), new(engine.Vocab))
		return p, err
	}
	if err := p.openBase(); err != nil {
		return nil, fmt.Errorf("%s cannot be extended: %w", p.Base.Name(), err)
	}
	return p, nil
}

func (p *training) run(ctx context.Context, paths []string, stats *Stats) (made trained, err error) {
	if p.Progress != nil {
		ctx = progress.With(ctx, func(r progress.Report) { p.Progress(Progress{r.Phase == merge.Phase, r.Done, r.Total}) })
	}
	table, err := p.count(ctx, paths, stats)
	if err != nil {
		return made, err
	}
	if stats.Bytes == 0 {
		return made, fmt.Errorf("the input has no text to learn from (%s%v)", human.Plural(stats.Docs, "document"), stats.Counts)
	}
	parts := table.Parts(min(p.Jobs, runtime.GOMAXPROCS(0)))
	if p.base == nil {
		made.tokenizer, err = p.learnFromScratch(ctx, parts, stats)
	} else {
		made, err = p.extend(ctx, parts, stats)
	}
	if err == nil && stats.VocabSize < p.VocabSize {
		cure := "give it more text"
		if p.MinFrequency > 1 {
			cure += ", or lower --min-frequency"
		}
		if p.base != nil && p.base.model.Bytes && p.SplitRegex == "" {
			cure += "; if the base's split cuts this language's words apart, try --split"
		}
		p.Warn(fmt.Sprintf("the text fills only %s of the %s entries; %s", human.Exact(int64(stats.VocabSize)), human.Exact(int64(p.VocabSize)), cure))
	}
	return made, err
}
