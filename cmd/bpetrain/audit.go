package main

import (
	"cmp"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/human"
	"tokpipe/internal/jsonx"
	"tokpipe/internal/store"
	"tokpipe/internal/tool"
	"tokpipe/internal/tool/encodeflags"
	"tokpipe/pkg/train"
)

// oneTokenizer is the -t of the other commands, which audit takes many times.
var oneTokenizer = tool.TokenizerFlag().(*cli.StringFlag)

var auditCommand = &cli.Command{
	Name: "audit", Usage: "check tokenizers, and compare what a text costs in each",
	UsageText: "bpetrain audit -t tokenizer.json -t gpt2 --target hindi=1.8 held-out.jsonl\n" +
		"bpetrain audit -t TOKENIZER [FILE...]",
	Flags: slices.Concat(
		tool.Group("Tokenizer", tool.ListFlag("tokenizer", oneTokenizer.Usage+"; repeat it to compare", "t")),
		slices.DeleteFunc(encodeflags.TokenizerFlags(), func(f cli.Flag) bool { return f.Names()[0] == oneTokenizer.Name }),
		tool.Group("Checks",
			tool.ListFlag("target", "warn if a source takes more tokens per word than `NAME=X` says"),
			tool.FloatFlag("tolerance", "0", "let a source be `X` over its target without a warning"),
			specials.flag("special", false, "check that there is the special `TOKEN`"),
			specials.flag("specials-file", true, "check for the special tokens in `FILE`, one a line"),
			words.flag("token", false, "check that `WORD` is one id"),
			words.flag("tokens-file", true, "check the words in `FILE`, one a line"),
		),
		tool.Group(tool.InputGroup, fieldFlag()), tool.ReadFlags(),
		tool.Group(tool.OutputGroup, tool.OutputFlag(), tool.Switch("json", "write the report as JSON")),
		[]cli.Flag{tool.JobsFlag()}, tool.ReportFlags()),
	Action: tool.Action(audit),
}

func audit(r *tool.Run) error {
	opt, err := auditOptions(r)
	if err != nil {
		return err
	}
	if err := store.MakeParents(r.String("output")); err != nil {
		return err
	}
	// Not the Run's output: a failed audit keeps its report, and its status under | head.
	out, err := store.Create(r.String("output"))
	if err != nil {
		return err
	}
	defer out.Abort()
	names := r.StringSlice("tokenizer")
	if len(names) == 0 {
		names = []string{cmp.Or(os.Getenv(oneTokenizer.EnvVars[0]), oneTokenizer.Value)}
	}
	subjects := make([]train.Subject, len(names))
	for i, name := range names {
		subjects[i].Name = name
		if subjects[i].Tokenizer, err = encodeflags.Load(r, name); err != nil {
			return err
		}
	}
	report, err := train.Audit(r.Ctx, subjects, r.Args().Slice(), opt)
	if err = r.Finish(report, err); err != nil {
		return err
	}
	text := []byte(report.Table())
	if r.Bool("json") {
		if text, err = jsonx.MarshalIndent(report); err != nil {
			return err
		}
	}
	if _, err = out.Write(text); err == nil {
		err = out.Commit()
	}
	return cmp.Or(report.Err(), err)
}

func auditOptions(r *tool.Run) (opt train.AuditOptions, err error) {
	opt = train.AuditOptions{Targets: map[string]float64{}, Tolerance: r.Float("tolerance"),
		Field: r.String("field"), Read: r.ReadOptions(), Jobs: r.Jobs(), Warn: r.Warn}
	if opt.Tolerance < 0 || math.IsNaN(opt.Tolerance) {
		return opt, tool.Usagef("--tolerance cannot be below 0")
	}
	for _, target := range r.StringSlice("target") {
		i := strings.LastIndex(target, "=")
		value, err := human.ParseNumber(target[i+1:])
		if i < 1 || err != nil || value <= 0 || math.IsNaN(value) || math.IsInf(value, 0) {
			return opt, tool.Usagef("--target takes a source and its tokens per word, like hindi=1.8, not %q", target)
		}
		opt.Targets[target[:i]] = value
	}
	opt.Specials, opt.Words, err = readReserved(r.Ctx)
	return opt, err
}
