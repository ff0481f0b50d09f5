// Package bpejson writes a tokenizer.json. A Document is any such file, and a Tokenizer is the short way to one of byte-level BPE.
package bpejson

import (
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/split"
)

// Tokenizer is what can differ from file to file.
type Tokenizer struct {
	Added []added.Token
	// Normalizers are steps that have only a type, such as NFC.
	Normalizers []engine.Component
	// Regex splits text. What it does not match is a piece too, unless DropGaps is set.
	Regex    string
	DropGaps bool

	// Tokens holds the spellings by id, the added ones included. An unused id has "".
	Tokens       []string
	Merges       []bpe.Merge
	Unknown      string
	IgnoreMerges bool
}

// ByteLevelDecoder undoes the byte-level spelling.
const ByteLevelDecoder = `{"type":"ByteLevel","add_prefix_space":true,"trim_offsets":true,"use_regex":true}`

// Marshal returns the file's content.
func (t *Tokenizer) Marshal() ([]byte, error) {
	d := Document{
		Added:        t.Added,
		Normalizer:   stepJSON(&engine.Component{Type: "Sequence", Normalizers: t.Normalizers}, "normalizers"),
		PreTokenizer: t.preTokenizer(),
		Decoder:      ByteLevelDecoder,
		Model:        engine.ModelSpec{Type: "BPE", IgnoreMerges: t.IgnoreMerges},
		Tokens:       t.Tokens,
		Merges:       make([][2]string, len(t.Merges)),
	}
	for i, merge := range t.Merges {
		d.Merges[i] = [2]string{t.Tokens[merge.Left], t.Tokens[merge.Right]}
	}
	if t.Unknown != "" {
		d.Model.UnknownToken = &t.Unknown
	}
	return d.Marshal()
}

func (t *Tokenizer) preTokenizer() string {
	switch {
	case t.Regex == split.GPT2.Regex:
		return ByteLevel(false, true)
	case t.DropGaps:
		return Sequence("pretokenizers", KeepMatches(t.Regex), ByteLevel(false, false))
	}
	return Sequence("pretokenizers", Isolate(t.Regex), ByteLevel(false, false))
}
