// Package source reads documents from token streams, JSONL with "ids", and raw ids.
package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/ids"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokstream"
)

// Reader reads inputs in turn, and passes on only ids that their header allows.
type Reader struct {
	// RawWidth is the bytes of a raw id, or 0 to tell streams from JSONL by their first bytes.
	RawWidth int
	Options  jsonl.ReadOptions
	// Describe gives the header of input that has none. A VocabSize of 0 means
	// that no tokenizer is known, and MaxID is then the most that can be stored.
	Describe func() (tokstream.Header, error)
	// Begin is called once, before the first Visit.
	Begin func(tokstream.Header) error
	// Visit must not keep the document's ids.
	Visit func(tokstream.Doc) error

	// Counts is what was passed over in JSONL.
	Counts jsonl.Counts

	header *tokstream.Header
}

// Read reads the files at paths; "-" is stdin.
func (r *Reader) Read(ctx context.Context, paths []string) error {
	for _, path := range paths {
		if err := r.readFile(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) readFile(ctx context.Context, path string) error {
	in, err := store.Open(ctx, path, nil)
	if err != nil {
		return err
	}
	defer in.Close()
	head, err := in.Peek(tokstream.MagicLength)
	switch {
	case err != nil:
		return err
	case len(head) == 0:
		return fmt.Errorf("%s: the input is empty, so whatever should have written it failed", in.Name)
	case r.RawWidth > 0:
		return r.readRaw(in, head)
	case head[0] == 0x89: // also a stream that is cut off inside its magic
		return r.readStream(in)
	}
	if start, _ := in.Peek(64); isBinary(start) {
		return fmt.Errorf("%s: this is neither a token stream nor JSONL; for bare ids, pass --from raw and --dtype", in.Name)
	}
	return r.readJSONL(in)
}

// isBinary leaves to the JSONL reader the kinds of file that it can name.
func isBinary(head []byte) bool {
	for _, known := range []string{"{", "\x00{", "\xff\xfe", "\xfe\xff", "PAR1", "BZh", "\xfd7zXZ"} {
		if bytes.HasPrefix(head, []byte(known)) {
			return false
		}
	}
	return bytes.ContainsFunc(head, func(c rune) bool { return c < '\t' })
}

func (r *Reader) begin(name string, h tokstream.Header) error {
	if r.header == nil {
		r.header = &h
		return r.Begin(h)
	}
	if err := r.header.Compatible(h); err != nil {
		return fmt.Errorf("%s and the input before it were %w", name, err)
	}
	return nil
}

func (r *Reader) beginDescribed(name string) error {
	h, err := r.Describe()
	if err != nil {
		return err
	}
	return r.begin(name, h)
}

func (r *Reader) readStream(in *store.Reader) error {
	stream, err := tokstream.NewReader(in, in.Name)
	if err != nil {
		return err
	}
	h := stream.Header()
	if err := r.begin(in.Name, h); err != nil {
		return err
	}
	var block tokstream.Block
	for number := 0; ; {
		if err := stream.Next(&block); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, d := range block.Docs {
			if i := ids.FirstAbove(d.IDs, h.Width, h.MaxID); i >= 0 {
				return fmt.Errorf("%s: document %d has the id %d, and the stream's header allows up to %d; make the stream again",
					in.Name, number, ids.At(d.IDs, h.Width, i), h.MaxID)
			}
			if err := r.Visit(d); err != nil {
				return err
			}
			number++
		}
	}
}

// tooLarge explains an id above the described header's largest.
func (r *Reader) tooLarge(id any) error {
	if h := r.header; h.VocabSize > 0 {
		return fmt.Errorf("the id %v is above %d, the largest of %s; name the tokenizer that made it with -t", id, h.MaxID, h.Tokenizer)
	}
	return fmt.Errorf("the id %v does not fit a type that ends at %d; name the tokenizer with -t, or another type with --dtype", id, r.header.MaxID)
}
