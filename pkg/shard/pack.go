package shard

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/part"
	"tokpipe/pkg/shard/internal/build"
	"tokpipe/pkg/shard/internal/source"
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
	// Read is for JSONL. Its Part is recorded, takes a share of MaxTokens, and slices nothing.
	Read jsonl.ReadOptions
}

// Pack packs the documents in the files at paths; "-" is stdin.
func Pack(ctx context.Context, paths []string, opt PackOptions) (Stats, error) {
	reader, err := opt.reader()
	if err != nil {
		return Stats{}, err
	}
	meta, err := parseMeta(opt.Meta)
	if err := cmp.Or(opt.check(), err, store.Check(paths...)); err != nil {
		return Stats{}, err
	}
	cfg := opt.config(opt.Settings)
	cfg.Out, cfg.Part = opt.Out, opt.Read.Part
	b, err := build.New(cfg)
	if err != nil {
		return Stats{}, err
	}
	defer b.Close()

	count := opt.Progress.counter(cfg.Part.Share(opt.MaxTokens))
	reader.Begin = b.Begin
	reader.Visit = func(d tokstream.Doc) error {
		count(len(d.IDs) / b.Manifest.Tokenizer.Width)
		return b.Add(d, build.ByHash)
	}
	err = unlessFull(reader.Read(ctx, paths))
	if err == nil {
		b.Manifest.Meta, err = meta.load(ctx)
	}
	if err = cmp.Or(err, context.Cause(ctx)); err == nil {
		err = b.Finish()
	}
	stats := builtStats(b)
	stats.Counts = reader.Counts
	return stats, err
}

func (opt *PackOptions) check() error {
	s := opt.Settings.WithDefaults()
	if err := s.Check(); err != nil {
		return OptionError{err}
	}
	if opt.Dir == "" && (s.Format != formats.Names[0] || s.Name != "" || s.ShardTokens > 0 || s.ValFraction > 0 || len(opt.Meta) > 0) {
		return optionErrorf("--format, --name, --shard-tokens, --val-fraction and --meta need a folder: name one with -o")
	}
	return nil
}

// reader also takes Dtype out of the settings if it is only the raw input's.
func (opt *PackOptions) reader() (*source.Reader, error) {
	s := opt.Settings.WithDefaults()
	format, dtype := formats.ByName[s.Format], formats.Dtype(s.Dtype)
	if format == nil {
		return nil, opt.check()
	}
	stored := format.Rules().Dtypes
	largest := cmp.Or(dtype, stored[0]).Max()
	r := &source.Reader{Options: opt.Read}
	r.Options.Part = part.Part{}
	if opt.Raw {
		if !slices.Contains(formats.Dtypes, dtype) {
			return nil, optionErrorf("--from raw needs the type of the ids: give it with --dtype")
		}
		if r.RawWidth = dtype.Width(); !slices.Contains(stored, dtype) {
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
