package main

import (
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/store"
	"tokpipe/internal/tool"
	"tokpipe/pkg/train"
)

// outputFlag is -o for training, where it may name a folder.
func outputFlag() cli.Flag {
	flag := tool.OutputFlag().(*cli.StringFlag)
	flag.Usage = "write the tokenizer.json to `PATH` instead of stdout; DIR/ gets a folder that transformers loads"
	return flag
}

// output opens -o, and makes the folders above it.
func output(r *tool.Run) (io.Writer, error) {
	if err := store.MakeParents(r.String("output")); err != nil {
		return nil, err
	}
	return r.Output()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return strings.HasSuffix(path, "/") || path != "-" && err == nil && info.IsDir()
}

// trainFile writes only the tokenizer.json, and with a base x.new_tokens.jsonl beside x.json.
func trainFile(r *tool.Run, opt train.Options) (stats train.Stats, err error) {
	out, err := output(r)
	if err != nil {
		return stats, err
	}
	if opt.Base == nil {
		return train.Train(r.Ctx, out, r.Files(), opt)
	}
	path := r.String("output")
	if !store.IsReplaced(path) {
		r.Warn("the old ids of the new tokens are listed only beside a file or in a folder; name one with -o")
		return train.Train(r.Ctx, out, r.Files(), opt)
	}
	// Any other ending stays, or llama3.1 and llama3.2 would share a list.
	list, err := store.Stage(strings.TrimSuffix(path, ".json") + "." + train.NewTokensFile)
	if err != nil {
		return stats, err
	}
	defer list.Abort()
	opt.NewTokens = list
	if stats, err = train.Train(r.Ctx, out, r.Files(), opt); err != nil {
		return stats, err
	}
	return stats, list.Commit()
}
