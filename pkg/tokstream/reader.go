package tokstream

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"tokpipe/internal/jsonx"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/mask"
)

// Block is a run of documents. Its memory is reused when it is read into again.
type Block struct {
	Docs []Doc

	payload []byte
}

// Reader reads a token stream, or several joined by cat.
type Reader struct {
	src     *bufio.Reader
	name    string
	header  Header
	offset  int64 // of the frame being read
	sources []string
	totals  totals
	ended   bool
}

// NewReader reads the header from src, which errors call name.
func NewReader(src io.Reader, name string) (*Reader, error) {
	r := &Reader{src: bufio.NewReader(src), name: name}
	var err error
	if r.header, err = r.readHeader(); err != nil {
		return nil, err
	}
	return r, nil
}

// Header returns the stream's header.
func (r *Reader) Header() Header { return r.header }

// Next fills b with at least one document. It returns io.EOF only after an end
// record whose totals agree with what was read.
func (r *Reader) Next(b *Block) error {
	for {
		if r.ended {
			if err := r.nextStream(); err != nil {
				return err
			}
		}
		kind, err := r.readFrame(&b.payload)
		if err != nil {
			return err
		}
		switch {
		case kind == kindDocs && len(b.payload) > 0:
			return r.parseDocs(b)
		case kind == kindSource:
			r.sources = append(r.sources, string(b.payload))
		case kind == kindEnd && bytes.Equal(b.payload, r.totals.encode()):
			r.ended = true
		case kind == kindEnd:
			return r.damaged("the end record's totals differ from the documents before it")
		case kind < 'a' || kind > 'z': // a lower-case kind is safe to pass over
			return r.damaged(fmt.Sprintf("unexpected frame %q", kind))
		}
	}
}

func (r *Reader) nextStream() error {
	if _, err := r.src.Peek(1); err != nil {
		return err
	}
	h, err := r.readHeader()
	if err != nil {
		return err
	}
	if err := r.header.Compatible(h); err != nil {
		return fmt.Errorf("%s: the joined streams were %w", r.name, err)
	}
	return nil
}

func (r *Reader) readHeader() (h Header, err error) {
	var head [MagicLength + 1]byte
	n, err := io.ReadFull(r.src, head[:])
	switch {
	case n == 0 && errors.Is(err, io.EOF):
		return h, store.EmptyError(r.name)
	case !bytes.HasPrefix([]byte(magic), head[:min(n, MagicLength)]):
		if r.offset > 0 {
			return h, r.damaged("something else follows the end record")
		}
		return h, fmt.Errorf("%s: this is not a token stream; make one with tokenize", r.name)
	case err != nil:
		return h, r.readError(err)
	case head[MagicLength] != version:
		return h, fmt.Errorf("%s: this token stream has version %d, and this build reads version %d; upgrade tokpipe", r.name, head[MagicLength], version)
	}
	r.offset += int64(n)
	var payload []byte
	kind, err := r.readFrame(&payload)
	if err != nil {
		return h, err
	}
	if kind != kindHeader || jsonx.Unmarshal(payload, &h) != nil {
		return h, r.damaged("no header")
	}
	if err := h.check(); err != nil {
		return h, r.damaged(err.Error())
	}
	r.sources, r.totals, r.ended = []string{""}, totals{}, false
	return h, nil
}

func (r *Reader) readFrame(payload *[]byte) (kind byte, err error) {
	var head [frameHeaderSize]byte
	if _, err := io.ReadFull(r.src, head[:]); err != nil {
		return 0, r.readError(err)
	}
	if head[1]|head[2]|head[3] != 0 {
		return 0, r.damaged("no frame starts here")
	}
	size := int(binary.LittleEndian.Uint32(head[4:]))
	// The buffer grows with what arrives, so a damaged length cannot claim gigabytes.
	p := (*payload)[:0]
	for len(p) < size {
		step := min(size-len(p), max(len(p), 4*blockSize))
		p = slices.Grow(p, step)[:len(p)+step]
		if _, err := io.ReadFull(r.src, p[len(p)-step:]); err != nil {
			return 0, r.readError(err)
		}
	}
	if checksum(head[:], p) != binary.LittleEndian.Uint32(head[8:]) {
		return 0, r.damaged("wrong checksum")
	}
	*payload = p
	r.offset += int64(frameHeaderSize + size)
	return head[0], nil
}

func (r *Reader) parseDocs(b *Block) error {
	b.Docs = b.Docs[:0]
	for p := b.payload; len(p) > 0; {
		if len(p) < docHeaderSize {
			return r.damaged("a block ends inside a document")
		}
		field := func(i int) int { return int(binary.LittleEndian.Uint32(p[4*i:])) }
		source, tokens, textBytes, flags := field(0), field(1), field(2), field(3)
		end := docHeaderSize + tokens*r.header.Width
		if end > len(p) || source >= len(r.sources) {
			return r.damaged("a document's length or source is out of range")
		}
		if flags&^(flagOwnEOS|flagMasked) != 0 {
			return fmt.Errorf("%s: this token stream uses a feature that this build lacks; upgrade tokpipe", r.name)
		}
		b.Docs = append(b.Docs, Doc{})
		d := &b.Docs[len(b.Docs)-1]
		d.Source = r.sources[source]
		d.IDs = p[docHeaderSize:end:end]
		d.TextBytes = textBytes
		d.OwnEOS = flags&flagOwnEOS != 0
		p = p[end:]
		if flags&flagMasked != 0 {
			size := mask.Size(tokens)
			if size == 0 || size > len(p) || !mask.Fits(p[:size], tokens) {
				return r.damaged("a document's mask does not fit its ids")
			}
			d.Loss = p[:size:size]
			p = p[size:]
		}
		r.totals.add(tokens, textBytes)
	}
	return nil
}

func (r *Reader) readError(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // io.ReadFull's own two
		return store.Locate(r.name, store.CutOff("the token stream has no end record: its writer died, or it is cut off; copy or make it again"))
	}
	return err
}

func (r *Reader) damaged(problem string) error {
	return fmt.Errorf("%s: the token stream is damaged near byte %d (%s); make it again", r.name, r.offset, problem)
}
