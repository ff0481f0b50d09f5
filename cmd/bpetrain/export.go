package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
	"tokpipe/internal/tool"
	"tokpipe/internal/tool/encodeflags"
)

var exportCommand = &cli.Command{
	Name: "export", Usage: "write a tokenizer as a tokenizer.json or a tiktoken rank file",
	UsageText: "bpetrain export -t tokenizer.json --to tiktoken -o mine.tiktoken\n" +
		"bpetrain export -t tokenizer.model -o tokenizer.json\n" +
		"bpetrain export -t cl100k_base -o tokenizer.json",
	Flags:  slices.Concat(encodeflags.TokenizerFlags(), []cli.Flag{formatFlag(), tool.OutputFlag()}, tool.ReportFlags()),
	Action: tool.Action(export),
}

func formatFlag() cli.Flag {
	flag := tool.ChoiceFlag("to", "", "the `FORMAT` to write", "json", "tiktoken")
	flag.DefaultText = "tiktoken for -o X.tiktoken, else json"
	return flag
}

type exported struct {
	Tokenizer string `json:"tokenizer"`
	Format    string `json:"format"`
	VocabSize int    `json:"vocab_size"`
}

func (e exported) String() string {
	form := "a tokenizer.json"
	if e.Format == "tiktoken" {
		form = "a rank file, with its pattern and specials beside it"
	}
	return fmt.Sprintf("wrote the %s entries of %s as %s", human.Exact(int64(e.VocabSize)), e.Tokenizer, form)
}

func export(r *tool.Run) error {
	if r.NArg() > 0 {
		return tool.Usagef("export takes no arguments; name the tokenizer with -t, and the file with -o")
	}
	path, format := r.String("output"), "json"
	if to := r.String("to"); to == "tiktoken" || to == "" && strings.HasSuffix(path, ".tiktoken") {
		format = "tiktoken"
		if !store.IsReplaced(path) {
			return tool.Usagef("--to tiktoken needs -o X.tiktoken, since the pattern and specials go into X.tiktoken.json")
		}
	}
	out, err := output(r)
	if err != nil {
		return err
	}
	t, err := encodeflags.Load(r, r.Tokenizer())
	if err != nil {
		return err
	}
	var data, settings []byte
	if format == "json" {
		data, err = t.JSON()
	} else {
		data, settings, err = t.Ranks()
	}
	if err == nil {
		_, err = out.Write(data)
	}
	if err == nil && settings != nil {
		err = store.WriteFile(path+".json", settings)
	}
	return r.Finish(exported{t.Name(), format, t.VocabSize()}, err)
}
