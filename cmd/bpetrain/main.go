// Command bpetrain learns a byte-level BPE vocabulary, and audits, exports and uploads tokenizers.
package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/tool"
	"tokpipe/internal/tool/encodeflags"
	"tokpipe/pkg/train"
)

func main() { tool.Main(app) }

var app = &cli.App{
	Name:  "bpetrain",
	Usage: "learn a BPE vocabulary from records, or add to an existing one",
	UsageText: `hfstream HuggingFaceFW/fineweb-edu -c sample-10BT -n 80k | bpetrain -o my-tokenizer/
bpetrain [FILE...] --vocab-size 48k --split llama3 --specials-file tags.txt -o tokenizer.json
bpetrain hindi.jsonl --base Qwen/Qwen3-0.6B --vocab-size +8k -o qwen-hindi/
bpetrain audit -t tokenizer.json -t gpt2 held-out.jsonl`,
	Flags: slices.Concat(
		tool.Group("Vocabulary",
			&cli.GenericFlag{Name: "vocab-size", Value: &size,
				Usage: "stop at `N` entries, with the specials, reserved words and 256 bytes; +N is that many more than --base has"},
			tool.CountFlag("min-frequency", "2", "merge no pair that occurs fewer than `N` times"),
			tool.CountFlag("max-token-length", "", "keep tokens shorter than `N` bytes; two bytes may always merge, so 1 and 2 act as 3"),
			&cli.StringFlag{Name: "split", DefaultText: "gpt2", Usage: "split text by the pattern `NAME`: " + strings.Join(train.Splits(), "|")},
			&cli.StringFlag{Name: "split-regex", Usage: "split text by `REGEX`, as a tokenizer.json spells it"},
			tool.ListFlag("normalize", "apply `STEP` first: nfc|lowercase"),
		),
		tool.Group("Going on from a tokenizer",
			&cli.StringFlag{Name: "base", TakesFile: true, Usage: "keep the ids of `TOKENIZER`, named as for tokenize -t, and add new ones after them"},
			tool.Switch("keep-ascii", "learn no token that is all ASCII, so that such text keeps its ids"),
			&cli.StringFlag{Name: "pattern", Usage: "split text by `REGEX`, or the pattern of that name, if the base is a rank file"},
		),
		tool.Group("Specials and reserved words",
			specials.flag("special", false, "give the next id to the special `TOKEN`; with none, there is <|endoftext|>"),
			specials.flag("specials-file", true, "read special tokens from `FILE`, one a line"),
			words.flag("token", false, "make `WORD` one id in any text"),
			words.flag("tokens-file", true, "read such words from `FILE`, one a line"),
			&cli.StringFlag{Name: "unk", Usage: "name the special `TOKEN` as the unknown token"},
		),
		tool.Group(tool.OutputGroup,
			outputFlag(),
			&cli.StringFlag{Name: "eos", DefaultText: "by its spelling", Usage: "name the special `TOKEN` as the folder's EOS"},
			&cli.StringFlag{Name: "bos", DefaultText: "by its spelling, or the EOS", Usage: "name the special `TOKEN` as its BOS"},
			&cli.StringFlag{Name: "pad", DefaultText: "by its spelling, or the EOS", Usage: "name the special `TOKEN` as its pad token"},
			&cli.StringFlag{Name: "chat-template", TakesFile: true,
				Usage: "give it the template in `FILE`, or with " + train.SynthgenTemplate + " the one for the tags of synthgen"},
		),
		tool.Group(tool.InputGroup,
			fieldFlag(),
			tool.CountFlag("max-docs", "", "stop reading after `N` documents"),
			tool.SizeFlag("max-bytes", "", "stop reading after the document that reaches `SIZE` of text"),
			tool.SizeFlag("max-piece-length", "", "drop and count each piece longer than `SIZE`"),
			tool.Switch("by-line", "train on each line by itself, as Hugging Face does with text files"),
		),
		tool.ReadFlags(), []cli.Flag{tool.JobsFlag()}, tool.ReportFlags()),
	Action:   tool.Action(learn),
	Commands: []*cli.Command{auditCommand, exportCommand, pushCommand},
}

func fieldFlag() cli.Flag {
	return &cli.StringFlag{Name: "field", Value: "text", Usage: "read the document from `PATH`"}
}

func learn(r *tool.Run) error {
	if err := checkFlags(r); err != nil {
		return err
	}
	opt, err := trainOptions(r)
	if err != nil {
		return err
	}
	if path := r.String("output"); isFolder(path) {
		return r.Finish(train.TrainFolder(r.Ctx, path, r.Files(), opt))
	}
	return r.Finish(trainFile(r, opt))
}

func checkFlags(r *tool.Run) error {
	if size.count == 0 {
		return tool.Usagef("--vocab-size must be above 0")
	}
	for _, name := range []string{"max-token-length", "max-docs", "max-bytes", "max-piece-length"} {
		if r.IsSet(name) && r.Number(name) == 0 {
			return tool.Usagef("--%s must be above 0", name)
		}
	}
	forFolder := []string{"eos", "bos", "pad", "chat-template"}
	for _, name := range append([]string{"split", "split-regex", "unk", "base"}, forFolder...) {
		if r.IsSet(name) && r.String(name) == "" {
			return tool.Usagef("--%s cannot be empty", name)
		}
	}
	for _, name := range forFolder {
		if r.IsSet(name) && !isFolder(r.String("output")) {
			return tool.Usagef("a tokenizer.json has no place for --%s; write a folder with -o DIR/", name)
		}
	}
	switch {
	case r.IsSet("base") && !r.IsSet("vocab-size"):
		return tool.Usagef("--base needs --vocab-size: the size of the whole, or +8k for 8,000 more tokens")
	case size.more && !r.IsSet("base"):
		return tool.Usagef("--vocab-size %s counts on from a --base; name one, or leave out the +", size.text)
	case r.IsSet("pattern") && !r.IsSet("base"):
		return tool.Usagef("--pattern is for a --base that is a rank file; a new vocabulary takes --split or --split-regex")
	}
	return nil
}

func trainOptions(r *tool.Run) (opt train.Options, err error) {
	opt = train.Options{
		VocabSize: int(size.count), MinFrequency: max(r.Number("min-frequency"), 1), MaxTokenLength: int(r.Number("max-token-length")),
		Split: r.String("split"), SplitRegex: r.String("split-regex"), Normalize: r.StringSlice("normalize"), KeepASCII: r.Bool("keep-ascii"),
		Unknown: r.String("unk"), EOS: r.String("eos"), BOS: r.String("bos"), Pad: r.String("pad"), ChatTemplate: r.String("chat-template"),
		MaxDocs: r.Number("max-docs"), MaxBytes: r.Number("max-bytes"), MaxPieceLength: int(r.Number("max-piece-length")),
		ByLine: r.Bool("by-line"), Field: r.String("field"), Read: r.ReadOptions(), Jobs: r.Jobs(), Warn: r.Warn,
	}
	if opt.Specials, opt.Words, err = readReserved(r.Ctx); err != nil {
		return opt, err
	}
	if r.IsSet("base") {
		if opt.Base, err = encodeflags.Load(r, r.String("base")); err != nil {
			return opt, err
		}
		if size.more {
			opt.VocabSize += int(opt.Base.MaxID()) + 1
		}
	}
	if err := opt.Check(); err != nil {
		return opt, tool.Usagef("%w", err)
	}
	return opt, nil
}
