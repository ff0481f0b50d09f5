package source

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
	// rawDocTokens is where a run of raw ids with no delimiter in it is cut, to bound memory.
	rawDocTokens = 1 << 22
)

// headers are the starts of files that are more than ids, and would be read as false tokens.
var headers = [][2]string{
	{"\x89TOKS\r\n", "a token stream: leave out --from raw"},
	{"\x93NUMPY", "a NumPy file: cut its header off, or use packbin cat"},
	{"\x88\xd8\x34\x01", "an llm.c shard: cut its header off with tail -c +1025, or use packbin cat"},
	{"\xa1\xd9\x34\x01", "an llm.c shard: cut its header off with tail -c +1025, or use packbin cat"},
}

func (r *Reader) readRaw(in *store.Reader, head []byte) error {
	for _, header := range headers {
		if bytes.HasPrefix(head, []byte(header[0])) {
			return fmt.Errorf("%s: these are not bare ids but %s", in.Name, header[1])
		}
	}
	if err := r.beginDescribed(in.Name); err != nil {
		return err
	}
	cutter := rawCutter{Reader: r, name: in.Name}
	for {
		held := len(cutter.data)
		cutter.data = slices.Grow(cutter.data, rawReadSize)
		n, readErr := in.Read(cutter.data[held : held+rawReadSize])
		cutter.data = cutter.data[:held+n]
		if err := cutter.cut(); err != nil {
			return err
		}
		if readErr == io.EOF { //nolint:errorlint // the io.Reader contract
			return cutter.finish()
		} else if readErr != nil {
			return readErr
		}
	}
}

// rawCutter cuts raw ids into documents: after each EOS, or else before each BOS.
type rawCutter struct {
	*Reader
	name      string
	data      []byte
	seen      int   // tokens of data that hold no cut
	offset    int64 // of data, in tokens
	converter ids.Converter
}

func (c *rawCutter) cut() error {
	h, width, start := c.header, c.RawWidth, 0
	for i := c.seen; i < len(c.data)/width; i++ {
		end := i + 1
		switch id := ids.At(c.data, width, i); {
		case id > h.MaxID:
			return fmt.Errorf("%s: at token %d: %w", c.name, c.offset+int64(i), c.tooLarge(id))
		case h.AddedBOS && !h.AddedEOS && int64(id) == h.BOS && i > start:
			end = i
		case (!h.AddedEOS || int64(id) != h.EOS || h.AddedBOS && i == start) && end-start < rawDocTokens:
			continue
		}
		if err := c.visit(c.data[start*width : end*width]); err != nil {
			return err
		}
		start = end
	}
	if start > 0 {
		c.data = c.data[:copy(c.data, c.data[start*width:])]
	}
	c.seen, c.offset = len(c.data)/width, c.offset+int64(start)
	return nil
}

func (c *rawCutter) finish() error {
	if len(c.data)%c.RawWidth != 0 {
		return fmt.Errorf("%s: the input ends in the middle of an id: it is cut off, or --dtype is wrong", c.name)
	}
	if len(c.data) == 0 {
		return nil
	}
	return c.visit(c.data)
}

func (c *rawCutter) visit(p []byte) error {
	return c.Visit(tokstream.Doc{IDs: c.converter.Convert(p, c.RawWidth, c.header.Width)})
}
