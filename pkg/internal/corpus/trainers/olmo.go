package trainers

import (
	"fmt"
	"math/bits"
	"strings"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/tokstream"
)

// olmoCore ends a document at each EOS. If its config has a BOS, it does so only where that BOS follows.
type olmoCore struct{ easy }

const olmoSeqLen = 2048

func (olmoCore) Facts() Facts { return Facts{Name: "olmo-core", Format: "olmo"} }

// Delimit serves the two presets that have a BOS. In both it is the EOS's own id.
func (olmoCore) Delimit(h tokstream.Header, _ int64) (tokstream.Header, string) {
	var preset string
	switch {
	case !h.AddedEOS || h.BOS == h.EOS:
		return h, ""
	case isGPT2(h):
		preset = "gpt2"
	case strings.Contains(h.Tokenizer, "dolma2-tokenizer-sigdig"): // Only its name tells it from dolma2, which has no BOS.
		preset = "dolma2_sigdig"
	default:
		return h, ""
	}
	return withBOS(h, h.EOS), fmt.Sprintf("OLMo-core's TokenizerConfig.%s() ends a document only where the id %d follows its EOS, "+
		"so it would take a whole shard for one", preset, h.EOS)
}

func (olmoCore) Paste(c *Corpus) (string, []string) {
	h := c.Header
	pad := h.Pad
	if pad == tokstream.None {
		pad = max(h.EOS, 0)
	}
	files := func(glob string) string { return fmt.Sprintf("sorted(glob(%s))", literal(glob)) }
	paths := func(split string) []string {
		lines := []string{"    paths=" + files(c.glob(split)) + ","}
		if c.Layout.MaskFiles {
			lines = append(lines, "    label_mask_paths="+files(formats.MaskPath(c.glob(split)))+",")
		}
		return lines
	}
	class, options := olmoDataset(c)
	lines := []string{
		"from glob import glob",
		"from olmo_core import data",
		fmt.Sprintf("tokenizer = data.TokenizerConfig(vocab_size=%d, eos_token_id=%s, bos_token_id=%s, pad_token_id=%d)",
			size(h), pythonID(h.EOS), pythonID(h.BOS), pad),
		"dataset = data." + class + "(",
	}
	lines = append(lines, paths(formats.Train)...)
	lines = append(lines, "    tokenizer=tokenizer,", fmt.Sprintf("    dtype=data.NumpyDatasetDType.%s,", c.Layout.Dtype))
	lines = append(append(lines, options...), ")")
	if len(c.Shards[formats.Val]) > 0 {
		lines = append(lines, "val_dataset = dataset.replace(")
		lines = append(append(lines, paths(formats.Val)...), ")")
	}
	return "For OLMo-core, put this in the training script. Use its tokenizer config, not a preset or from_hf.", lines
}

// olmoDataset reads rows as they are. It packs documents by the .csv.gz, which is right even where a scan for EOS is not.
func olmoDataset(c *Corpus) (class string, options []string) {
	const length = "    sequence_length=%d,"
	if c.Layout.SeqLen > 0 {
		return "NumpyFSLDatasetConfig", []string{fmt.Sprintf(length, c.Layout.SeqLen)}
	}
	seqLen := olmoSeqLen
	if c.Layout.MaskFiles { // No conversation is to be cut, and its packer wants a power of two.
		seqLen = max(seqLen, 1<<bits.Len64(uint64(c.Longest-1)))
	}
	return "NumpyPackedFSLDatasetConfig", []string{
		fmt.Sprintf(length, seqLen), "    long_doc_strategy=data.LongDocStrategy.fragment,", "    use_array_if_local=False,",
	}
}

func pythonID(id int64) string {
	if id == tokstream.None {
		return "None"
	}
	return fmt.Sprint(id)
}
