package main

import (
	"io"
	"os"
	"path/filepath"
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

// newTokensPath is x.new_tokens.jsonl for x.json.
func newTokensPath(path string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + "." + train.NewTokensFile
}
