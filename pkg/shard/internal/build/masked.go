package build

import (
	"cmp"
	"errors"
	"fmt"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/internal/ids"
	"tokpipe/pkg/internal/mask"
)

// admitMask returns the mask that d is to be stored with, which may be none, or refuses to lose it.
func (b *Builder) admitMask(d *docs.Doc, tokens int) ([]byte, error) {
	const cure = "choose --format parquet, olmo, bin, npy or pt, or pass --drop-mask to train on every token"
	switch {
	case b.cfg.DropMask:
		b.Unmasked++
		return nil, nil
	case b.keepsMasks:
		b.checkEOS(d.IDs, tokens)
		return d.Loss, nil
	case mask.Count(d.Loss, tokens) == tokens: // It says nothing that could be lost.
		return nil, nil
	case b.dir == nil:
		return nil, errors.New("the input has loss masks, which bare ids would lose: name a folder with -o, or pass --drop-mask to train on every token")
	}
	return nil, fmt.Errorf("the input has loss masks, which the loader of --format %s does not read: %s",
		cmp.Or(b.Manifest.Settings.Trainer, b.Manifest.Format), cure)
}

// checkEOS warns once of a document whose first EOS is not its end, as is usual in a conversation.
func (b *Builder) checkEOS(stored []byte, tokens int) {
	for i := 0; i < tokens && b.watchEOS; i++ {
		isEOS := int64(ids.At(stored, b.width, i)) == b.Manifest.Tokenizer.EOS
		if isEOS != (i == tokens-1) {
			b.watchEOS = false
			b.cfg.Warn(formats.EOSWarning)
		}
	}
}

// packMasked packs b.doc, which has a mask and these ids. A part keeps everything, so that merge does the counting.
func (b *Builder) packMasked(stored []byte) error {
	d := &b.doc
	packer := &b.packers[d.Split]
	switch {
	case b.Manifest.Part == nil && b.dropsNoLoss(0, d.Tokens):
		return nil
	case b.row == 0:
		return packer.Add(b.numbered(d), stored)
	case b.overlong() != manifest.Split:
		return packer.AddWhole(b.numbered(d), stored)
	case packer.BestFit || b.rules.Table:
		return b.packTrainedPieces(stored)
	}
	// A loader may read a flat file from any offset, so a piece without loss is still the context of the next.
	return packer.Add(b.numbered(d), stored)
}

// packTrainedPieces splits b.doc for rows that are trained one by one. Each piece that would start a row has to
// carry loss, so that every row does. Those that do not are dropped, and what lies between them is a document each.
func (b *Builder) packTrainedPieces(stored []byte) error {
	d := &b.doc
	packer := &b.packers[d.Split]
	var kept int64
	for at := (b.row - packer.Column()) % b.row; at < d.Tokens; at += b.row {
		end := min(at+b.row, d.Tokens)
		if !b.dropsNoLoss(at, end) {
			continue
		}
		if err := b.packPart(stored, kept, at); err != nil {
			return err
		}
		kept = end
	}
	return b.packPart(stored, kept, d.Tokens)
}

// dropsNoLoss counts the tokens of b.doc from start up to end as dropped, if none of them carries loss.
func (b *Builder) dropsNoLoss(start, end int64) bool {
	if mask.CountIn(b.doc.Loss, int(start), int(end)) > 0 {
		return false
	}
	b.Manifest.NoLossRows++
	b.Manifest.NoLossTokens += end - start
	return true
}

// packPart packs the tokens of b.doc from start up to end as a document.
func (b *Builder) packPart(stored []byte, start, end int64) error {
	if start == end {
		return nil
	}
	part := b.doc
	if end-start < part.Tokens {
		part.Cut(end - start)
		b.partMask = mask.AppendPart(b.partMask[:0], part.Loss, int(start), int(end))
		part.Loss = b.partMask
	}
	width := int64(b.Manifest.Dtype.Width())
	return b.packers[part.Split].Add(b.numbered(&part), stored[start*width:end*width])
}
