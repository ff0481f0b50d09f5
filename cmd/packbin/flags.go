package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/filter"
	"tokpipe/internal/filter/encodeflags"
	"tokpipe/pkg/shard"
)

// corpusFlags are those of packbin itself and of merge.
func corpusFlags(outputUsage string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, Usage: outputUsage},
		filter.ChoiceFlag("format", shard.Formats()[0], "the trainer's `FORMAT`", shard.Formats()...),
		&cli.StringFlag{Name: "name", Usage: "start the files' names with `PREFIX`"},
		filter.CountFlag("shard-tokens", "", "put `N` tokens in a file (default: the format's)"),
		filter.ChoiceFlag("dtype", "", "the `TYPE` of an id, by default the narrowest that holds the tokenizer's largest", "uint16", "uint32", "int32"),
		filter.CountFlag("seq-len", "", "write whole rows for sequences of `N` tokens, and drop the tail"),
		filter.ChoiceFlag("pack", "concat", "`HOW` to fill rows; best-fit keeps documents whole, and pads", "concat", "best-fit"),
		filter.Switch("pad", "pad the tail instead of dropping it"),
		filter.CountFlag("max-tokens", "", "stop after exactly `N` tokens of input"),
		&cli.Float64Flag{Name: "val-fraction", Usage: "hold out the share `F` of the documents, chosen by their hash"},
		filter.SeedFlag(),
		&cli.StringFlag{Name: "tokenizer-name", Usage: "tell nanotron to load its tokenizer from the Hub id or folder `NAME`"},
		filter.ListFlag("meta", "record `KEY=VALUE`, or KEY=@file.json, in the manifest and meta.json"),
		filter.Switch("force", "replace the corpus that is in the folder"),
		filter.JobsFlag(),
	}
}

// applySettings changes only what the command line names, so that merge keeps the rest.
func applySettings(r *filter.Run, s *shard.Settings) {
	for flag, field := range map[string]*string{
		"format": &s.Format, "name": &s.Name, "dtype": &s.Dtype, "pack": &s.Pack, "tokenizer-name": &s.TokenizerName,
	} {
		if r.IsSet(flag) {
			*field = r.String(flag)
		}
	}
	for flag, field := range map[string]*int64{"shard-tokens": &s.ShardTokens, "seq-len": &s.SeqLen, "seed": &s.Seed} {
		if r.IsSet(flag) {
			*field = r.Number(flag)
		}
	}
	if r.IsSet("pad") {
		s.Pad = r.Bool("pad")
	}
	if r.IsSet("val-fraction") {
		s.ValFraction = r.Float64("val-fraction")
	}
}

func destination(r *filter.Run) (shard.Destination, error) {
	d := shard.Destination{Dir: r.String("output"), Force: r.Bool("force"), MaxTokens: r.Number("max-tokens"),
		Meta: r.StringSlice("meta"), Jobs: r.Jobs(), Progress: progress(r, "tokens"), Warn: r.Warn}
	switch {
	case r.IsSet("max-tokens") && d.MaxTokens == 0:
		return d, filter.Usagef("--max-tokens must be above 0")
	case r.IsSet("output") && d.Dir == "": // an unset shell variable, most likely
		return d, filter.Usagef("-o needs a folder")
	case d.Dir == "-":
		d.Dir = ""
	}
	return d, nil
}

// originNames are the flags of tokenize that say what made raw ids or JSONL.
var originNames = []string{"tokenizer", "pattern", "engine", "eos", "no-eos", "bos"}

func originFlags() []cli.Flag {
	flags := slices.DeleteFunc(encodeflags.Flags(), func(f cli.Flag) bool { return !slices.Contains(originNames, f.Names()[0]) })
	for _, flag := range flags {
		switch f, _ := flag.(*cli.StringFlag); flag.Names()[0] {
		case "tokenizer":
			f.Usage, f.DefaultText = "raw ids or JSONL came from the tokenizer `NAME`", "none"
		case "eos":
			f.Usage = "their documents end with `TOKEN`"
		case "bos":
			f.Usage = "their documents start with `TOKEN`"
		case "no-eos":
			flag.(*cli.BoolFlag).Usage = "their documents end with no delimiter"
		}
	}
	return flags
}

func progress(r *filter.Run, unit string) shard.Progress {
	return func(done, total int64) { r.Progress(filter.Meter{Done: done, Total: total, Unit: unit}) }
}

func usage(err error) error {
	if _, ok := errors.AsType[shard.OptionError](err); ok {
		return filter.Usagef("%w", err)
	}
	return err
}
