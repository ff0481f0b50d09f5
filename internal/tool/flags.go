package tool

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/human"
)

// The flags that are spelled alike in every tool that has them. Run has an accessor for each.

// OutputFlag is -o, which Run.Output opens.
func OutputFlag() cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, Category: OutputGroup,
		Usage: "write to `PATH` instead of stdout; .zst and .gz compress"}
}

// JobsFlag is -j.
func JobsFlag() cli.Flag {
	flag := CountFlag("jobs", "", "use `N` cores; the output is the same for any N", "j")
	flag.DefaultText = "all"
	flag.Category = runningGroup
	return flag
}

// ReportFlags are -q and --stats, which Run.Finish obeys.
func ReportFlags() []cli.Flag {
	return Group(runningGroup,
		Switch("quiet", "print no progress and no summary", "q"),
		&cli.StringFlag{Name: "stats", TakesFile: true, Usage: "write the summary to `FILE` as JSON"},
	)
}

// ReadFlags are --skip-bad and --max-record.
func ReadFlags() []cli.Flag {
	return Group(InputGroup,
		Switch("skip-bad", "skip and count bad records instead of stopping"),
		SizeFlag("max-record", "256MiB", "refuse a record over `SIZE`"),
	)
}

// SeedFlag is --seed.
func SeedFlag() cli.Flag { return CountFlag("seed", "0", "seed the random choices with `N`") }

// PartFlag is --part.
func PartFlag() cli.Flag {
	return &cli.StringFlag{Name: "part", EnvVars: []string{"TOKPIPE_PART"}, Category: runningGroup,
		Usage: "do part `I/N` of the job, with I from 0"}
}

// TokenizerFlag is -t.
func TokenizerFlag() cli.Flag {
	return &cli.StringFlag{Name: "tokenizer", Aliases: []string{"t"}, TakesFile: true,
		Value: defaultTokenizer, EnvVars: []string{"TOKPIPE_TOKENIZER"},
		Usage: "`NAME` of the tokenizer: a file, a folder, owner/name[@revision][:path] on the Hub, or a tiktoken name"}
}

const defaultTokenizer = "gpt2"

// Switch is a flag without a value.
func Switch(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

// ListFlag may be repeated. Read it with StringSlice; each value stays as typed.
func ListFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Aliases: aliases, Usage: usage, KeepSpace: true}
}

// ChoiceFlag takes one of choices. Read it with String.
func ChoiceFlag(name, byDefault, usage string, choices ...string) *cli.StringFlag {
	list := strings.Join(choices, "|")
	return &cli.StringFlag{Name: name, Value: byDefault, Usage: usage + ": " + list,
		Action: func(_ *cli.Context, value string) error {
			if !slices.Contains(choices, value) {
				return Usagef("--%s takes %s, not %q%s", name, list, value, human.Suggest(value, choices))
			}
			return nil
		}}
}
