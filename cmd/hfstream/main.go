// Command hfstream streams Hub datasets and local files as JSONL.
package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/human"
	"tokpipe/internal/partnote"
	"tokpipe/internal/tool"
	"tokpipe/pkg/dataset"
)

func main() { tool.Main(app) }

var app = &cli.App{
	Name:  "hfstream",
	Usage: "stream a Hub dataset, or local Parquet, Arrow, JSON, CSV, text, zip or tar, as JSONL",
	UsageText: `hfstream HuggingFaceFW/fineweb-edu -c sample-10BT --field text -n 1000 | tokenize | packbin -o corpus
hfstream tatsu-lab/alpaca --template '{instruction}\n{output}' | head -1
hfstream 'notes/**/*.txt' --sample-by document

hfstream [flags] SOURCE...
A SOURCE is owner/name on the Hub, an hf://, s3:// or https:// URL, a file, a folder, a glob, or - for stdin.`,
	Flags: slices.Concat(tool.Group("Which files",
		&cli.StringFlag{Name: "config", Aliases: []string{"c"}, Usage: "read the config `NAME` (default: the card's default)"},
		&cli.StringFlag{Name: "split", Aliases: []string{"s"}, Usage: "read the split `NAME`, several joined by +, or all (default: train)"},
		&cli.StringFlag{Name: "revision", Usage: "read the branch, tag or commit `REV` (default: main)"},
		tool.ListFlag("data-files", "read the dataset's files that match `GLOB`, whatever its card says"),
		&cli.StringFlag{Name: "data-dir", Usage: "look for the dataset's files in its folder `DIR`"},
		&cli.StringFlag{Name: "lock", TakesFile: true, EnvVars: []string{"TOKPIPE_LOCK"}, Usage: "record the commit of each dataset and the ETag of each object in `FILE`, and read those ever after"},
		&cli.BoolFlag{Name: "lock-only", EnvVars: []string{"TOKPIPE_LOCK_ONLY"}, DisableDefaultText: true, Usage: "fill the lock file, and write no records"},
	), tool.Group("Which rows",
		tool.ListFlag("where", "keep the rows that pass `TEST`, such as 'int_score>=3', or with a regular expression 'url~[.]edu/' or 'url!~/tag/'"),
		tool.CountFlag("min-chars", "", "drop texts of under `N` characters"),
		tool.CountFlag("skip", "", "pass over the first `N` rows"),
		tool.CountFlag("limit", "", "stop after `N` records", "n"),
		tool.Switch("shuffle-files", "read the files in an order drawn from --seed"),
		tool.SeedFlag(),
	), tool.Group("What a record holds",
		tool.ListFlag("field", "write the column or nested `PATH` as \"text\"; each use makes a record"),
		&cli.StringFlag{Name: "template", Usage: "write `TEXT`, with each {column} filled in, as \"text\""},
		tool.ListFlag("keep", "write `COLUMN` too; _file is the path of the row's file"),
		tool.Switch("strip", "trim white space from both ends of the text"),
		tool.ChoiceFlag("json-style", "compact", "the `STYLE` of a list or object in a text", "compact", "python"),
	), tool.Group(tool.InputGroup,
		tool.ChoiceFlag("format", "", "read the files, or an archive's members, as `FORMAT`, whatever their names", "jsonl", "json", "parquet", "arrow", "csv", "tsv", "text", "tar"),
		tool.ChoiceFlag("sample-by", "", "make a row of each `UNIT` of a text file (default: line)", "line", "paragraph", "document"),
		&cli.StringFlag{Name: "separator", Usage: "the character `C`, or tab, separates a table's cells, or none does; ', ' drops the spaces after it (default: found from the file)"},
		&cli.StringFlag{Name: "quote", Usage: "the character `C` quotes a table's cells, or none does; '\\\"' if a backslash escapes it (default: \")"},
		&cli.StringFlag{Name: "header-row", Usage: "line `N` of a table, from 1, names its columns, or none does (default: found from the file)"},
		&cli.StringFlag{Name: "rows", Usage: "a JSON file's rows are under the key or nested `PATH`, where * is every key; none reads each value at the top as a row"},
		&cli.StringFlag{Name: "encoding", Usage: "the files are in the encoding `NAME`, such as windows-1252 (default: UTF-8, or UTF-16 if they show it)"},
	), tool.ReadFlags(), tool.Group(tool.OutputGroup,
		tool.OutputFlag(),
		tool.Switch("info", "write the configs, splits, files, sizes and columns as JSON"),
	), []cli.Flag{tool.JobsFlag(), tool.PartFlag()}, tool.ReportFlags()),
	Action: tool.Action(run),
}

func run(r *tool.Run) error {
	opt := dataset.Options{
		Sources: r.Files(), Config: r.String("config"), Split: r.String("split"), Revision: r.String("revision"),
		DataFiles: r.StringSlice("data-files"), DataDir: r.String("data-dir"), Lock: r.String("lock"), LockOnly: r.Bool("lock-only"),
		Format: r.String("format"), SampleBy: r.String("sample-by"), Encoding: r.String("encoding"), Read: r.ReadOptions(),
		Separator: r.String("separator"), Quote: r.String("quote"), HeaderRow: r.String("header-row"), Rows: r.String("rows"),
		Fields: r.StringSlice("field"), Keep: r.StringSlice("keep"), Where: r.StringSlice("where"), Template: r.String("template"),
		Strip: r.Bool("strip"), MinChars: int(r.Number("min-chars")), PythonJSON: r.String("json-style") == "python",
		Skip: r.Number("skip"), ShuffleFiles: r.Bool("shuffle-files"), Seed: r.Number("seed"), Jobs: r.Jobs(), Warn: r.Warn,
	}
	if r.IsSet("limit") {
		opt.Limit = new(r.Number("limit"))
	}
	if err := opt.Check(); err != nil {
		return tool.Usagef("%w", err)
	} else if opt.LockOnly && opt.Lock == "" {
		return tool.Usagef("--lock-only needs --lock FILE")
	}
	out, err := r.Output()
	if err != nil {
		return err
	}
	if r.Bool("info") {
		return dataset.Info(r.Ctx, out, opt)
	}
	stats, err := dataset.Run(r.Ctx, out, opt)
	if opt.LockOnly {
		return err
	}
	if err == nil && opt.Limit != nil {
		checkShare(r, stats.Records, *opt.Limit)
	}
	return r.Finish(stats, err)
}

// checkShare says so if a part has fewer records than its share of -n.
func checkShare(r *tool.Run, records, limit int64) {
	share := r.Part.Share(limit)
	switch {
	case records >= share:
		r.ReadToEnd() // The limit ended the run, and not the inputs.
	case !r.Part.Whole():
		r.FallsShort(fmt.Sprintf("part %v: hfstream found %s for its share of -n, which is %s; %s",
			r.Part, human.Plural(records, "record"), human.Exact(share), partnote.Cure))
	}
}
