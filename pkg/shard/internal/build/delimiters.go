package build

import (
	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/internal/ids"
	"tokpipe/pkg/internal/mask"
	"tokpipe/pkg/tokstream"
)

// redelimiter turns the documents of one header into those that tokenize would have made under another.
// So a corpus holds no trace of the change, and every reader takes it as it takes any other.
type redelimiter struct {
	from, to tokstream.Header

	doc       docs.Doc
	ids, loss []byte
}

// apply takes a document that has ids. Its result is valid until the next call.
func (r *redelimiter) apply(d *docs.Doc) *docs.Doc {
	width := r.from.Width
	tokens := len(d.IDs) / width
	has := func(i int, id int64) bool { return int64(ids.At(d.IDs, width, i)) == id }

	// The text is the tokens from start up to end.
	start, end := 0, tokens
	if r.from.AddedBOS && has(0, r.from.BOS) {
		start++
	}
	hadEOS := r.from.AddedEOS && end > start && has(end-1, r.from.EOS)
	if hadEOS && !d.OwnEOS {
		end--
	}
	// A document that a budget cut has lost its EOS, and gets no other.
	isCut := r.from.AddedEOS && !hadEOS
	keepsEOS := r.from.AddedEOS && r.from.EOS == r.to.EOS
	ownEOS := r.to.AddedEOS && end > start && has(end-1, r.to.EOS) && (d.OwnEOS || !keepsEOS)

	r.ids = r.ids[:0]
	if r.to.AddedBOS {
		r.ids = ids.Append(r.ids, uint32(r.to.BOS), width)
	}
	shift := len(r.ids)/width - start
	r.ids = append(r.ids, d.IDs[start*width:end*width]...)
	if r.to.AddedEOS && !ownEOS && (!isCut || len(r.ids) == 0) {
		r.ids = ids.Append(r.ids, uint32(r.to.EOS), width)
	}
	r.doc = *d
	r.doc.IDs = r.ids
	r.doc.OwnEOS = ownEOS
	if len(d.Loss) > 0 {
		r.doc.Loss = r.shiftMask(d.Loss, tokens, shift)
	}
	return &r.doc
}

// shiftMask moves the mask of so many tokens to their places in r.ids. A BOS carries loss only if
// every token does, and an EOS that was added does if the token before it does.
func (r *redelimiter) shiftMask(old []byte, tokens, shift int) []byte {
	count := len(r.ids) / r.to.Width
	trainsAll := mask.Count(old, tokens) == tokens
	r.loss = mask.AppendClear(r.loss[:0], count)
	for i := range count {
		isBOS := i == 0 && r.to.AddedBOS
		if trainsAll || !isBOS && mask.Has(old, min(i-shift, tokens-1)) {
			mask.Set(r.loss, i, i+1)
		}
	}
	return r.loss
}
