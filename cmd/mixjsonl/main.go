// Command mixjsonl interleaves sources of documents, with shares that are exact in tokens.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/human"
	"tokpipe/internal/tool"
	"tokpipe/internal/tool/encodeflags"
	"tokpipe/pkg/mix"
	"tokpipe/pkg/part"
	"tokpipe/pkg/tokenize"
	"tokpipe/pkg/tokenizer"
)

func main() { tool.Main(app) }

var app = &cli.App{
	Name:  "mixjsonl",
	Usage: "mix sources of documents, with shares that are exact in tokens",
	UsageText: `mixjsonl -t gpt2 --to stream --total 1B web:90=web.jsonl 'tools:10=cmd:synthgen tools' | packbin -o data
mixjsonl -t gpt2 --cache work --total 15B 'cmd:hfstream HuggingFaceFW/fineweb -c sample-100BT' | packbin -o data

mixjsonl [options] [NAME[:WEIGHT]=]SOURCE...`,
	Description: `A SOURCE is a file, a glob in quotes, a named pipe, - for stdin, or cmd:COMMAND.
With --to stream or --cache, records are encoded as tokenize would. Otherwise all sources
are JSONL or all are token streams, and the output is of the same kind; to count
the tokens of JSONL, give the same tokenizer flags as to tokenize.`,
	Flags: slices.Concat(tool.Group("Amounts",
		tool.ChoiceFlag("by", "tokens", "the `UNIT` of shares, totals and budgets", "tokens", "bytes", "docs"),
		tool.CountFlag("total", "", "stop with the document that reaches `N`, and fail if the sources fall short"),
		tool.ListFlag("budget", "end a source with the document that reaches its budget, given as `NAME=N`"),
		&cli.StringFlag{Name: "scale", Usage: "multiply --total and the budgets by `X`, such as 2, 0.1 or 10%"},
		tool.ListFlag("optional", "go on with a warning if the source `NAME` fails"),
		tool.ChoiceFlag("on-dry", "", "the `POLICY` when a source ends, by default stop with weights and drain without", "stop", "drain", "repeat"),
		tool.CountFlag("max-epochs", "4", "under --on-dry repeat, read a source at most `N` times; 0 for no cap"),
	), tool.Group("Order",
		tool.Switch("sequential", "take the sources one after another"),
		tool.Switch("shuffle", "shuffle all of the output"),
		tool.CountFlag("shuffle-buffer", "", "shuffle while streaming, through a buffer of `N` documents"),
		tool.SizeFlag("memory", "1GiB", "let --shuffle hold `SIZE` before it spills to $TMPDIR"),
		tool.SeedFlag(),
	), tool.Group("Duplicates",
		tool.Switch("dedup", "drop exact repeats of a document, within and across sources"),
		tool.Switch("near-dedup", "drop a document whose words are much like those of an earlier or an excluded one (MinHash)"),
		tool.ListFlag("exclude", "leave out the documents of `SOURCE`: a corpus folder, a token stream or JSONL"),
		tool.RejectsFlag("write what --dedup, --near-dedup and --exclude drop to `FILE`, with what each matched"),
	), tool.Group(tool.OutputGroup,
		tool.OutputFlag(),
		tool.ListFlag("keep-source", "let the documents of the source `NAME` keep the _source that they have"),
		tool.ChoiceFlag("to", "", "the `FORMAT` of the output, by default that of the sources", "jsonl", "stream"),
		tool.ChoiceFlag("dtype", "", "the `TYPE` of the ids that are encoded, by default the narrowest that fits", "uint16", "uint32", "int32"),
	), tool.Group("Cache",
		&cli.StringFlag{Name: "cache", TakesFile: true, Usage: "keep the sources' chunks in `DIR`, encoded, so that a rerun or new weights reuse them"},
		tool.ListFlag("whole", "do not cut the source `NAME` into chunks, since its command keeps state across records"),
		tool.ListFlag("depends", "build the chunks again when `FILE` changes"),
		tool.Switch("plan", "show the sources' sizes, what the mix would take of each, and the disk needed; build nothing"),
		tool.Switch("fill", "only build the chunks that the mix is expected to need; with --part, every Nth"),
		tool.Switch("prune", "only remove from the cache what none of these sources uses"),
	), encodeflags.Flags(), encodeflags.MaskFlags(), tool.ReadFlags(), []cli.Flag{tool.JobsFlag(), tool.PartFlag()}, tool.ReportFlags()),
	Action: tool.Action(run),
}

func run(r *tool.Run) error {
	opt, err := options(r)
	if err != nil {
		return tool.Usagef("%w", err)
	}
	checkPercentages(r, opt.Sources)
	switch {
	case r.Bool("plan"):
		return plan(r, opt)
	case r.Bool("fill"):
		opt.Read.Part = r.Part
		return r.Finish(mix.Fill(r.Ctx, opt))
	case r.Bool("prune"):
		return r.Finish(mix.Prune(r.Ctx, opt))
	}
	out, err := r.Output()
	if err != nil {
		return err
	}
	if opt.Rejects, err = r.Rejects(); err != nil {
		return err
	}
	collect := listenForNotes(r, opt.Sources)
	stats, err := mix.Run(r.Ctx, out, opt)
	collect(stats.Sources)
	if errors.Is(err, mix.ErrTerminal) {
		return tool.Usagef("%w", err)
	}
	return r.Finish(stats, err)
}

// plan prints to stdout, and leaves -o alone: the same command without --plan will want it.
func plan(r *tool.Run, opt mix.Options) error {
	p, err := mix.MakePlan(r.Ctx, opt)
	if err == nil && r.String("stats") != "-" {
		var out io.Writer
		if out, err = r.OutputTo(""); err == nil {
			_, err = fmt.Fprintln(out, p)
		}
	}
	return r.FinishSilently(p, err)
}

// scheme says so if it has to weigh JSONL by a tokenizer that nobody chose. The
// tokenize that comes later may have another, and nothing would show that the shares are off.
func scheme(r *tool.Run) (*tokenize.Scheme, error) {
	if r.String("to") != "stream" && r.String("cache") == "" && !r.IsSet("tokenizer") {
		r.Warn("tokens are counted with " + r.Tokenizer() + ", since no tokenizer is named; give the -t that tokenize gets")
	}
	// Once the tokenizer is loaded the heap is mostly tables, which cost the collector nothing
	// to scan. By default it would let a day's crumbs of garbage grow as large as they are.
	defer tool.TuneCollector(20)
	return encodeflags.Scheme(r)
}

// checkChunkFlags also reads $TOKPIPE_CHUNK_SIZE.
func checkChunkFlags(r *tool.Run, opt *mix.Options) (err error) {
	modes := slices.DeleteFunc([]string{"plan", "fill", "prune"}, func(mode string) bool { return !r.Bool(mode) })
	switch {
	case len(modes) > 1:
		return fmt.Errorf("--%s and --%s exclude each other", modes[0], modes[1])
	case opt.Cache == "" && (r.IsSet("cache") || r.Bool("fill") || r.Bool("prune")):
		return errors.New("--cache needs a folder, and --fill and --prune need --cache")
	case r.Bool("plan") && !r.Part.Whole():
		return errors.New("--plan is for the whole job; leave out --part and $TOKPIPE_PART")
	case r.Bool("fill"):
		opt.Read.Part = part.Part{} // The part chooses chunks, and slices no source.
	}
	if size := os.Getenv("TOKPIPE_CHUNK_SIZE"); size != "" {
		if opt.ChunkSize, err = human.ParseSize(size); err != nil || opt.ChunkSize == 0 {
			return fmt.Errorf("$TOKPIPE_CHUNK_SIZE takes a size above zero, such as 256MB, not %q", size)
		}
	}
	return nil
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
		NearDedup:     r.Bool("near-dedup"),
		IgnoreSpecial: r.String("special") == "never" || r.String("special") == "always",
		Read:          r.ReadOptions(),
		Field:         r.String("field"),
		Scheme:        func() (*tokenize.Scheme, error) { return scheme(r) },
		UseScheme:     encodeflags.Composes(r) || r.IsSet("loss") || r.IsSet("chat-var"),
		Load:          func(name string) (*tokenizer.Tokenizer, error) { return encodeflags.LoadForStream(r, name) },
		Exclude:       r.StringSlice("exclude"),
		KeepSource:    r.StringSlice("keep-source"),
		To:            r.String("to"),
		DType:         r.String("dtype"),
		Cache:         r.String("cache"),
		Whole:         r.StringSlice("whole"),
		Depends:       r.StringSlice("depends"),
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
	if err := checkChunkFlags(r, &opt); err != nil {
		return opt, err
	}
	return opt, opt.Validate()
}
