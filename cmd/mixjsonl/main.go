// Command mixjsonl interleaves sources of documents, with shares that are exact in tokens.
package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/tool"
	"tokpipe/internal/tool/encodeflags"
	"tokpipe/pkg/mix"
	"tokpipe/pkg/tokenize"
)

func main() { tool.Main(app) }

var app = &cli.App{
	Name:  "mixjsonl",
	Usage: "mix sources of documents, with shares that are exact in tokens",
	UsageText: `mixjsonl --total 1B web:90=web.jsonl 'tools:10=cmd:synthgen tools' | tokenize | packbin -o data

mixjsonl [options] [NAME[:WEIGHT]=]SOURCE...`,
	Description: `A SOURCE is a file, a glob in quotes, a named pipe, - for stdin, or cmd:COMMAND.
All are JSONL, or all are token streams, and the output is of the same kind.
To count the tokens of JSONL, give the same tokenizer flags as to tokenize.`,
	Flags: slices.Concat([]cli.Flag{
		tool.ChoiceFlag("by", "tokens", "the `UNIT` of shares, totals and budgets", "tokens", "bytes", "docs"),
		tool.CountFlag("total", "", "stop with the document that reaches `N`, and fail if the sources fall short"),
		tool.ListFlag("budget", "end a source with the document that reaches its budget, given as `NAME=N`"),
		&cli.StringFlag{Name: "scale", Usage: "multiply --total and the budgets by `X`"},
		tool.Switch("sequential", "take the sources one after another"),
		tool.ListFlag("optional", "go on with a warning if the source `NAME` fails"),
		tool.ChoiceFlag("on-dry", "", "the `POLICY` when a source ends, by default stop with weights and drain without", "stop", "drain", "repeat"),
		tool.CountFlag("max-epochs", "4", "under --on-dry repeat, read a source at most `N` times; 0 for no cap"),
		tool.Switch("shuffle", "shuffle all of the output"),
		tool.CountFlag("shuffle-buffer", "", "shuffle while streaming, through a buffer of `N` documents"),
		tool.SizeFlag("memory", "1GiB", "let --shuffle hold `SIZE` before it spills to $TMPDIR"),
		tool.SeedFlag(),
		tool.Switch("dedup", "drop exact repeats of a document, within and across sources"),
		tool.PartFlag(),
	}, encodeflags.Flags(), tool.ReadFlags(), []cli.Flag{tool.OutputFlag(), tool.JobsFlag()}, tool.ReportFlags()),
	Action: tool.Action(run),
}

func run(r *tool.Run) error {
	opt, err := options(r)
	if err != nil {
		return tool.Usagef("%w", err)
	}
	out, err := r.Output()
	if err != nil {
		return err
	}
	stats, err := mix.Run(r.Ctx, out, opt)
	if errors.Is(err, mix.ErrTerminal) {
		return tool.Usagef("%w", err)
	}
	return r.Finish(stats, err)
}

func options(r *tool.Run) (opt mix.Options, err error) {
	opt = mix.Options{
		By:            mix.Unit(r.String("by")),
		Total:         r.Number("total"),
		Optional:      r.StringSlice("optional"),
		Sequential:    r.Bool("sequential"),
		OnDry:         mix.Policy(r.String("on-dry")),
		MaxEpochs:     r.Number("max-epochs"),
		Shuffle:       r.Bool("shuffle"),
		ShuffleBuffer: r.Number("shuffle-buffer"),
		Seed:          uint64(r.Number("seed")),
		Memory:        r.Number("memory"),
		Dedup:         r.Bool("dedup"),
		IgnoreSpecial: r.String("special") == "never" || r.String("special") == "always",
		Read:          r.ReadOptions(),
		Field:         r.String("field"),
		Scheme:        func() (*tokenize.Scheme, error) { return encodeflags.Scheme(r) },
		Jobs:          r.Jobs(),
		Warn:          r.Warn,
	}
	for _, name := range []string{"total", "memory"} {
		if r.IsSet(name) && r.Number(name) == 0 {
			return opt, errors.New("--" + name + " must be above zero")
		}
	}
	for _, arg := range r.Files() {
		source, err := mix.ParseSource(arg)
		if err != nil {
			return opt, err
		}
		opt.Sources = append(opt.Sources, source)
	}
	if opt.Budgets, err = mix.ParseBudgets(r.StringSlice("budget")); err != nil {
		return opt, err
	}
	if r.IsSet("scale") {
		if opt.Scale, err = mix.ParseRatio(r.String("scale")); err != nil {
			return opt, tool.Usagef("--scale: %w", err)
		}
	}
	return opt, opt.Validate()
}
