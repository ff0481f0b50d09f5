// Command packbin writes token files that a trainer loads as they are.
package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/tool"
	"tokpipe/internal/tool/encodeflags"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/shard"
	"tokpipe/pkg/tokenize"
	"tokpipe/pkg/tokstream"
)

func main() {
	// The heap is a few large buffers and little garbage, so collecting early is cheap, and keeps it from doubling.
	tool.TuneCollector(25)
	tool.Main(app)
}

var app = &cli.App{
	Name:  "packbin",
	Usage: "write the token files that a trainer loads, and prove them whole",
	UsageText: `tokenize docs.jsonl | packbin -o data --format nanogpt --val-fraction 0.2%
tokenize --chat chats.jsonl | packbin -o sft --format trl --seq-len 4096 --pack best-fit

packbin [FILE...] [-o DIR]
packbin verify DIR | info [DIR|FILE] | cat DIR | merge -o DIR PART... | push DIR URL`,
	Description: "Reads token streams, JSONL with \"ids\", or raw ids. A stream names its own tokenizer;\n" +
		"for the other two, repeat the flags of tokenize that made the ids.",
	Flags: slices.Concat(corpusFlags("write a corpus into `DIR`; without it, bare ids go to stdout"), tool.Group(tool.InputGroup,
		tool.ChoiceFlag("from", "auto", "the `KIND` of input; auto is a token stream or JSONL, and raw needs --dtype", "auto", "raw"),
	), tool.ReadFlags(), originFlags(), []cli.Flag{tool.PartFlag(), tool.JobsFlag()}, tool.ReportFlags()),
	Commands: []*cli.Command{verifyCommand, infoCommand, catCommand, mergeCommand, pushCommand},
	Action:   tool.Action(pack),
}

func pack(r *tool.Run) (err error) {
	opt := shard.PackOptions{Raw: r.String("from") == "raw", Field: r.String("field"), Read: r.ReadOptions()}
	if opt.Destination, err = destination(r); err != nil {
		return err
	}
	applySettings(r, &opt.Settings)
	if slices.ContainsFunc(originNames, r.IsSet) {
		var scheme *tokenize.Scheme
		opt.OwnEOS = func(record *jsonl.Record, text []byte) bool { return scheme.OwnEOS(record, text) }
		opt.Describe = func() (h tokstream.Header, err error) {
			if scheme, err = encodeflags.Scheme(r); err != nil {
				return h, err
			}
			return scheme.Header(), nil
		}
	}
	if opt.Dir == "" {
		if opt.Out, err = r.OutputTo(""); err != nil {
			return err
		}
		if err := tool.RefuseTerminal(opt.Out); err != nil {
			return err
		}
	}
	r.ReadToEnd() // Pack knows which inputs --max-tokens left unfinished, and collects from the others.
	stats, err := shard.Pack(r.Ctx, r.Files(), opt)
	return r.Finish(stats, usage(err))
}
