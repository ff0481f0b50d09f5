// Package encodeflags holds the flags that decide a record's ids. tokenize and
// mixjsonl share them, so that equal flags give equal counts. It is apart from
// tool so that the other tools need not link a tokenizer.
package encodeflags

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/chunk"
	"tokpipe/internal/tool"
	"tokpipe/pkg/tokenize"
	"tokpipe/pkg/tokenizer"
)

// TokenizerFlags are -t, --pattern and --engine.
func TokenizerFlags() []cli.Flag {
	return tool.Group("Tokenizer",
		tool.TokenizerFlag(),
		&cli.StringFlag{Name: "pattern", Usage: "split text for a rank file by `REGEX`, or by gpt2, cl100k, o200k, llama3, qwen, qwen3.5, indic, tekken or kimi"},
		tool.ChoiceFlag("engine", "auto", "the `ENGINE` that encodes", "auto", "native", "hf"),
	)
}

// Flags are TokenizerFlags, the delimiters, --special and --field.
func Flags() []cli.Flag {
	return append(TokenizerFlags(), tool.Group("Documents",
		&cli.StringFlag{Name: "eos", Usage: "end each document with `TOKEN`", DefaultText: "the tokenizer's own"},
		tool.Switch("no-eos", "add nothing after a document"),
		&cli.StringFlag{Name: "bos", Usage: "start each document with `TOKEN`"},
		tool.ChoiceFlag("special", "marked", "`WHERE` the spelling of a special token is its id", "marked", "never", "always"),
		&cli.StringFlag{Name: "field", Value: "text", Usage: "the document is at `PATH`, such as meta.body"},
	)...)
}

// MaskFlags are those for conversations and loss masks. Rules and Scheme obey them where a tool has them.
func MaskFlags() []cli.Flag {
	return tool.Group("Conversations and loss masks",
		tool.Switch("chat", "records are conversations: apply the model's chat template, and mask all but the assistant's turns"),
		&cli.StringFlag{Name: "chat-template", Usage: "apply the template in this `FILE`, or the tokenizer's own of this name"},
		tool.ListFlag("chat-var", "give the template a variable, as `KEY=VALUE`, such as enable_thinking=false"),
		tool.ChoiceFlag("loss", "assistant", "`WHAT` carries loss", "assistant", "last", "all"),
		&cli.StringFlag{Name: "prompt", Usage: "put the prompt at `PATH`, which carries no loss, before the completion"},
	)
}

// IsChat reports whether records are conversations. Naming a template says so too.
func IsChat(r *tool.Run) bool { return r.Bool("chat") || r.IsSet("chat-template") }

// Composes is what the Scheme's method of that name will say.
func Composes(r *tool.Run) bool { return IsChat(r) || r.IsSet("prompt") }

// Load loads a tokenizer as --pattern and --engine say.
func Load(r *tool.Run, name string) (*tokenizer.Tokenizer, error) {
	t, err := tokenizer.Load(r.Ctx, name, tokenizer.Options{Engine: r.String("engine"), Pattern: r.String("pattern"), Warn: r.Warn})
	if err != nil {
		return nil, chunk.From(r.Ctx).Fails(err)
	}
	return t, chunk.From(r.Ctx).AddFact(t.SHA256())
}

// LoadForStream loads the tokenizer of ids: -t if that is given, and else the one that their header names, if any.
func LoadForStream(r *tool.Run, inHeader string) (*tokenizer.Tokenizer, error) {
	if r.IsSet("tokenizer") && r.String("tokenizer") != "" {
		inHeader = ""
	}
	return Load(r, cmp.Or(inHeader, r.Tokenizer()))
}

// Rules are the delimiters, --special, --loss and --prompt.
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
	rules.NoEOS = rules.NoEOS || IsChat(r) && rules.EOS == ""
	rules.Loss = r.String("loss")
	rules.Prompt = r.String("prompt")
	if Composes(r) && r.IsSet("field") {
		rules.Field = r.String("field")
	}
	switch {
	case r.IsSet("prompt") && rules.Prompt == "":
		return rules, tool.Usagef("--prompt needs the path of a field")
	case rules.Loss == "last" && !IsChat(r):
		return rules, tool.Usagef("--loss last needs --chat")
	}
	return rules, nil
}

func chatOptions(r *tool.Run) (tokenize.Chat, error) {
	chat := tokenize.Chat{Template: r.String("chat-template"), Vars: map[string]string{}}
	if r.IsSet("chat-template") && chat.Template == "" {
		return chat, tool.Usagef("--chat-template needs a file or a name")
	}
	for _, setting := range r.StringSlice("chat-var") {
		key, value, ok := strings.Cut(setting, "=")
		switch {
		case !IsChat(r):
			return chat, tool.Usagef("--chat-var needs --chat")
		case !ok || key == "":
			return chat, tool.Usagef("--chat-var takes KEY=VALUE, not %q", setting)
		case key == "messages" || key == "add_generation_prompt":
			return chat, tool.Usagef("--chat-var cannot set %s, since whole conversations are rendered for training", key)
		}
		chat.Vars[key] = value
	}
	return chat, nil
}

// Scheme loads -t and applies Rules.
func Scheme(r *tool.Run) (*tokenize.Scheme, error) {
	rules, err := Rules(r)
	if err != nil {
		return nil, err
	}
	chat, err := chatOptions(r)
	if err != nil {
		return nil, err
	}
	t, err := Load(r, r.Tokenizer())
	if err != nil {
		return nil, err
	}
	if !IsChat(r) {
		return tokenize.NewSchemeContext(r.Ctx, t, rules)
	}
	s, err := tokenize.NewChatScheme(r.Ctx, t, rules, chat)
	if err != nil {
		return nil, chunk.From(r.Ctx).Fails(err)
	}
	return s, chunk.From(r.Ctx).AddFact(s.Key())
}
