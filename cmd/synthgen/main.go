// Command synthgen writes conversations that teach a model its tags.
package main

import (
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/tool"
	"tokpipe/pkg/synth"
)

func main() { tool.Main(app) }

var app = &cli.App{
	Name:  "synthgen",
	Usage: "write conversations that teach a model its tags",
	UsageText: `synthgen tags -o tags.txt
synthgen tools -n 20k | bpetrain --specials-file tags.txt --vocab-size 2000 -o tokenizer.json
synthgen tools -n 100k | tokenize -t tokenizer.json | packbin -o data`,
	Commands: []*cli.Command{
		builtin("tools", "calculator, Python and file calls with their results"),
		builtin("reasoning", "word problems solved in several calls"),
		builtin("memory", "writing, recalling and forgetting over several turns"),
		builtin("rag", "answers from retrieved, given or recalled passages",
			&cli.StringFlag{Name: "facts", TakesFile: true, Usage: "use the facts in `FILE`: JSONL with topic, passage, question and answer"},
			tool.Switch("skip-bad", "skip and count bad facts instead of stopping")),
		builtin("routing", "prompts and the tool calls that serve them",
			&cli.StringFlag{Name: "tools", TakesFile: true, Usage: "route to the tools in `FILE`: a name a line, or JSON definitions"}),
		{
			Name: "template", Usage: "run a generator of your own",
			UsageText: "synthgen template shop.synth -n 10k | tokenize -t tokenizer.json | packbin -o data",
			Flags:     generatorFlags(),
			Action: tool.Action(func(r *tool.Run) error {
				if r.NArg() != 1 {
					return tool.Usagef("template takes one file")
				}
				return generate(r, func() (*synth.Generator, error) { return synth.Template(r.Ctx, r.Args().First(), r.Warn) })
			}),
		},
		{
			Name: "convert", Usage: "turn public chats, such as Glaive's, ShareGPT's or OpenAI's, into the same form",
			UsageText: "hfstream glaiveai/glaive-function-calling-v2 | synthgen convert --from glaive -o glaive.jsonl\n" +
				"synthgen convert [--from FORMAT] [FILE...]",
			Flags: slices.Concat(tool.Group(tool.InputGroup,
				tool.ChoiceFlag("from", "", "take only rows in this `FORMAT`, where otherwise their columns tell", "glaive", "sharegpt", "messages"),
			), tool.ReadFlags(), outputFlags()),
			Action: tool.Action(convert),
		},
		{
			Name: "tags", Usage: "print the special tokens, one a line",
			UsageText: "synthgen tags -o tags.txt && bpetrain --specials-file tags.txt docs.jsonl -o tokenizer.json",
			Flags:     []cli.Flag{tool.OutputFlag(), tool.Switch("quiet", "accepted, as by the other commands", "q")},
			Action:    tool.Action(tags),
		},
	},
}

func outputFlags() []cli.Flag {
	return slices.Concat(tool.Group(tool.OutputGroup,
		tool.OutputFlag(),
		tool.ChoiceFlag("to", "text", "write tagged text or OpenAI chat messages, as `FORM`", "text", "messages"),
		tool.Switch("loss", "add _loss, so that only the assistant's own words, thoughts and calls are trained"),
		&cli.StringFlag{Name: "system", Usage: "replace the system text with `TEXT`; '' leaves it out"},
	), []cli.Flag{tool.JobsFlag(), tool.PartFlag()}, tool.ReportFlags())
}

// generatorFlags are those of every generator, and its own.
func generatorFlags(own ...cli.Flag) []cli.Flag {
	limit := tool.CountFlag("limit", "", "write `N` conversations, over all parts", "n")
	limit.DefaultText = "until the reader stops"
	return append(tool.Group("Conversations", append(own, limit, tool.SeedFlag())...), outputFlags()...)
}

func builtin(name, usage string, flags ...cli.Flag) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage,
		UsageText: "synthgen " + name + " -n 100k | tokenize -t tokenizer.json | packbin -o data",
		Flags:     generatorFlags(flags...),
		Action: tool.Action(func(r *tool.Run) error {
			if r.NArg() > 0 {
				return tool.Usagef("%s takes no arguments, but got %q", name, r.Args().First())
			}
			for _, flag := range []string{"facts", "tools"} {
				if r.IsSet(flag) && r.String(flag) == "" {
					return tool.Usagef("--%s needs a file", flag)
				}
			}
			in := synth.Inputs{Facts: r.String("facts"), Tools: r.String("tools"), SkipBad: r.Bool("skip-bad")}
			return generate(r, func() (*synth.Generator, error) { return synth.Builtin(r.Ctx, name, in) })
		}),
	}
}

// output reads outputFlags.
func output(r *tool.Run) (synth.Output, error) {
	opt := synth.Output{Messages: r.String("to") == "messages", Loss: r.Bool("loss"), Jobs: r.Jobs()}
	if opt.Loss && opt.Messages {
		return opt, tool.Usagef("--loss is for tagged text: leave it out, and tokenize --chat finds the mask of messages")
	}
	if r.IsSet("system") {
		opt.System = new(r.String("system"))
	}
	if err := opt.Check(); err != nil {
		return opt, tool.Usagef("--system: %w", err)
	}
	return opt, nil
}

func generate(r *tool.Run, load func() (*synth.Generator, error)) (err error) {
	opt := synth.Options{Seed: uint64(r.Number("seed")), Count: r.Number("limit"), Part: r.Part}
	if opt.Output, err = output(r); err != nil {
		return err
	}
	if !r.IsSet("limit") {
		if path := r.String("output"); path != "" && path != "-" {
			return tool.Usagef("-o needs -n: without it the file would never be finished")
		}
		opt.Count = -1
	}
	g, err := load()
	if err != nil {
		return err
	}
	out, err := r.Output()
	if err != nil {
		return err
	}
	return r.Finish(g.Generate(r.Ctx, out, opt))
}

func convert(r *tool.Run) (err error) {
	opt := synth.ConvertOptions{From: r.String("from"), Read: r.ReadOptions()}
	if opt.Output, err = output(r); err != nil {
		return err
	}
	out, err := r.Output()
	if err != nil {
		return err
	}
	r.Follows()
	return r.Finish(synth.Convert(r.Ctx, out, r.Files(), opt))
}

func tags(r *tool.Run) error {
	if r.NArg() > 0 {
		return tool.Usagef("tags takes no arguments")
	}
	out, err := r.Output()
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, strings.Join(synth.Tags(), "\n")+"\n")
	return err
}
