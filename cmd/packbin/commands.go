package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/jsonx"
	"tokpipe/internal/tool"
	"tokpipe/pkg/shard"
)

var verifyCommand = &cli.Command{
	Name:      "verify",
	Usage:     "check every file of a corpus, and name the bad ones",
	UsageText: "packbin verify data",
	Flags:     append([]cli.Flag{tool.JobsFlag()}, tool.ReportFlags()...),
	Action: onFolder(func(r *tool.Run, dir string) error {
		return r.Finish(shard.Verify(r.Ctx, dir, r.Jobs(), nil))
	}),
}

var infoCommand = &cli.Command{
	Name:      "info",
	Usage:     "show what a corpus or a token stream holds, and the lines that point a trainer at it",
	UsageText: "packbin info data --tokens-per-second 50k\ntokenize docs.jsonl | packbin info",
	Flags: []cli.Flag{
		tool.Switch("json", "write JSON"),
		tool.FloatFlag("tokens-per-second", "0", "show the hours of an epoch at `RATE`, such as 50k"),
		tool.OutputFlag(),
		tool.Switch("quiet", "print no progress", "q"),
	},
	Action: tool.Action(func(r *tool.Run) error {
		if r.NArg() > 1 {
			return tool.Usagef("info takes one corpus folder or token stream")
		}
		info, err := shard.Describe(r.Ctx, r.Files()[0], r.Float("tokens-per-second"), nil)
		if err != nil {
			return usage(err)
		}
		report := []byte(info.String())
		if r.Bool("json") {
			if report, err = jsonx.MarshalIndent(info); err != nil {
				return err
			}
		}
		out, err := r.Output()
		if err == nil {
			_, err = out.Write(report)
		}
		return err
	}),
}

var catCommand = &cli.Command{
	Name:      "cat",
	Usage:     "turn a corpus back into a token stream",
	UsageText: "packbin cat data --doc 0 | tokenize --decode",
	Flags: append([]cli.Flag{
		tool.ChoiceFlag("split", "", "only the documents of `SPLIT`", "train", "val"),
		&cli.StringFlag{Name: "source", Usage: "only the documents of the source `NAME`"},
		tool.CountFlag("doc", "", "only document `N`, from 0 within --split and --source"),
		tool.OutputFlag(),
	}, tool.ReportFlags()...),
	Action: onFolder(func(r *tool.Run, dir string) error {
		out, err := r.Output()
		if err != nil {
			return err
		}
		if err := tool.RefuseTerminal(out); err != nil {
			return err
		}
		opt := shard.CatOptions{Split: r.String("split"), Source: r.String("source")}
		if r.IsSet("source") && opt.Source == "" { // An unset shell variable must not choose everything.
			return tool.Usagef("--source needs a name")
		}
		if r.IsSet("doc") {
			opt.Doc = new(r.Number("doc"))
		}
		return r.Finish(shard.Cat(r.Ctx, out, dir, opt))
	}),
}

var mergeCommand = &cli.Command{
	Name:        "merge",
	Usage:       "join the parts of a job into one corpus",
	UsageText:   "packbin merge -o data parts/*",
	Description: "A flag that is left out keeps the value that the parts were packed with.",
	Flags:       slices.Concat(corpusFlags("write the corpus into `DIR`"), []cli.Flag{tool.JobsFlag()}, tool.ReportFlags()),
	Action: tool.Action(func(r *tool.Run) (err error) {
		opt := shard.MergeOptions{Override: func(s *shard.Settings) { applySettings(r, s) }}
		if opt.Destination, err = destination(r); err != nil {
			return err
		}
		stats, err := shard.Merge(r.Ctx, r.Args().Slice(), opt)
		return r.Finish(stats, usage(err))
	}),
}

func onFolder(work func(r *tool.Run, dir string) error) cli.ActionFunc {
	return tool.Action(func(r *tool.Run) error {
		if r.NArg() != 1 {
			return tool.Usagef("%s takes one corpus folder", r.Command.Name)
		}
		return work(r, r.Args().First())
	})
}
