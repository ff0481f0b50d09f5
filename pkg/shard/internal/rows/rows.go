// Package rows lays the documents of one split out in rows.
package rows

import (
	"bytes"

	"tokpipe/pkg/internal/corpus/index"
	"tokpipe/pkg/tokstream"
)

// Placement is a document on its way to a place.
type Placement struct {
	index.Entry
	// Number counts the input's documents from 0.
	Number int64
}

// Cut keeps the first n tokens of d.
func (d *Placement) Cut(n int64) { d.Tokens, d.TextBytes, d.OwnEOS = n, 0, false }

// Packer fills rows. Its callbacks must not keep their arguments.
type Packer struct {
	Width int
	// Row is the tokens in a row; 0 is one endless row.
	Row     int64
	BestFit bool
	// PadID fills rows up. Without one, a last row that is not full is dropped.
	PadID int64
	// Write gets the output in order. d is nil for padding.
	Write func(ids []byte, d *Placement) error
	// Placed gets each document that was kept, in the order of Add, with its offsets.
	Placed func(d *Placement) error

	// What the rows have cost: Padding tokens, the tokens Dropped from a last row that
	// was not full, and the documents that best-fit Divided for being longer than a row.
	Padding, Dropped, Divided int64

	written int64 // tokens
	padding []byte

	// The documents that wait, and their ids back to back.
	docs []Placement
	ids  []byte
}

// Add takes a document of at least one token.
func (p *Packer) Add(d *Placement, ids []byte) error {
	switch {
	case p.BestFit:
		p.hold(d, ids)
		if !p.windowIsFull() {
			return nil
		}
		return p.fitWindow()
	case p.Row == 0 || p.PadID != tokstream.None:
		return p.place(d, ids)
	}
	// A document waits until the row that it ends in is sure to be filled.
	start := p.written + p.heldTokens()
	if (start+d.Tokens)/p.Row*p.Row >= start {
		if err := p.release(start); err != nil {
			return err
		}
	}
	p.hold(d, ids)
	return nil
}

// Close deals with the last row.
func (p *Packer) Close() error {
	switch {
	case p.BestFit:
		return p.fitWindow()
	case p.Row == 0:
		return nil
	case p.PadID != tokstream.None:
		return p.fillRow()
	}
	end := p.written + p.heldTokens()
	p.Dropped = end % p.Row
	return p.release(end - p.Dropped)
}

func (p *Packer) hold(d *Placement, ids []byte) {
	p.docs, p.ids = append(p.docs, *d), append(p.ids, ids...)
}

func (p *Packer) heldTokens() int64 { return int64(len(p.ids) / p.Width) }

// release writes the documents that wait, up to the offset end, and forgets the rest.
func (p *Packer) release(end int64) error {
	ids := p.ids
	for i := 0; i < len(p.docs) && p.written < end; i++ {
		d := &p.docs[i]
		if d.Tokens > end-p.written {
			d.Cut(end - p.written)
		}
		size := d.Tokens * int64(p.Width)
		if err := p.place(d, ids[:size]); err != nil {
			return err
		}
		ids = ids[size:]
	}
	p.docs, p.ids = p.docs[:0], p.ids[:0]
	return nil
}

func (p *Packer) place(d *Placement, ids []byte) error {
	d.Start = p.written
	if err := p.write(ids, d); err != nil {
		return err
	}
	return p.Placed(d)
}

func (p *Packer) write(ids []byte, d *Placement) error {
	p.written += int64(len(ids) / p.Width)
	return p.Write(ids, d)
}

func (p *Packer) fillRow() error {
	n := (p.Row - p.written%p.Row) % p.Row
	if n == 0 {
		return nil
	}
	if p.padding == nil {
		p.padding = bytes.Repeat(tokstream.AppendIDs(nil, []uint32{uint32(p.PadID)}, p.Width), int(p.Row))
	}
	p.Padding += n
	return p.write(p.padding[:n*int64(p.Width)], nil)
}
