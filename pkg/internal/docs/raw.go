package docs

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/ids"
	"tokpipe/pkg/tokstream"
)

const (
	rawReadSize = 256 << 10
	// longRun is the number of tokens at which CutLongRuns cuts, to bound memory.
	longRun = 1 << 22
)

// notRaw are the starts of files that are more than ids, and would be read as false tokens.
var notRaw = [][2]string{
	{"\x89TOKS\r\n", "a token stream: leave out --from raw"},
	{"\x93NUMPY", "a NumPy file: cut its header off, or use packbin cat"},
	{"\x88\xd8\x34\x01", "an llm.c shard: cut its header off with tail -c +1025, or use packbin cat"},
	{"\xa1\xd9\x34\x01", "an llm.c shard: cut its header off with tail -c +1025, or use packbin cat"},
}

// rawReader cuts raw ids into documents: after each EOS, or else before each BOS.
type rawReader struct {
	*Reader
	in        *store.Reader
	data      []byte
	seen      int   // tokens of data that hold no cut
	offset    int64 // of data, in tokens
	converter ids.Converter
}

func (r *Reader) openRaw(in *store.Reader) error {
	head, err := in.Peek(tokstream.MagicLength)
	if err != nil {
		return err
	}
	for _, file := range notRaw {
		if bytes.HasPrefix(head, []byte(file[0])) {
			return fmt.Errorf("%s: these are not bare ids but %s", in.Name, file[1])
		}
	}
	r.fill, r.part = (&rawReader{Reader: r, in: in}).fill, r.opt.Read.Part
	return r.describe()
}

func (r *rawReader) fill(b *Batch) error {
	held := len(r.data)
	r.data = slices.Grow(r.data, rawReadSize)
	n, readErr := r.in.Read(r.data[held : held+rawReadSize])
	r.data, b.Size = r.data[:held+n], n
	if err := r.cut(b); err != nil {
		return err
	}
	limit, atEnd := r.opt.Read.MaxRecord, readErr == io.EOF //nolint:errorlint // the io.Reader contract
	switch {
	case !r.opt.CutLongRuns && limit > 0 && int64(len(r.data)) > limit:
		return fmt.Errorf("%s has no delimiter for longer than --max-record; give the --eos and --dtype that made it", r.name)
	case atEnd && len(r.data)%r.opt.RawWidth != 0:
		return fmt.Errorf("%s: the input ends in the middle of an id: it is cut off, or --dtype is wrong", r.name)
	case atEnd && len(r.data) > 0:
		r.add(b, r.data)
	}
	return readErr
}

// cut moves the whole documents of r.data into b.
func (r *rawReader) cut(b *Batch) error {
	h, width, start := &r.Header, r.opt.RawWidth, 0
	for i := r.seen; i < len(r.data)/width; i++ {
		id, end := ids.At(r.data, width, i), i+1
		// BOS and EOS may be one token, and a document's first is then not its end.
		isEOS := h.AddedEOS && int64(id) == h.EOS && (!h.AddedBOS || i > start)
		isNextBOS := h.AddedBOS && !h.AddedEOS && int64(id) == h.BOS && i > start
		isTooLong := r.opt.CutLongRuns && end-start >= longRun
		switch {
		case id > h.MaxID:
			return fmt.Errorf("%s: at token %d: %w", r.name, r.offset+int64(i), r.tooLarge(id))
		case isNextBOS:
			end = i
		case !isEOS && !isTooLong:
			continue
		}
		r.add(b, r.data[start*width:end*width])
		start = end
	}
	if start > 0 {
		r.data = r.data[:copy(r.data, r.data[start*width:])]
	}
	r.seen, r.offset = len(r.data)/width, r.offset+int64(start)
	return nil
}

func (r *rawReader) add(b *Batch, raw []byte) {
	start := len(b.data)
	b.data = append(b.data, r.converter.Convert(raw, r.opt.RawWidth, r.Header.Width)...)
	b.Docs = append(b.Docs, Doc{Doc: tokstream.Doc{IDs: b.data[start:]}})
}
