package tokstream

import (
	"encoding/binary"
	"fmt"
	"io"

	"tokpipe/internal/jsonx"
	"tokpipe/internal/store"
)

// blockSize is where a block is cut. It depends on the documents alone, never
// on timing, so the same documents give the same bytes.
const blockSize = 128 << 10

// Writer writes one token stream.
type Writer struct {
	w          io.Writer
	width      int
	block      []byte // a frame of documents, its header not yet filled in
	sources    map[string]uint32
	lastSource string
	lastIndex  uint32
	totals     totals
}

// NewWriter writes the stream's header to w.
func NewWriter(w io.Writer, h Header) (*Writer, error) {
	if err := h.check(); err != nil {
		return nil, err
	}
	payload, err := jsonx.Marshal(h)
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(append(append([]byte(magic), version), frame(kindHeader, payload)...)); err != nil {
		return nil, err
	}
	return &Writer{w: w, width: h.Width, block: make([]byte, frameHeaderSize), sources: map[string]uint32{"": 0}}, nil
}

// Write adds a document.
func (w *Writer) Write(d Doc) error {
	tokens := len(d.IDs) >> (w.width / 2) // The width is 2 or 4, and a shift is cheaper than a division.
	if tokens*w.width != len(d.IDs) || len(d.IDs) > maxPayload-2*blockSize || uint64(d.TextBytes) > maxPayload {
		return fmt.Errorf("a token stream cannot hold a document of %d bytes of ids and %d of text", len(d.IDs), d.TextBytes)
	}
	if d.Source != w.lastSource {
		index, known := w.sources[d.Source]
		if !known {
			index = uint32(len(w.sources))
			w.sources[d.Source] = index
			if _, err := w.w.Write(frame(kindSource, []byte(d.Source))); err != nil {
				return err
			}
		}
		w.lastSource, w.lastIndex = d.Source, index
	}
	var flags uint32
	if d.OwnEOS {
		flags = flagOwnEOS
	}
	le := binary.LittleEndian
	block := le.AppendUint32(le.AppendUint32(w.block, w.lastIndex), uint32(tokens))
	block = le.AppendUint32(le.AppendUint32(block, uint32(d.TextBytes)), flags)
	w.block = append(block, d.IDs...)
	w.totals.add(tokens, d.TextBytes)
	if len(w.block) >= blockSize {
		return w.flush()
	}
	return nil
}

// Close writes the end record. Do not call it after a failure: a stream without one is how the reader learns.
func (w *Writer) Close() error {
	if err := w.flush(); err != nil {
		return err
	}
	return store.WriteLast(w.w, frame(kindEnd, w.totals.encode()))
}

func (w *Writer) flush() error {
	if len(w.block) == frameHeaderSize {
		return nil
	}
	_, err := w.w.Write(seal(kindDocs, w.block))
	w.block = w.block[:frameHeaderSize]
	return err
}

func frame(kind byte, payload []byte) []byte {
	return seal(kind, append(make([]byte, frameHeaderSize), payload...))
}

// seal fills in the header at the start of f.
func seal(kind byte, f []byte) []byte {
	binary.LittleEndian.PutUint32(f, uint32(kind))
	binary.LittleEndian.PutUint32(f[4:], uint32(len(f)-frameHeaderSize))
	binary.LittleEndian.PutUint32(f[8:], checksum(f, f[frameHeaderSize:]))
	return f
}
