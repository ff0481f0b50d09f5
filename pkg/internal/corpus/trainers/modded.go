package trainers

import (
	"errors"
	"fmt"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/tokstream"
)

// modded is modded-nanogpt, whose train_gpt.py is written for one tokenizer and for documents as long as FineWeb's.
type modded struct{ easy }

// A validation run takes moddedValBatches batches of moddedValBatch tokens. The loader wants moddedSpare more in each shard.
const (
	moddedValBatch   = 1 << 21
	moddedValBatches = 5
	moddedSpare      = 2
)

func (modded) Facts() Facts { return Facts{Name: "modded-nanogpt", Format: "llmc", NeedsVal: true} }

func (modded) Check(l formats.Layout) error {
	if l.SeqLen > 0 {
		return errors.New("modded-nanogpt fills its batches with documents itself: leave out --seq-len")
	}
	if l.Dtype != "" && l.Dtype != formats.Uint16 {
		return fmt.Errorf("modded-nanogpt reads uint16, not these %s ids: use GPT-2's tokenizer, or --format llm.c", l.Dtype)
	}
	return nil
}

func (modded) Delimit(h tokstream.Header, _ int64) (tokstream.Header, string) {
	first := firstID(h)
	switch {
	case first == gpt2EOS:
		return h, ""
	case first == tokstream.None && !isGPT2(h):
		return h, fmt.Sprintf("modded-nanogpt finds documents by the id %d, and no delimiter is known to be in front of these", gpt2EOS)
	}
	why := fmt.Sprintf("modded-nanogpt finds documents by the id %d, and these start with %s", gpt2EOS, describeID(first))
	if size(h) != gpt2Size || h.EOS != gpt2EOS && !isGPT2(h) {
		return h, why + fmt.Sprintf(": use GPT-2's tokenizer and its EOS, or set BOS_ID = %d in train_gpt.py", first)
	}
	h.BOS = tokstream.None
	h.AddedBOS = false
	return withEOS(h, gpt2EOS), why
}

func (modded) Doubt(_ formats.Layout, h tokstream.Header, _ bool) string {
	if !isKnown(h) || size(h) <= gpt2Padded {
		return ""
	}
	return fmt.Sprintf("modded-nanogpt has a vocab_size of %d in train_gpt.py, and these ids need %d", gpt2Size, size(h))
}

func (modded) Review(c *Corpus) (warnings []string) {
	if b := c.Crowding.firstOverflow(); b != nil {
		warning := fmt.Sprintf("modded-nanogpt has room for %d documents in a batch of %s tokens, and these are so short that one may get %d: "+
			"set the TRAIN_MAX_NUM_DOCS that packbin info prints", b.table-1, human.Exact(b.tokens), b.most)
		if !c.Named {
			warning += " (--format llm.c silences this)"
		}
		warnings = append(warnings, warning)
	}
	// The rest stops the trainer at its start, so only those who named it are told.
	if !c.Named {
		return warnings
	}
	if train := c.Shards[formats.Train]; len(train) == 1 {
		warnings = append(warnings, fmt.Sprintf("modded-nanogpt needs two training shards, and there is one: pass --shard-tokens %d", max(train[0].Tokens/2, 1)))
	}
	if len(c.Shards[formats.Val]) > 0 && valBatches(c) < moddedValBatches {
		cure := "raise --val-fraction"
		if c.Layout.ShardTokens < moddedValBatch+moddedSpare {
			cure += " and --shard-tokens, since a batch comes from one shard"
		}
		if valBatches(c) > 0 {
			cure += ", or set the val_tokens that packbin info prints"
		}
		warnings = append(warnings, fmt.Sprintf("modded-nanogpt validates on %d batches of %s tokens, and the validation shards fill %d: %s",
			moddedValBatches, human.Exact(moddedValBatch), valBatches(c), cure))
	}
	return warnings
}

// valBatches counts the batches that the loader gets from the validation shards.
func valBatches(c *Corpus) (batches int64) {
	for _, shard := range c.Shards[formats.Val] {
		batches += max(shard.Tokens-moddedSpare, 0) / moddedValBatch
	}
	return batches
}

func (modded) Paste(c *Corpus) (string, []string) {
	where := "For modded-nanogpt, put each line in place of its like in train_gpt.py."
	lines := []string{"train_files: str = " + literal(c.glob(formats.Train)), "val_files: str = " + literal(c.glob(formats.Val))}
	switch batches := valBatches(c); {
	case batches == 0 && len(c.Shards[formats.Val]) > 0:
		where += fmt.Sprintf(" It needs a validation shard of at least %s tokens.", human.Exact(moddedValBatch+moddedSpare))
	case batches > 0 && batches < moddedValBatches:
		lines = append(lines, fmt.Sprintf("val_tokens: int = %d", batches*moddedValBatch))
	}
	if len(c.Shards[formats.Train]) == 1 {
		where += " It needs two training shards: lower --shard-tokens."
	}
	if size(c.Header) > gpt2Padded {
		where += fmt.Sprintf(" Its vocab_size must be %d.", size(c.Header))
	}
	if first := firstID(c.Header); first != gpt2EOS && first != tokstream.None {
		lines = append(lines, fmt.Sprintf("BOS_ID = %d", first))
	}
	if c.Crowding.firstOverflow() != nil {
		var entries []string
		for _, b := range c.Crowding.batches {
			entries = append(entries, fmt.Sprintf("%d: %d", b.tokens, b.neededTable()))
		}
		lines = append(lines, "TRAIN_MAX_NUM_DOCS = {"+strings.Join(entries, ", ")+"}")
	}
	return where, lines
}
