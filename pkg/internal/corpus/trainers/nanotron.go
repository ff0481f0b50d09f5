package trainers

import (
	"fmt"
	"path"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/tokstream"
)

// nanotron loads the tokenizer that a shard's .metadata names, and scans for its EOS. It does not read the .index.
type nanotron struct{ easy }

func (nanotron) Facts() Facts {
	return Facts{Name: "nanotron", Format: "nanotron", LoadsTokenizer: true, NotInPath: "["}
}

func (nanotron) Delimit(h tokstream.Header, configuredEOS int64) (tokstream.Header, string) {
	return delimitByConfig(h, configuredEOS, "nanotron ends a document")
}

func (nanotron) Doubt(l formats.Layout, h tokstream.Header, _ bool) string {
	if l.Tokenizer != "" || loadsAnywhere(h.Tokenizer) {
		return ""
	}
	return fmt.Sprintf("nanotron loads its tokenizer by name, and %q is no Hub id or absolute path: give one with --tokenizer-name", h.Tokenizer)
}

func (nanotron) Paste(c *Corpus) (string, []string) {
	where := fmt.Sprintf("For nanotron, put this in its YAML config. The model's vocab_size must be %d", c.Header.VocabSize)
	if c.Layout.SeqLen > 0 {
		where += fmt.Sprintf(", and sequence_length %d", c.Layout.SeqLen)
	}
	where += "."
	// The trainer refuses a name that is not the one in the .metadata, so no other can be pasted.
	if tokenizerToLoad(c) != c.Layout.Tokenizer {
		where += " It may not find the tokenizer by this name: pack with --tokenizer-name."
	}
	return where, []string{
		"tokenizer:",
		"  tokenizer_name_or_path: " + literal(c.Layout.Tokenizer),
		"data_stages:",
		"  - name: train",
		"    start_training_step: 1",
		"    data:",
		"      seed: 42",
		"      dataset:",
		"        dataset_folder: " + literal(path.Dir(c.paths(formats.Train)[0])),
	}
}
