// Package bpejson writes a byte-level BPE tokenizer as a tokenizer.json.
package bpejson

import (
	"encoding/json"
	"fmt"
	"strconv"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/rawjson"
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

// addedEntry has every key of an added token, since Hugging Face refuses one that lacks any.
const addedEntry = `{"id":%d,"content":%s,"single_word":%t,"lstrip":%t,"rstrip":%t,"normalized":%t,"special":%t}`

// The parts of a tokenizer.json, with the keys in the order that Hugging Face writes them.
type (
	tokenizerFile struct {
		Version       string            `json:"version"`
		Truncation    any               `json:"truncation"`
		Padding       any               `json:"padding"`
		AddedTokens   []json.RawMessage `json:"added_tokens"`
		Normalizer    any               `json:"normalizer"`
		PreTokenizer  any               `json:"pre_tokenizer"`
		PostProcessor any               `json:"post_processor"`
		Decoder       byteLevel         `json:"decoder"`
		Model         model             `json:"model"`
	}
	component struct {
		Type          string      `json:"type"`
		Normalizers   []component `json:"normalizers,omitempty"`
		PreTokenizers []any       `json:"pretokenizers,omitempty"`
	}
	byteLevel struct {
		Type           string `json:"type"`
		AddPrefixSpace bool   `json:"add_prefix_space"`
		TrimOffsets    bool   `json:"trim_offsets"`
		UseRegex       bool   `json:"use_regex"`
	}
	splitStep struct {
		Type     string            `json:"type"`
		Pattern  map[string]string `json:"pattern"`
		Behavior string            `json:"behavior"`
		Invert   bool              `json:"invert"`
	}
	model struct {
		Type         string          `json:"type"`
		Dropout      any             `json:"dropout"`
		Unknown      *string         `json:"unk_token"`
		Prefix       any             `json:"continuing_subword_prefix"`
		Suffix       any             `json:"end_of_word_suffix"`
		FuseUnknown  bool            `json:"fuse_unk"`
		ByteFallback bool            `json:"byte_fallback"`
		IgnoreMerges bool            `json:"ignore_merges"`
		Vocab        json.RawMessage `json:"vocab"`
		Merges       [][2]string     `json:"merges"`
	}
)

// Marshal returns the file's content.
func (t *Tokenizer) Marshal() ([]byte, error) {
	vocab := []byte{'{'}
	for id, token := range t.Tokens {
		if token != "" {
			vocab = strconv.AppendInt(rawjson.AppendKey(vocab, token), int64(id), 10)
		}
	}
	m := model{Type: "BPE", IgnoreMerges: t.IgnoreMerges, Vocab: append(vocab, '}'), Merges: make([][2]string, len(t.Merges))}
	for i, merge := range t.Merges {
		m.Merges[i] = [2]string{t.Tokens[merge.Left], t.Tokens[merge.Right]}
	}
	if t.Unknown != "" {
		m.Unknown = &t.Unknown
	}
	entries := make([]json.RawMessage, len(t.Added))
	for i, a := range t.Added {
		content, _ := jsonx.Marshal(a.Content) // a string cannot fail
		entries[i] = fmt.Appendf(nil, addedEntry, a.ID, content, a.SingleWord, a.LStrip, a.RStrip, a.Normalized, a.Special)
	}
	return jsonx.MarshalIndent(tokenizerFile{Version: "1.0", AddedTokens: entries,
		Normalizer: t.normalizer(), PreTokenizer: t.preTokenizer(), Model: m,
		Decoder: byteLevel{Type: "ByteLevel", AddPrefixSpace: true, TrimOffsets: true, UseRegex: true}})
}

func (t *Tokenizer) normalizer() any {
	var steps []component
	for _, step := range t.Normalizers {
		steps = append(steps, component{Type: step.Type})
	}
	switch len(steps) {
	case 0:
		return nil
	case 1:
		return steps[0]
	}
	return component{Type: "Sequence", Normalizers: steps}
}

func (t *Tokenizer) preTokenizer() any {
	bytes := byteLevel{Type: "ByteLevel", TrimOffsets: true, UseRegex: t.Regex == split.GPT2.Regex}
	if bytes.UseRegex {
		return bytes
	}
	step := splitStep{Type: "Split", Pattern: map[string]string{"Regex": t.Regex}, Behavior: "Isolated"}
	if t.DropGaps {
		step.Behavior, step.Invert = "Removed", true
	}
	return component{Type: "Sequence", PreTokenizers: []any{step, bytes}}
}
