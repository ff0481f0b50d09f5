// Package tokstream reads and writes token streams: tokenized documents in
// checksummed frames, with an end record that proves the stream whole.
// docs/token-stream.md has the byte layout.
package tokstream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

const (
	magic   = "\x89TOKS\r\n"
	version = 1

	frameHeaderSize = 12 // kind, three zeros, payload length, CRC-32C
	docHeaderSize   = 16 // source, tokens, text bytes, flags
	maxPayload      = 1<<32 - 1

	kindHeader = 'H'
	kindSource = 'S'
	kindDocs   = 'D'
	kindEnd    = 'E'

	flagOwnEOS = 1
	flagMasked = 2 // The document's mask follows its ids.
)

// MagicLength is how many bytes IsStream needs.
const MagicLength = len(magic)

// IsStream reports whether head is the start of a token stream.
func IsStream(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// None stands for a token that the tokenizer does not have.
const None = -1

// Header says which tokenizer made a stream, and how.
type Header struct {
	// Tokenizer is a Hub or tiktoken name, or a file's base name.
	Tokenizer string `json:"name"`
	// SHA256 is that of the tokenizer's file, in hex.
	SHA256    string `json:"sha256"`
	VocabSize int    `json:"vocab_size"`
	MaxID     uint32 `json:"max_id"`
	// Width is 2 or 4 bytes an id.
	Width int `json:"id_width"`
	// BOS, EOS and Pad are ids, or None.
	BOS int64 `json:"bos_id"`
	EOS int64 `json:"eos_id"`
	Pad int64 `json:"pad_id"`
	// AddedBOS says that each document starts with BOS, and AddedEOS that each ends with EOS.
	AddedBOS bool `json:"added_bos"`
	AddedEOS bool `json:"added_eos"`
}

// WidthFor is the narrowest Width that holds maxID.
func WidthFor(maxID uint32) int {
	if maxID <= 0xffff {
		return 2
	}
	return 4
}

// Compatible says why documents made under h and under other cannot share a stream, or returns nil.
func (h Header) Compatible(other Header) error {
	if h.SHA256 != other.SHA256 {
		return fmt.Errorf("made with different tokenizers, %s (%.12s) and %s (%.12s); use one -t for all",
			h.Tokenizer, h.SHA256, other.Tokenizer, other.SHA256)
	}
	other.Tokenizer = h.Tokenizer
	// Only a file beside the tokenizer may name the pad token, and no id of a stream depends on it.
	other.Pad = h.Pad
	butEOS := other
	butEOS.AddedEOS = h.AddedEOS
	if h != other && h == butEOS {
		return errors.New("made with different delimiters; use the same --eos for all, also with tokenize --chat, which adds none unless told")
	}
	if h != other {
		return errors.New("made with different delimiters or id widths; use the same --bos, --eos and --dtype for all")
	}
	return nil
}

func (h Header) check() error {
	validID := func(id int64, needed bool) bool { return id == None && !needed || id >= 0 && id <= int64(h.MaxID) }
	if h.Width != 2 && h.Width != 4 || h.Width < WidthFor(h.MaxID) {
		return fmt.Errorf("ids up to %d do not go with a width of %d bytes", h.MaxID, h.Width)
	}
	if !validID(h.BOS, h.AddedBOS) || !validID(h.EOS, h.AddedEOS) || !validID(h.Pad, false) {
		return errors.New("a delimiter's id is out of range")
	}
	return nil
}

// Doc is one document, with its delimiters.
type Doc struct {
	// Source is the record's "_source", or empty.
	Source string
	// IDs are little-endian, Header.Width bytes each.
	IDs []byte
	// TextBytes is the length of the text that the ids came from.
	TextBytes int
	// OwnEOS says that the final EOS was part of the text, so none was added.
	OwnEOS bool
	// Loss is the mask: a bit for each id, from the lowest bit of the first byte, that
	// is set where the id carries loss. Its spare bits are zero. If it is empty, every id does.
	Loss []byte
}

type totals struct{ docs, tokens, textBytes uint64 }

func (t *totals) add(tokens, textBytes int) {
	t.docs++
	t.tokens += uint64(tokens)
	t.textBytes += uint64(textBytes)
}

func (t totals) encode() []byte {
	le := binary.LittleEndian
	return le.AppendUint64(le.AppendUint64(le.AppendUint64(nil, t.docs), t.tokens), t.textBytes)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers a frame's kind and length as well as its payload.
func checksum(frameHeader, payload []byte) uint32 {
	return crc32.Update(crc32.Checksum(frameHeader[:8], castagnoli), castagnoli, payload)
}
