// Package encodeflags holds the flags that decide a record's ids. tokenize and
// mixjsonl share them, so that equal flags give equal counts. It is apart from
// filter so that the other tools need not link a tokenizer.
package encodeflags

import (
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/chunk"
	"tokpipe/internal/tool"
	"tokpipe/pkg/tokenize"
	"tokpipe/pkg/tokenizer"
)

// TokenizerFlags are -t, --pattern and --engine.
func TokenizerFlags() []cli.Flag {
	return []cli.Flag{
		tool.TokenizerFlag(),
		&cli.StringFlag{Name: "pattern", Usage: "split text for a rank file by `REGEX`, or by gpt2, cl100k, o200k, llama3, qwen, qwen3.5, indic or tekken"},
		tool.ChoiceFlag("engine", "auto", "the `ENGINE` that encodes", "auto", "native", "hf"),
	}
}

// Flags are TokenizerFlags, the delimiters, --special and --field.
func Flags() []cli.Flag {
	return append(TokenizerFlags(),
		&cli.StringFlag{Name: "eos", Usage: "end each document with `TOKEN`", DefaultText: "the tokenizer's own"},
		tool.Switch("no-eos", "add nothing after a document"),
		&cli.StringFlag{Name: "bos", Usage: "start each document with `TOKEN`"},
		tool.ChoiceFlag("special", "marked", "`WHERE` the spelling of a special token is its id", "marked", "never", "always"),
		&cli.StringFlag{Name: "field", Value: "text", Usage: "the document is at `PATH`, such as meta.body"},
	)
}

// Load loads a tokenizer as --pattern and --engine say.
func Load(r *tool.Run, name string) (*tokenizer.Tokenizer, error) {
	t, err := tokenizer.Load(r.Ctx, name, tokenizer.Options{Engine: r.String("engine"), Pattern: r.String("pattern"), Warn: r.Warn})
	if err != nil {
		return nil, chunk.From(r.Ctx).Fails(err)
	}
	return t, chunk.From(r.Ctx).Update(func(n *chunk.Note) { n.Facts = append(n.Facts, t.SHA256()) })
}

// Rules are the delimiters and --special.
func Rules(r *tool.Run) (tokenize.Rules, error) {
	rules := tokenize.Rules{EOS: r.String("eos"), NoEOS: r.Bool("no-eos"), BOS: r.String("bos"), Special: r.String("special"), Warn: r.Warn}
	if rules.NoEOS && r.IsSet("eos") {
		return rules, tool.Usagef("--eos and --no-eos exclude each other")
	}
	for _, flag := range []string{"eos", "bos"} {
		if r.IsSet(flag) && r.String(flag) == "" { // an unset shell variable, most likely
			return rules, tool.Usagef("--%s needs a token", flag)
		}
	}
	return rules, nil
}

// Scheme loads -t and applies Rules.
func Scheme(r *tool.Run) (*tokenize.Scheme, error) {
	rules, err := Rules(r)
	if err != nil {
		return nil, err
	}
	t, err := Load(r, r.Tokenizer())
	if err != nil {
		return nil, err
	}
	// From here on the heap is mostly word caches, which cost the collector nothing to
	// scan. By default it would let a day's crumbs of garbage grow as large as they are.
	debug.SetGCPercent(20)
	return tokenize.NewScheme(t, rules)
}
