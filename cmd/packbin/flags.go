package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/tool"
	"tokpipe/internal/tool/encodeflags"
	"tokpipe/pkg/shard"
)

// corpusFlags are those of packbin itself and of merge.
func corpusFlags(outputUsage string) []cli.Flag {
	return slices.Concat(
		tool.Group(tool.OutputGroup,
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, Usage: outputUsage},
			tool.Switch("force", "replace the corpus that is in the folder"),
			tool.ListFlag("meta", "record `KEY=VALUE`, or KEY=@file.json, in the manifest and meta.json"),
		),
		tool.Group("Trainer and files",
			tool.ChoiceFlag("format", shard.Formats()[0], "the `FORMAT` of the files, or the trainer that they are for",
				slices.Concat(shard.Formats(), shard.Trainers())...),
			tool.ChoiceFlag("delimiters", "", "`WHOSE` BOS and EOS the documents get, by default the trainer's if --format names one other than nanotron",
				"input", "trainer"),
			&cli.StringFlag{Name: "tokenizer-name", Usage: "nanotron or Megatron-LM will load its tokenizer from the Hub id or folder `NAME`"},
			&cli.StringFlag{Name: "name", Usage: "start the files' names with `PREFIX`"},
			tool.CountFlag("shard-tokens", "", "put `N` tokens in a file (default: the format's)"),
			tool.ChoiceFlag("dtype", "", "the `TYPE` of an id, by default the narrowest that holds the tokenizer's largest", "uint16", "uint32", "int32"),
			tool.Switch("drop-mask", "leave out the loss masks, so that every token is trained"),
		),
		tool.Group("Rows",
			tool.CountFlag("seq-len", "", "write whole rows for sequences of `N` tokens, and drop the tail"),
			tool.ChoiceFlag("pack", "concat", "`HOW` to fill rows; best-fit keeps documents whole, and pads", "concat", "best-fit"),
			tool.Switch("pad", "pad the tail instead of dropping it"),
			tool.ChoiceFlag("overlong", "", "`WHAT` to do with a document longer than a row; by default one with a loss mask is dropped, and any other split",
				"split", "drop", "truncate"),
		),
		tool.Group("Size and validation",
			tool.CountFlag("max-tokens", "", "stop after exactly `N` tokens of input"),
			tool.ShareFlag("val-fraction", "0", "hold out the share `F` of the documents, such as 1%, chosen by their hash"),
			tool.SeedFlag(),
		),
	)
}

// applySettings changes only what the command line names, so that merge keeps the rest.
func applySettings(r *tool.Run, s *shard.Settings) {
	if r.IsSet("format") {
		// A --delimiters input that was meant for one trainer would silently leave another without its documents.
		if r.String("format") != cmp.Or(s.Trainer, s.Format) {
			s.Delimiters = ""
		}
		s.Trainer = ""
	}
	for flag, field := range map[string]*string{
		"format": &s.Format, "name": &s.Name, "dtype": &s.Dtype, "pack": &s.Pack, "tokenizer-name": &s.TokenizerName, "overlong": &s.Overlong,
		"delimiters": &s.Delimiters,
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
		s.ValFraction = r.Float("val-fraction")
	}
}

func destination(r *tool.Run) (shard.Destination, error) {
	d := shard.Destination{Dir: r.String("output"), Force: r.Bool("force"), MaxTokens: r.Number("max-tokens"),
		Meta: r.StringSlice("meta"), Jobs: r.Jobs(), Warn: r.Warn, DropMask: r.Bool("drop-mask")}
	isStats := func(name string) bool {
		return d.Dir != "" && filepath.Join(d.Dir, name) == filepath.Clean(r.String("stats"))
	}
	switch {
	case r.IsSet("max-tokens") && d.MaxTokens == 0:
		return d, tool.Usagef("--max-tokens must be above 0")
	case r.IsSet("output") && d.Dir == "": // an unset shell variable, most likely
		return d, tool.Usagef("-o needs a folder")
	case slices.ContainsFunc([]string{"manifest.json", "meta.json", "docs.index"}, isStats):
		return d, tool.Usagef("--stats names a file of the corpus; choose another")
	case d.Dir == "-":
		d.Dir = ""
	}
	return d, nil
}

// originNames are the flags that name the tokenizer of raw ids or JSONL.
var originNames = []string{"tokenizer", "pattern", "engine", "eos", "no-eos", "bos"}

// originFlags are those of tokenize, which here say what made the ids.
func originFlags() []cli.Flag {
	flags := encodeflags.Flags()
	for _, flag := range flags {
		f, _ := flag.(*cli.StringFlag)
		switch flag.Names()[0] {
		case "tokenizer":
			f.Usage, f.DefaultText = "raw ids or JSONL came from the tokenizer `NAME`", "none"
		case "eos":
			f.Usage = "their documents end with `TOKEN`"
		case "bos":
			f.Usage = "their documents start with `TOKEN`"
		case "field":
			f.Usage = "JSONL has its text at `PATH`"
		case "no-eos":
			flag.(*cli.BoolFlag).Usage = "their documents end with no delimiter"
		}
	}
	return tool.Group("What made raw ids or JSONL", flags...)
}

func usage(err error) error {
	if _, ok := errors.AsType[shard.OptionError](err); ok {
		return tool.Usagef("%w", err)
	}
	return err
}
