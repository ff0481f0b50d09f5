package trainers

import (
	"fmt"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/tokstream"
)

// llmC is two trainers: train_gpt2.cu reads uint16, and train_llama3.py reads uint32.
type llmC struct{ easy }

func (llmC) Facts() Facts { return Facts{Name: "llm.c", Format: "llmc", NeedsVal: true} }

func (llmC) Delimit(h tokstream.Header, _ int64) (tokstream.Header, string) {
	if !isLlama3(h) || firstID(h) == llama3BOS {
		return delimitFirst(h)
	}
	want := withBOS(h, llama3BOS)
	want.AddedEOS = false
	return want, fmt.Sprintf("llm.c starts each Llama 3 document with the id %d, and these start with %s", llama3BOS, describeID(firstID(h)))
}

func (llmC) Doubt(l formats.Layout, h tokstream.Header, named bool) string {
	switch {
	case l.Dtype != "" || !isKnown(h) || size(h) <= gpt2Size || named && isLlama3(h):
		return ""
	case !isWide(h):
		return fmt.Sprintf("llm.c has a vocab_size of %d in train_gpt2.cu, and these ids need %d: raise it and padded_vocab_size (--dtype uint16 silences this)",
			gpt2Size, size(h))
	case size(h) > llama3Size:
		return fmt.Sprintf("ids up to %d need uint32 shards, which only llm.c's train_llama3.py reads: raise its vocab_size of %d (--dtype uint32 silences this)",
			h.MaxID, llama3Size)
	}
	return fmt.Sprintf("ids up to %d need uint32 shards, which only llm.c's train_llama3.py reads (--dtype uint32 silences this)", h.MaxID)
}

func (llmC) Paste(c *Corpus) (string, []string) {
	command := "./train_gpt2cu -i %s -j %s"
	if c.Layout.Dtype != formats.Uint16 {
		command = "python train_llama3.py --input_bin %s --input_val_bin %s"
	}
	return "For llm.c, run this in its folder.", []string{fmt.Sprintf(command, shellWord(c.glob(formats.Train)), shellWord(c.glob(formats.Val)))}
}
