package trainers

import (
	"fmt"
	"strings"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/tokstream"
)

// megatron takes documents from the .idx, but scans for the tokenizer's EOS to reset positions and attention.
type megatron struct{ easy }

func (megatron) Facts() Facts {
	return Facts{Name: "megatron-lm", Format: "megatron", LoadsTokenizer: true}
}

func (megatron) Delimit(h tokstream.Header, configuredEOS int64) (tokstream.Header, string) {
	return delimitByConfig(h, configuredEOS, "Megatron-LM's --reset-position-ids and --reset-attention-mask end a document")
}

func (megatron) Doubt(l formats.Layout, h tokstream.Header, named bool) string {
	if !named || l.Tokenizer != "" || !isBaseName(h.Tokenizer) {
		return ""
	}
	return fmt.Sprintf("Megatron-LM takes its EOS from the tokenizer's config, and %q is no Hub id or absolute path: give one with --tokenizer-name", h.Tokenizer)
}

func (megatron) Paste(c *Corpus) (string, []string) {
	prefixes := func(split string) string {
		var words []string
		for _, path := range c.paths(split) {
			words = append(words, shellWord(strings.TrimSuffix(path, ".bin")))
		}
		return strings.Join(words, " \\\n  ")
	}
	where := "For Megatron-LM, add these arguments to pretrain_gpt.py."
	name := tokenizerToLoad(c)
	if name != c.Layout.Tokenizer {
		where += " In place of " + name + ", put the tokenizer's Hub id or folder."
	}
	lines := []string{"--tokenizer-type HuggingFaceTokenizer --tokenizer-model " + shellWord(name) + ` \`}
	if len(c.Shards[formats.Val]) == 0 {
		return where, append(lines, "--split 99,1,0 --data-path "+prefixes(formats.Train))
	}
	return where, append(lines, "--train-data-path "+prefixes(formats.Train)+` \`, "--valid-data-path "+prefixes(formats.Val))
}
