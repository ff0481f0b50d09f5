package build

import (
	"cmp"
	"errors"
	"fmt"

	"tokpipe/internal/human"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/manifest"
)

// Short is how many tokens are lacking from the part's share of MaxTokens.
func (b *Builder) Short() int64 {
	if b.cfg.MaxTokens == 0 {
		return 0
	}
	return b.left
}

// Finish ends the rows, and puts the corpus in its place with Manifest.Meta in it.
func (b *Builder) Finish() error {
	m := &b.Manifest
	for split := range b.packers {
		p := &b.packers[split]
		if err := p.Close(); err != nil {
			return err
		}
		m.Padding, m.Dropped, b.Divided = m.Padding+p.Padding, m.Dropped+p.Dropped, b.Divided+p.Divided
	}
	b.UpdateCounts()
	if m.Masked {
		m.Trained = m.TotalTokens - b.untrained
	}
	m.TotalTokens += m.Padding
	if b.unknown {
		m.Tokenizer.MaxID, m.Tokenizer.VocabSize = b.largest, int(b.largest)+1
	}
	if m.Part == nil && (b.next > 0 || m.Removed != manifest.Removed{} || b.dir != nil || b.cfg.Part.Whole()) {
		if err := b.checkSplits(); err != nil {
			return err
		}
	}
	if m.OverlongDocs > 0 && m.Settings.Overlong == "" {
		b.cfg.Warn(fmt.Sprintf("dropped %s with masks for being longer than a row of %s: raise --seq-len, or pass --overlong truncate or split (--overlong drop silences this)",
			human.Plural(m.OverlongDocs, "document"), human.Exact(b.row)))
	}
	if b.metBudget && b.left > 0 {
		b.cfg.Warn(fmt.Sprintf("the corpus is %s short of --max-tokens, which cut a document with a mask: that many of it were dropped for having no loss",
			human.Plural(b.left, "token")))
	}
	if short := b.Short(); short > 0 && !b.metBudget && b.cfg.Part.Whole() {
		b.cfg.Warn(fmt.Sprintf("--max-tokens asks for %s, and the input gave only %s: add input, or lower it",
			human.Plural(b.cfg.MaxTokens, "token"), human.Exact(b.cfg.MaxTokens-short)))
	}
	if b.dir == nil {
		return b.out.Flush()
	}
	if err := b.dir.commit(); err != nil || m.Part != nil {
		return err
	}
	b.warnOfTrainers()
	return nil
}

func (b *Builder) checkSplits() error {
	m := &b.Manifest
	short := func(split int) error {
		if n := b.packers[split].Dropped; n > 0 {
			return fmt.Errorf("its %s do not fill a row of %s: pass --pad, or a smaller --seq-len", human.Plural(n, "token"), human.Exact(m.Row()))
		}
		return nil
	}
	switch {
	case b.next == 0 && b.metBudget:
		return fmt.Errorf("--max-tokens %s ends before the first token that carries loss: raise it", human.Exact(b.cfg.MaxTokens))
	case b.next == 0 && m.OverlongDocs > 0:
		return fmt.Errorf("no document with loss fits a row of %s: raise --seq-len, or pass --overlong truncate or split", human.Plural(b.row, "token"))
	case b.next == 0 && m.TruncatedDocs > 0:
		return fmt.Errorf("no document has loss in its first %s: raise --seq-len", human.Plural(b.row, "token"))
	case b.next == 0 && m.NoLossRows > 0:
		return errors.New("no token of the input carries loss: see what its masks train with tokenize --decode, or pass --drop-mask")
	case b.next == 0:
		return errors.New("the input has no documents")
	case m.Splits[formats.Train].Docs == 0:
		return fmt.Errorf("nothing is left for training: %w", cmp.Or(short(0), errors.New("lower --val-fraction")))
	case m.Splits[formats.Val].Docs > 0:
	case m.Settings.ValFraction > 0:
		b.cfg.Warn(fmt.Sprintf("there is no validation file: %v", cmp.Or(short(1), errors.New("no document was chosen; raise --val-fraction"))))
	case b.rules.Batched || m.Settings.TrainerFacts().NeedsVal:
		b.cfg.Warn("this trainer needs a validation shard too: make one with --val-fraction")
	}
	return nil
}
