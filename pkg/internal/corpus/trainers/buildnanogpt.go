package trainers

import (
	"fmt"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/tokstream"
)

// buildNanoGPT has its folder and the size of its vocabulary in its source.
type buildNanoGPT struct{ easy }

func (buildNanoGPT) Facts() Facts {
	return Facts{Name: "build-nanogpt", Format: "npy", NeedsVal: true, IgnoresMasks: true}
}

func (buildNanoGPT) Delimit(h tokstream.Header, _ int64) (tokstream.Header, string) {
	return delimitFirst(h)
}

func (buildNanoGPT) Doubt(l formats.Layout, h tokstream.Header, _ bool) string {
	if l.Dtype != "" || !isKnown(h) || size(h) <= gpt2Padded {
		return ""
	}
	return fmt.Sprintf("build-nanogpt has a vocab_size of %d in train_gpt2.py, and these ids need %d: packbin info prints the line (--dtype silences this)",
		gpt2Padded, size(h))
}

func (buildNanoGPT) Paste(c *Corpus) (string, []string) {
	lines := []string{"data_root = " + literal(c.Dir)}
	if !isGPT2(c.Header) {
		lines = append(lines, fmt.Sprintf("model = GPT(GPTConfig(vocab_size=%d))", size(c.Header)))
	}
	return "For build-nanogpt, put each line in place of its like in train_gpt2.py.", lines
}
