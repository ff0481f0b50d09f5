// Command siftjsonl drops the records that are not worth training on, and says why.
package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/tool"
	"tokpipe/pkg/sift"
)

func main() { tool.Main(app) }

var app = &cli.App{
	Name:  "siftjsonl",
	Usage: "drop the JSONL records that are not worth training on, and say why",
	UsageText: `hfstream pages/ | siftjsonl --rules fineweb --rejects dropped.jsonl | tokenize | packbin -o corpus
siftjsonl pages.jsonl --model lang=lid.176.bin --lang en,hi --where 'url!~/tag/' --mask-pii
siftjsonl pages.jsonl --rules gopher --annotate | jq ._measures

siftjsonl [flags] [FILE...]
The named rules are for English prose: they drop most code and most text in other languages.`,
	Flags: slices.Concat(tool.Group("What to drop or change",
		&cli.GenericFlag{Name: "rules", Value: new(once), TakesFile: true, Usage: "apply the quality `RULES` gopher, c4 or fineweb, or those of a YAML file"},
		tool.ListFlag("where", "keep the records that pass `TEST`, such as 'int_score>=3', or with a regular expression 'url~[.]edu/' or 'url!~/tag/'"),
		tool.ListFlag("model", "score each record with a fastText model, given as `NAME=MODEL`, into the fields NAME and NAME_score"),
		tool.ListFlag("lang", "keep the records to which the model called lang gives one of the `CODES`, such as en,hi, above 0.65"),
		tool.ListFlag("decontaminate", "drop the documents that hold an item of the benchmark in the JSONL `FILE`"),
		tool.Switch("mask-pii", "replace e-mail addresses and public IP addresses with reserved ones"),
	), tool.Group(tool.InputGroup,
		&cli.StringFlag{Name: "field", Value: "text", Usage: "the document is at `PATH`, such as meta.body"},
	), tool.Group(tool.OutputGroup,
		tool.OutputFlag(),
		tool.RejectsFlag("write the dropped records to `FILE`, each with its _reason"),
		tool.Switch("annotate", "drop nothing, and add to each record its _reason and its _measures"),
	), tool.ReadFlags(), []cli.Flag{tool.JobsFlag(), tool.PartFlag()}, tool.ReportFlags()),
	Action: tool.Action(run),
}

func run(r *tool.Run) error {
	opt := sift.Options{
		Files: r.Files(), Read: r.ReadOptions(), Field: r.String("field"), Jobs: r.Jobs(), Warn: r.Warn,
		Rules: r.String("rules"), Where: r.StringSlice("where"), Annotate: r.Bool("annotate"),
		Models: r.StringSlice("model"), Lang: r.StringSlice("lang"),
		Decontaminate: r.StringSlice("decontaminate"), MaskPII: r.Bool("mask-pii"),
	}
	if err := checkFlags(r); err != nil {
		return err
	}
	if err := opt.Check(); err != nil {
		return tool.Usagef("%w", err)
	}
	out, err := r.Output()
	if err != nil {
		return err
	}
	if opt.Rejects, err = r.Rejects(); err != nil {
		return err
	}
	r.Follows()
	return r.Finish(sift.Run(r.Ctx, out, opt))
}

func checkFlags(r *tool.Run) error {
	steps := []string{"rules", "where", "model", "lang", "decontaminate", "mask-pii"}
	switch {
	case !slices.ContainsFunc(steps, r.IsSet):
		return tool.Usagef("say what to sift by: --rules, --where, --model, --decontaminate or --mask-pii")
	case r.IsSet("rules") && r.String("rules") == "": // This is most likely an unset shell variable.
		return tool.Usagef("--rules needs gopher, c4, fineweb or a YAML file")
	case r.Bool("annotate") && r.IsSet("rejects"):
		return tool.Usagef("--annotate drops nothing, so --rejects would be empty")
	}
	return nil
}

// once is the value of --rules. If the last of several won, as with other flags, rules would be lost without a word.
type once string

func (o *once) String() string { return string(*o) }

func (o *once) Set(value string) error {
	if *o != "" {
		return errors.New("give --rules once; a YAML file can combine tables")
	}
	*o = once(value)
	return nil
}
