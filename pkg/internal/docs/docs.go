// Package docs has the one tokenized document that all the tools pass around,
// and reads it from a token stream, from JSONL with "ids" or from raw ids.
package docs

import (
	"tokpipe/pkg/internal/ids"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokstream"
)

// Doc is one document. Its slices lie in the buffers of whoever made it.
type Doc struct {
	// The ids, with their delimiters, and their mask. A record that is not yet encoded has none.
	tokstream.Doc
	// Record is the JSON that the document came in, if a later step writes that too.
	Record []byte
	// Line is the record's number in its input, or 0.
	Line int64
}

// Size is the bytes that d's slices hold.
func (d *Doc) Size() int { return len(d.IDs) + len(d.Loss) + len(d.Record) }

// AppendSlices appends d's slices one after another.
func (d *Doc) AppendSlices(dst []byte) []byte {
	return append(append(append(dst, d.IDs...), d.Loss...), d.Record...)
}

// SetSlices is the reverse of AppendSlices, given the lengths of the ids and the mask.
func (d *Doc) SetSlices(data []byte, ids, loss int) {
	d.IDs, d.Loss, d.Record = data[:ids], data[ids:ids+loss], data[ids+loss:]
}

// WithoutDelimiters returns the ids of d less those that h says were added, and the place of the first that is left.
func WithoutDelimiters(h *tokstream.Header, d *tokstream.Doc) (stored []byte, first int) {
	end := len(d.IDs) / h.Width
	if h.AddedBOS && end > 0 && int64(ids.At(d.IDs, h.Width, 0)) == h.BOS {
		first = 1
	}
	if h.AddedEOS && !d.OwnEOS && end > first && int64(ids.At(d.IDs, h.Width, end-1)) == h.EOS {
		end--
	}
	return d.IDs[first*h.Width : end*h.Width], first
}

// Batch is a run of documents. Its memory is reused when it is read into again.
type Batch struct {
	Docs []Doc
	// Counts is what was passed over in JSONL.
	Counts jsonl.Counts
	// Skipped has, for each document from JSONL, the lines that were passed over before it.
	Skipped []int64
	// Size is about how many bytes of input the documents took.
	Size int

	block tokstream.Block
	data  []byte
}

// Reset empties b.
func (b *Batch) Reset() {
	*b = Batch{Docs: b.Docs[:0], Skipped: b.Skipped[:0], block: b.block, data: b.data[:0]}
}

// KeepIDs stores ids in b, width bytes each, until the next Reset.
func (b *Batch) KeepIDs(ids []uint32, width int) []byte {
	start := len(b.data)
	b.data = tokstream.AppendIDs(b.data, ids, width)
	return b.data[start:]
}

// Keep stores what add appends in b, until the next Reset.
func (b *Batch) Keep(add func(dst []byte) []byte) []byte {
	start := len(b.data)
	b.data = add(b.data)
	return b.data[start:]
}

// KeepOpen stores r in b, as r.AppendOpen writes it, until the next Reset.
func (b *Batch) KeepOpen(r *jsonl.Record, without []string) []byte {
	start := len(b.data)
	b.data = r.AppendOpen(b.data, without...)
	return b.data[start:len(b.data):len(b.data)]
}
