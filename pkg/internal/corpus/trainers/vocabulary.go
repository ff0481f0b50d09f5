package trainers

import (
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/tokstream"
)

// The numbers that the trainers have in their source.
const (
	gpt2Size = 50257
	gpt2EOS  = 50256
	// gpt2Padded is the size of the embedding that Karpathy's trainers give GPT-2.
	gpt2Padded = 50304

	llama3Size = 128256
	llama3BOS  = 128000
)

// size is the rows that an embedding needs for the ids of h.
func size(h tokstream.Header) int64 { return int64(h.MaxID) + 1 }

// isKnown is false for ids whose tokenizer nobody named.
func isKnown(h tokstream.Header) bool { return h.SHA256 != "" }

// A vocabulary is known by its size and its EOS, since it goes by many names and comes in many files.

func isGPT2(h tokstream.Header) bool {
	return isKnown(h) && size(h) == gpt2Size && (h.EOS == gpt2EOS || h.EOS == tokstream.None)
}

func isLlama3(h tokstream.Header) bool {
	return isKnown(h) && size(h) == llama3Size && (h.EOS >= llama3BOS || h.EOS == tokstream.None)
}

func isWide(h tokstream.Header) bool { return h.MaxID > formats.Uint16.Max() }

// withBOS is h for documents that start with id.
func withBOS(h tokstream.Header, id int64) tokstream.Header {
	h.BOS = id
	h.AddedBOS = true
	return h
}

// withEOS is h for documents that end with id. It is h if the id is None.
func withEOS(h tokstream.Header, id int64) tokstream.Header {
	if id != tokstream.None {
		h.EOS = id
		h.AddedEOS = true
	}
	return h
}

// firstID is the delimiter that a DelimiterFirst format stores in front of each document, or None.
func firstID(h tokstream.Header) int64 {
	switch {
	case h.AddedBOS:
		return h.BOS
	case h.AddedEOS:
		return h.EOS
	}
	return tokstream.None
}

// delimitFirst is the Delimit of a trainer that takes any delimiter in front.
func delimitFirst(h tokstream.Header) (tokstream.Header, string) {
	if firstID(h) != tokstream.None {
		return h, ""
	}
	return withEOS(h, h.EOS), "this trainer expects a delimiter in front of each document, and none is known to be there"
}
