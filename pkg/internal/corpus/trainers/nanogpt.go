package trainers

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/tokstream"
)

// nanoGPT takes windows at random offsets, so it looks for no documents.
type nanoGPT struct{ easy }

func (nanoGPT) Facts() Facts {
	return Facts{Name: "nanogpt", Format: "bin", NeedsVal: true, IgnoresMasks: true, Extra: "meta.pkl"}
}

func (nanoGPT) Check(l formats.Layout) error {
	if l.Name != "" || l.ShardTokens > 0 {
		return errors.New("nanoGPT reads only train.bin and val.bin: leave out --name and --shard-tokens")
	}
	if l.Dtype != "" && l.Dtype != formats.Uint16 {
		return fmt.Errorf("nanoGPT reads uint16, and would take these %s ids for noise: use a tokenizer of at most 65,536 ids, "+
			"or --format bin and change the dtype in its np.memmap calls", l.Dtype)
	}
	return nil
}

func (nanoGPT) Doubt(l formats.Layout, h tokstream.Header, named bool) string {
	switch {
	case named || l.Dtype != "" || !isKnown(h) || isGPT2(h):
		return ""
	case isWide(h):
		return fmt.Sprintf("ids up to %d are written as uint32, and nanoGPT reads uint16: change the dtype in its np.memmap calls, "+
			"and its vocab_size to %d (--dtype uint32 silences this)", h.MaxID, size(h))
	}
	return "nanoGPT assumes GPT-2's vocabulary unless it finds a meta.pkl: --format nanogpt writes one (--dtype uint16 silences this)"
}

// Extra is a pickle of {"vocab_size": N}. GPT-2 gets none, since sample.py decodes as GPT-2 only without the file.
func (nanoGPT) Extra(h tokstream.Header) []byte {
	if isGPT2(h) {
		return nil
	}
	const dictWithKey, setItemAndStop = "\x80\x02}X\x0a\x00\x00\x00vocab_sizeJ", "s."
	return append(binary.LittleEndian.AppendUint32([]byte(dictWithKey), h.MaxID+1), setItemAndStop...)
}

func (nanoGPT) Paste(c *Corpus) (string, []string) {
	where := "For nanoGPT, run this in its folder."
	switch {
	case isGPT2(c.Header):
	case c.Named:
		where += " Its sample.py will need this tokenizer's encode and decode."
	default:
		where += " It needs a meta.pkl for this vocabulary, which --format nanogpt writes."
	}
	// Its options are cut at each "=", and then read as Python if they can be.
	dir := c.Dir
	if strings.Contains(dir, "=") {
		dir = strings.ReplaceAll(literal(dir), "=", `\x3d`)
	}
	return where, []string{"python train.py --dataset=" + shellWord(dir)}
}
