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
