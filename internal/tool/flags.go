package tool

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/human"
)

// The flags that are spelled alike in every tool that has them. Run has an accessor for each.

// OutputFlag is -o, which Run.Output opens.
func OutputFlag() cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true,
		Usage: "write to `PATH` instead of stdout; .zst and .gz compress"}
}

// JobsFlag is -j.
func JobsFlag() cli.Flag {
	flag := CountFlag("jobs", "", "use `N` cores; the output is the same for any N", "j")
	flag.DefaultText = "all"
	return flag
}

// ReportFlags are -q and --stats, which Run.Finish obeys.
func ReportFlags() []cli.Flag {
	return []cli.Flag{
		Switch("quiet", "print no progress and no summary", "q"),
		&cli.StringFlag{Name: "stats", TakesFile: true, Usage: "write the summary to `FILE` as JSON"},
	}
}

// ReadFlags are --skip-bad and --max-record.
func ReadFlags() []cli.Flag {
	return []cli.Flag{
		Switch("skip-bad", "skip and count bad records instead of stopping"),
		SizeFlag("max-record", "256MiB", "refuse a record over `SIZE`"),
	}
}

// SeedFlag is --seed.
func SeedFlag() cli.Flag { return CountFlag("seed", "0", "seed the random choices with `N`") }

// PartFlag is --part.
func PartFlag() cli.Flag {
	return &cli.StringFlag{Name: "part", EnvVars: []string{"TOKPIPE_PART"},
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

// CountFlag takes a count such as 15B. Read it with Run.Number. An empty default reads as 0.
func CountFlag(name, byDefault, usage string, aliases ...string) *cli.GenericFlag {
	return numberFlag(name, byDefault, usage, aliases, human.ParseCount)
}

// SizeFlag takes a number of bytes such as 512MiB. Read it with Run.Number.
func SizeFlag(name, byDefault, usage string) *cli.GenericFlag {
	return numberFlag(name, byDefault, usage, nil, human.ParseSize)
}

func numberFlag(name, byDefault, usage string, aliases []string, parse func(string) (int64, error)) *cli.GenericFlag {
	value := &number{parse: parse}
	if byDefault != "" {
		if err := value.Set(byDefault); err != nil {
			panic(err)
		}
	}
	return &cli.GenericFlag{Name: name, Aliases: aliases, Usage: usage, Value: value}
}

type number struct {
	parse func(string) (int64, error)
	text  string
	value int64
}

func (n *number) String() string { return n.text }

func (n *number) Set(s string) (err error) {
	n.text = s
	if n.value, err = n.parse(s); err != nil {
		// The flag library has already quoted the value.
		return errors.New(strings.TrimPrefix(err.Error(), fmt.Sprintf("%q is ", s)))
	}
	return nil
}

// ChoiceFlag takes one of choices. Read it with String.
func ChoiceFlag(name, byDefault, usage string, choices ...string) *cli.StringFlag {
	list := strings.Join(choices, "|")
	return &cli.StringFlag{Name: name, Value: byDefault, Usage: usage + ": " + list,
		Action: func(_ *cli.Context, value string) error {
			if !slices.Contains(choices, value) {
				return Usagef("--%s takes %s, not %q", name, list, value)
			}
			return nil
		}}
}
