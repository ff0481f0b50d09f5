// Package shard packs tokenized documents into the files that a trainer loads,
// and verifies, describes, joins and reads back such corpora.
package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/corpus"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/corpus/trainers"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/progress"
	"tokpipe/pkg/shard/internal/build"
	"tokpipe/pkg/tokstream"
)

// Settings shape a corpus: Format, Name, Dtype, ShardTokens, SeqLen, Pack, Pad,
// ValFraction, Seed, TokenizerName, Overlong and Delimiters, as the flags of those names do.
type Settings = manifest.Settings

// Count is some documents and their tokens.
type Count = manifest.Count

// Removed counts what was left out for its length, or for want of loss.
type Removed = manifest.Removed

// Formats lists the kinds of file that Settings.Format takes, the default first.
func Formats() []string { return slices.Clone(formats.Names) }

// Trainers lists the other values of Settings.Format. Each gives files that are right for that trainer, or an error or a warning.
func Trainers() []string { return trainers.Names() }

// OptionError means that the options are wrong, whatever the input.
type OptionError struct{ error }

func optionErrorf(format string, args ...any) error { return OptionError{fmt.Errorf(format, args...)} }

// Destination says where a new corpus goes, for Pack and Merge.
type Destination struct {
	Dir string
	// Force replaces a corpus that is already in Dir.
	Force bool
	// MaxTokens cuts the input; 0 is no limit.
	MaxTokens int64
	// Meta is KEY=VALUE and KEY=@FILE. Files are read after the input.
	Meta []string
	// Jobs above 1 works out checksums, and compresses Parquet, beside the writing.
	Jobs     int
	Progress Progress
	Warn     func(string)
	// DropMask takes documents as if they had no loss masks. Without it, a format that would lose one is an error.
	DropMask bool
}

// Progress is told how much is done, of a total that is 0 if unknown. It may be nil.
// Package progress is the general way.
type Progress func(done, total int64)

// send reports to p, and to the listeners of ctx.
func (p Progress) send(ctx context.Context, r progress.Report) {
	progress.Send(ctx, r)
	if p != nil {
		p(r.Done, r.Total)
	}
}

// counter returns a function that adds to the tokens that are done, and reports now and then.
func (p Progress) counter(ctx context.Context, total int64) func(tokens int) {
	var done, reported int64
	return func(tokens int) {
		done += int64(tokens)
		if done-reported >= 1<<16 || reported == 0 {
			reported = done
			p.send(ctx, progress.Report{Done: done, Total: total, Unit: "tokens"})
		}
	}
}

func (d Destination) config(ctx context.Context, s Settings) build.Config {
	cfg := build.Config{Settings: s, Dir: d.Dir, Force: d.Force, MaxTokens: d.MaxTokens, DropMask: d.DropMask, Jobs: d.Jobs, Warn: d.Warn}
	if cfg.Warn == nil {
		cfg.Warn = func(string) {}
	}
	cfg.FindEOS = func(h tokstream.Header, warn func(string)) (int64, error) {
		return findEOS(ctx, s.WithDefaults(), h, warn)
	}
	return cfg
}

// write builds a corpus of the documents that fill adds. The files of meta are read after them.
func write(ctx context.Context, cfg build.Config, meta metaArgs, fill func(*build.Builder) error) (Stats, error) {
	b, err := build.New(cfg)
	if err != nil {
		return Stats{}, err
	}
	defer b.Close()
	err = fill(b)
	if err == nil {
		err = meta.load(ctx, b.Manifest.Meta)
	}
	if err = cmp.Or(err, context.Cause(ctx)); err == nil {
		err = b.Finish()
	}
	b.UpdateCounts()
	s := statsOf("wrote", &b.Manifest)
	s.Divided, s.Empty, s.RepeatedVal = b.Divided, b.Empty, b.Repeated
	s.DroppedMasks = b.Unmasked
	s.Redelimited = b.Redelimited
	return s, err
}

func unlessFull(err error) error {
	if errors.Is(err, build.ErrFull) {
		return nil
	}
	return err
}

// Stats is what was written, verified or read.
type Stats struct {
	Format string `json:"format"`
	Dtype  string `json:"dtype"`
	Docs   int64  `json:"docs"`
	// Tokens includes Padding.
	Tokens  int64 `json:"tokens"`
	Padding int64 `json:"padding_tokens"`
	// Dropped is the tokens of a last row that was not full.
	Dropped int64            `json:"dropped_tokens"`
	Shards  int64            `json:"shards"`
	Sources map[string]Count `json:"sources"`
	Splits  map[string]Count `json:"splits"`
	// Divided is the documents that best-fit cut for being longer than a row.
	Divided int64 `json:"divided_docs"`
	// Empty is the documents that had no ids.
	Empty int64 `json:"empty_docs"`
	// RepeatedVal is the documents that were dropped because validation had their ids already.
	RepeatedVal int64 `json:"repeated_val_docs"`
	// EmptyFiles held no bytes, and were passed over.
	EmptyFiles int64 `json:"empty_files,omitempty"`
	jsonl.Counts
	// Trained is the tokens that carry loss.
	Trained int64 `json:"trained_tokens"`
	// Rows is those of a Parquet corpus.
	Rows int64 `json:"rows,omitempty"`
	// DroppedMasks is the documents that DropMask took a mask from.
	DroppedMasks int64 `json:"dropped_masks,omitempty"`
	// Redelimited is the documents that got the trainer's delimiters in place of their own.
	Redelimited int64 `json:"redelimited_docs,omitempty"`
	Removed

	verb string
}

func statsOf(verb string, m *manifest.Manifest) Stats {
	return Stats{verb: verb, Format: m.Format, Dtype: string(m.Dtype), Docs: m.TotalDocs, Tokens: m.TotalTokens,
		Padding: m.Padding, Dropped: m.Dropped, Shards: int64(len(m.Shards)), Sources: m.Sources, Splits: m.Splits,
		Trained: m.TrainedTokens(), Rows: m.Rows(), Removed: m.Removed}
}

// String is the summary line.
func (s Stats) String() string {
	var line strings.Builder
	fmt.Fprintf(&line, "%s %s, %s", s.verb, human.Plural(s.Docs, "document"), human.Plural(s.Tokens, s.Dtype+" token"))
	if s.Shards > 0 {
		fmt.Fprintf(&line, " in %s", human.Plural(s.Shards, s.Format+" shard"))
	}
	if s.Rows > 0 {
		fmt.Fprintf(&line, " with %s", human.Plural(s.Rows, "row"))
	}
	if all := s.Tokens - s.Padding; s.Trained < all {
		fmt.Fprintf(&line, ", %s trained (%.1f%%)", human.Plural(s.Trained, "token"), percent(s.Trained, all))
	}
	mention := func(n int64, noun, rest string) {
		if n > 0 {
			fmt.Fprintf(&line, ", %s %s", human.Plural(n, noun), rest)
		}
	}
	mention(s.Splits[formats.Val].Tokens, "token", "for validation")
	mention(s.RepeatedVal, "repeated document", "dropped from validation")
	mention(s.Padding, "token", fmt.Sprintf("of padding (%.2f%%)", percent(s.Padding, s.Tokens)))
	mention(s.Dropped, "token", "dropped after the last whole row")
	mention(s.Divided, "document", "longer than a row")
	for _, note := range removalNotes(s.Removed) {
		line.WriteString(", " + note)
	}
	mention(s.DroppedMasks, "mask", "dropped")
	mention(s.Redelimited, "document", "given the trainer's delimiters")
	mention(s.Empty, "empty document", "dropped")
	return line.String() + store.EmptyNote(s.EmptyFiles) + s.Counts.String()
}

// removalNotes says what r counts, a phrase for each kind.
func removalNotes(r Removed) (notes []string) {
	var overlong []string
	if r.OverlongDocs > 0 {
		overlong = append(overlong, human.Plural(r.OverlongDocs, "overlong document")+" dropped")
	}
	if r.TruncatedDocs > 0 {
		overlong = append(overlong, human.Plural(r.TruncatedDocs, "overlong document")+" truncated")
	}
	if overlong != nil {
		notes = append(notes, fmt.Sprintf("%s (%s lost)", strings.Join(overlong, " and "), human.Plural(r.OverlongTokens, "token")))
	}
	if r.NoLossRows > 0 {
		notes = append(notes, fmt.Sprintf("%s with no loss dropped (%s)", human.Plural(r.NoLossRows, "row"), human.Plural(r.NoLossTokens, "token")))
	}
	return notes
}

func percent(n, of int64) float64 { return 100 * float64(n) / float64(max(of, 1)) }

// Verify checks the corpus in dir: sizes, checksums, headers, indexes, the
// range of the ids and the totals. Its error names each bad file. Progress is in bytes.
func Verify(ctx context.Context, dir string, jobs int, p Progress) (Stats, error) {
	c, err := corpus.Open(dir)
	if err != nil {
		return Stats{}, err
	}
	size := c.Size()
	return statsOf("verified", c.Manifest), c.Verify(ctx, jobs, func(done int64) {
		p.send(ctx, progress.Report{Done: done, Total: size, Unit: "bytes"})
	})
}
