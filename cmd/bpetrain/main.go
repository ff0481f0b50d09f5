// Command bpetrain learns a byte-level BPE vocabulary, and audits, exports and uploads tokenizers.
package main

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/tool"
	"tokpipe/pkg/train"
)

func main() { tool.Main(app) }

var app = &cli.App{
	Name:  "bpetrain",
	Usage: "learn a byte-level BPE vocabulary from records",
	UsageText: `hfstream HuggingFaceFW/fineweb-edu -c sample-10BT -n 80k | bpetrain -o tokenizer.json
bpetrain [FILE...] --vocab-size 48k --split llama3 --specials-file tags.txt -o tokenizer.json
bpetrain audit -t tokenizer.json -t gpt2 held-out.jsonl`,
	Flags: slices.Concat([]cli.Flag{
		tool.OutputFlag(),
		tool.CountFlag("vocab-size", "32768", "stop at `N` entries, with the specials, reserved words and 256 bytes"),
		tool.CountFlag("min-frequency", "2", "merge no pair that occurs fewer than `N` times"),
		tool.CountFlag("max-token-length", "", "keep tokens shorter than `N` bytes"),
		&cli.StringFlag{Name: "split", DefaultText: "gpt2", Usage: "split text by the pattern `NAME`: " + strings.Join(train.Splits(), "|")},
		&cli.StringFlag{Name: "split-regex", Usage: "split text by `REGEX`, as a tokenizer.json spells it"},
		tool.ListFlag("normalize", "apply `STEP` first: nfc|lowercase"),
		specials.flag("special", false, "give the next id to the special `TOKEN`; with none, there is <|endoftext|>"),
		specials.flag("specials-file", true, "read special tokens from `FILE`, one a line"),
		words.flag("token", false, "make `WORD` one id in any text"),
		words.flag("tokens-file", true, "read such words from `FILE`, one a line"),
		&cli.StringFlag{Name: "unk", Usage: "name the special `TOKEN` as the unknown token"},
		tool.CountFlag("max-docs", "", "stop reading after `N` documents"),
		tool.SizeFlag("max-bytes", "", "stop reading after the document that reaches `SIZE` of text"),
		tool.SizeFlag("max-piece-length", "", "drop and count each piece longer than `SIZE`"),
		tool.Switch("by-line", "train on each line by itself, as Hugging Face does with text files"),
		fieldFlag(), tool.JobsFlag(),
	}, tool.ReadFlags(), tool.ReportFlags()),
	Action:   tool.Action(learn),
	Commands: []*cli.Command{auditCommand, exportCommand, pushCommand},
}

func fieldFlag() cli.Flag {
	return &cli.StringFlag{Name: "field", Value: "text", Usage: "read the document from `PATH`"}
}

func learn(r *tool.Run) (err error) {
	for _, name := range []string{"vocab-size", "max-token-length", "max-docs", "max-bytes", "max-piece-length"} {
		if r.IsSet(name) && r.Number(name) == 0 {
			return tool.Usagef("--%s must be above 0", name)
		}
	}
	for _, name := range []string{"split", "split-regex", "unk"} {
		if r.IsSet(name) && r.String(name) == "" {
			return tool.Usagef("--%s cannot be empty", name)
		}
	}
	opt := train.Options{
		VocabSize: int(r.Number("vocab-size")), MinFrequency: max(r.Number("min-frequency"), 1), MaxTokenLength: int(r.Number("max-token-length")),
		Split: r.String("split"), SplitRegex: r.String("split-regex"), Normalize: r.StringSlice("normalize"), Unknown: r.String("unk"),
		MaxDocs: r.Number("max-docs"), MaxBytes: r.Number("max-bytes"), MaxPieceLength: int(r.Number("max-piece-length")),
		ByLine: r.Bool("by-line"), Field: r.String("field"), Read: r.ReadOptions(), Jobs: r.Jobs(), Warn: r.Warn,
	}
	if opt.Specials, opt.Words, err = readReserved(r.Ctx); err != nil {
		return err
	}
	if err := opt.Check(); err != nil {
		return tool.Usagef("%w", err)
	}
	out, err := r.Output()
	if err != nil {
		return err
	}
	return r.Finish(train.Train(r.Ctx, out, r.Files(), opt))
}

var specials, words tokenList

func readReserved(ctx context.Context) (specialTokens, reservedWords []string, err error) {
	if specialTokens, err = specials.read(ctx); err == nil {
		reservedWords, err = words.read(ctx)
	}
	return specialTokens, reservedWords, err
}

// tokenList gathers tokens and files of tokens in the order of the command line, which decides their ids.
type tokenList []tokenArg

type tokenArg struct {
	value  string
	isFile bool
}

// eachValue is a flag that hands on every value it is given.
type eachValue func(string)

func (f eachValue) Set(value string) error { f(value); return nil }
func (eachValue) String() string           { return "" }

func (l *tokenList) flag(name string, isFile bool, usage string) cli.Flag {
	return &cli.GenericFlag{Name: name, Usage: usage, TakesFile: isFile,
		Value: eachValue(func(value string) { *l = append(*l, tokenArg{value, isFile}) })}
}

func (l *tokenList) read(ctx context.Context) (tokens []string, err error) {
	for _, arg := range *l {
		more := []string{arg.value}
		if arg.isFile {
			if more, err = train.ReadTokens(ctx, arg.value); err != nil {
				return nil, err
			}
		}
		tokens = append(tokens, more...)
	}
	return tokens, nil
}
