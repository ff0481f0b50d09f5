package shard

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"tokpipe/internal/human"
	"tokpipe/internal/partnote"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/part"
	"tokpipe/pkg/shard/internal/build"
	"tokpipe/pkg/tokstream"
)

// PackOptions are Pack's.
type PackOptions struct {
	Destination
	Settings Settings
	// Out takes bare ids if Dir is empty.
	Out io.Writer
	// Raw says that the input is bare ids of Settings.Dtype.
	Raw bool
	// Describe says what made raw ids or JSONL, and is called only for such input. If it is nil, no tokenizer is recorded.
	Describe func() (tokstream.Header, error)
	// Field is where JSONL has the text, whose length is recorded. Empty means "text".
	Field string
	// OwnEOS, if not nil, reports whether the text of a record ends in the EOS itself, as tokenize.Scheme's does.
	// It is called only after Describe.
	OwnEOS func(r *jsonl.Record, text []byte) bool
	// Read is for JSONL. Its Part is recorded, takes a share of MaxTokens, and slices nothing.
	Read jsonl.ReadOptions
}

// Pack packs the documents in the files at paths; "-" is stdin.
func Pack(ctx context.Context, paths []string, opt PackOptions) (Stats, error) {
	read, err := opt.readOptions()
	if err != nil {
		return Stats{}, err
	}
	meta, err := parseMeta(opt.Meta)
	if err := cmp.Or(opt.check(), err, refuseCorpora(paths), store.Check(paths...)); err != nil {
		return Stats{}, err
	}
	paths, emptyFiles := store.WithoutEmpty(ctx, paths)
	cfg := opt.config(ctx, opt.Settings)
	cfg.Out, cfg.Part = opt.Out, opt.Read.Part
	in := intake{opt: read, count: opt.Progress.counter(ctx, cfg.Part.Share(opt.MaxTokens))}
	stats, err := write(ctx, cfg, meta, func(b *build.Builder) (err error) {
		in.builder = b
		for i := 0; i < len(paths) && err == nil; i++ {
			err = in.addFile(ctx, paths[i])
			if err == nil {
				partnote.From(ctx).Collect(paths[i])
			}
		}
		err = unlessFull(err)
		if err == nil && !cfg.Part.Whole() {
			b.Manifest.Warnings = partWarnings(ctx, cfg, b.Short())
		}
		if err == nil && in.undelimited > 0 {
			cfg.Warn(fmt.Sprintf("the EOS or BOS that the manifest names is missing from %s, first in %s; "+
				"give the --eos, --no-eos and --bos that made these ids", human.Plural(in.undelimited, "document"), in.firstUndelimited))
		}
		return err
	})
	stats.Counts, stats.EmptyFiles = in.counts, emptyFiles
	return stats, err
}

// refuseCorpora is for a command line that lacks its subcommand.
func refuseCorpora(paths []string) error {
	for _, path := range paths {
		if _, err := os.Stat(filepath.Join(path, manifest.Name)); err == nil && path != "" && path != "-" {
			return fmt.Errorf("%s is a corpus: look at it with packbin info, or convert it with packbin merge -o DIR", path)
		}
	}
	return nil
}

// partWarnings returns the notes that reached this part. It adds one if the part is short of its share of MaxTokens.
func partWarnings(ctx context.Context, cfg build.Config, short int64) []string {
	notes := partnote.From(ctx).Notes()
	if short == 0 {
		return notes
	}
	share := cfg.Part.Share(cfg.MaxTokens)
	note := fmt.Sprintf("part %v: packbin got %s for its share of --max-tokens, which is %s; %s",
		cfg.Part, human.Plural(share-short, "token"), human.Exact(share), partnote.Cure)
	cfg.Warn(note)
	return append(notes, note)
}

func (opt *PackOptions) check() error {
	s := opt.Settings.WithDefaults()
	if err := s.Check(); err != nil {
		return OptionError{err}
	}
	needsFolder := s.Format != formats.Names[0] || s.Trainer != "" || s.Delimiters != "" ||
		s.Name != "" || s.ShardTokens > 0 || s.ValFraction > 0 || len(opt.Meta) > 0
	if needsFolder && opt.Dir == "" {
		return optionErrorf("--format, --delimiters, --name, --shard-tokens, --val-fraction and --meta need a folder: name one with -o")
	}
	return nil
}

// readOptions also takes Dtype out of the settings if it is only the raw input's.
func (opt *PackOptions) readOptions() (r docs.Options, err error) {
	s := opt.Settings.WithDefaults()
	format, dtype := formats.ByName[s.Format], formats.Dtype(s.Dtype)
	if format == nil {
		return r, opt.check()
	}
	stored := format.Rules().Dtypes
	largest := cmp.Or(dtype, stored[0]).Max()
	r = docs.Options{Read: opt.Read, Field: opt.Field, OwnEOS: opt.OwnEOS, CutLongRuns: true}
	r.Read.Part = part.Part{}
	if opt.Raw {
		if !slices.Contains(formats.Dtypes, dtype) {
			return r, optionErrorf("--from raw needs the type of the ids: give it with --dtype")
		}
		r.RawWidth = dtype.Width()
		if !slices.Contains(stored, dtype) {
			opt.Settings.Dtype, largest = "", min(largest, formats.Int32.Max())
		}
	}
	r.Describe = func() (tokstream.Header, error) {
		const none = tokstream.None
		return tokstream.Header{MaxID: largest, Width: tokstream.WidthFor(largest), BOS: none, EOS: none, Pad: none}, nil
	}
	if opt.Describe != nil {
		r.Describe = sync.OnceValues(opt.Describe)
	}
	return r, nil
}
