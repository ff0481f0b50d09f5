// Command tokenize turns records into token ids, and back.
package main

import (
	"io"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/store"
	"tokpipe/internal/tool"
	"tokpipe/internal/tool/encodeflags"
	"tokpipe/pkg/tokenize"
	"tokpipe/pkg/tokenizer"
)

func main() {
	// Loading a tokenizer would set off the garbage collector several times, which is a good part of a short run.
	time.AfterFunc(100*time.Millisecond, tool.TuneCollector(400))
	tool.Main(app)
}

var app = &cli.App{
	Name:  "tokenize",
	Usage: "turn JSONL records into token ids, and back",
	UsageText: `hfstream data.jsonl | tokenize -t gpt2 | packbin -o corpus
hfstream HuggingFaceTB/smoltalk -c all | tokenize -t Qwen/Qwen3-0.6B --chat | packbin -o sft --format parquet
tokenize --text 'Hello, world' --pieces
packbin cat corpus | tokenize --decode | head -1

tokenize [flags] [FILE...]
A FILE is JSONL, or a token stream of the same tokenizer and delimiters, which passes through.`,
	Flags: slices.Concat(encodeflags.Flags(), encodeflags.MaskFlags(), tool.Group(tool.InputGroup,
		&cli.StringFlag{Name: "text", Usage: "encode `STRING` instead of reading records"},
	), tool.ReadFlags(), tool.Group(tool.OutputGroup,
		tool.OutputFlag(),
		tool.ChoiceFlag("to", "", "write this `FORMAT` (default: stream, or jsonl on a terminal)", "stream", "jsonl", "raw"),
		tool.ChoiceFlag("dtype", "", "the `TYPE` of binary ids (default: the narrowest that fits)", "uint16", "uint32", "int32"),
		tool.Switch("count", "write only the documents, bytes and tokens of each source, as JSON"),
		tool.Switch("pieces", "write JSONL that has each token's text as well"),
		tool.Switch("decode", "turn a token stream, JSONL with ids, or raw ids back into records"),
	), []cli.Flag{tool.JobsFlag(), tool.PartFlag()}, tool.ReportFlags()),
	Action: tool.Action(run),
}

func run(r *tool.Run) error {
	opt, err := options(r)
	if err != nil {
		return err
	}
	out, err := r.Output()
	if err != nil {
		return err
	}
	if opt.Text == nil && opt.To != "count" {
		r.Follows()
	}
	if opt.Text != nil {
		r.ReadToEnd()
	}
	if r.Bool("decode") {
		return decode(r, out, opt)
	}
	if opt.To == "" && store.IsTerminal(out) {
		opt.To = "jsonl"
	}
	if opt.To == "stream" || opt.To == "raw" {
		if err := tool.RefuseTerminal(out); err != nil {
			return err
		}
	}
	scheme, err := encodeflags.Scheme(r)
	if err != nil {
		return err
	}
	return r.Finish(tokenize.Run(r.Ctx, out, scheme, opt))
}

func options(r *tool.Run) (tokenize.Options, error) {
	opt := tokenize.Options{Files: r.Files(), Read: r.ReadOptions(), Field: r.String("field"), To: r.String("to"), DType: r.String("dtype"), Jobs: r.Jobs()}
	modes := slices.DeleteFunc([]string{"count", "pieces", "decode"}, func(mode string) bool { return !r.Bool(mode) })
	switch {
	case len(modes) > 1:
		return opt, tool.Usagef("--%s and --%s exclude each other", modes[0], modes[1])
	case len(modes) == 1 && opt.To != "" && opt.To != "jsonl":
		return opt, tool.Usagef("--%s writes JSON, not --to %s", modes[0], opt.To)
	case r.IsSet("text") && (r.NArg() > 0 || r.Bool("decode")):
		return opt, tool.Usagef("--text goes with neither files nor --decode")
	case r.IsSet("text") && encodeflags.Composes(r):
		return opt, tool.Usagef("--text is one plain text; give --chat and --prompt their records on stdin")
	case len(modes) == 1:
		opt.To = modes[0]
	}
	if r.IsSet("text") {
		opt.Text = new(r.String("text"))
		return opt, nil
	}
	return opt, store.Check(opt.Files...) // before a tokenizer is downloaded
}

func decode(r *tool.Run, out io.Writer, opt tokenize.Options) error {
	rules, err := encodeflags.Rules(r)
	if err != nil {
		return err
	}
	load := func(inHeader string) (*tokenizer.Tokenizer, error) { return encodeflags.LoadForStream(r, inHeader) }
	return r.Finish(tokenize.Decode(r.Ctx, out, tokenize.Decoding{Load: load, Rules: rules}, opt))
}
