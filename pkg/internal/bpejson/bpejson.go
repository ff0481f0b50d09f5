// Package bpejson writes a byte-level BPE tokenizer as a tokenizer.json.
package bpejson

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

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

// The parts of a tokenizer.json, with the keys in the order that Hugging Face
// writes them. An added token has every key, since it refuses one that lacks any.
const (
	layout = `{"version":"1.0","truncation":null,"padding":null,"added_tokens":[%s],"normalizer":%s,"pre_tokenizer":%s,
		"post_processor":null,"decoder":{"type":"ByteLevel","add_prefix_space":true,"trim_offsets":true,"use_regex":true},
		"model":{"type":"BPE","dropout":null,"unk_token":%s,"continuing_subword_prefix":null,"end_of_word_suffix":null,
		"fuse_unk":false,"byte_fallback":false,"ignore_merges":%t,"vocab":%s,"merges":%s}}`
	addedEntry = `{"id":%d,"content":%s,"single_word":%t,"lstrip":%t,"rstrip":%t,"normalized":%t,"special":%t}`
	byteLevel  = `{"type":"ByteLevel","add_prefix_space":false,"trim_offsets":true,"use_regex":%t}`
	splitSteps = `{"type":"Sequence","pretokenizers":[{"type":"Split","pattern":{"Regex":%s},"behavior":%q,"invert":%t},` + byteLevel + `]}`
)

// Marshal returns the file's content.
func (t *Tokenizer) Marshal() ([]byte, error) {
	vocab := []byte{'{'}
	for id, token := range t.Tokens {
		if token != "" {
			vocab = strconv.AppendInt(rawjson.AppendKey(vocab, token), int64(id), 10)
		}
	}
	merges := make([][2]string, len(t.Merges))
	for i, merge := range t.Merges {
		merges[i] = [2]string{t.Tokens[merge.Left], t.Tokens[merge.Right]}
	}
	unknown := []byte("null")
	if t.Unknown != "" {
		unknown = asJSON(t.Unknown)
	}
	entries := make([]string, len(t.Added))
	for i, a := range t.Added {
		entries[i] = fmt.Sprintf(addedEntry, a.ID, asJSON(a.Content), a.SingleWord, a.LStrip, a.RStrip, a.Normalized, a.Special)
	}
	return jsonx.MarshalIndent(json.RawMessage(fmt.Appendf(nil, layout, strings.Join(entries, ","), t.normalizer(), t.preTokenizer(),
		unknown, t.IgnoreMerges, append(vocab, '}'), asJSON(merges))))
}

func asJSON[T string | [][2]string](v T) []byte {
	data, _ := jsonx.Marshal(v) // strings cannot fail
	return data
}

func (t *Tokenizer) normalizer() string {
	var steps []string
	for _, step := range t.Normalizers {
		steps = append(steps, `{"type":"`+step.Type+`"}`)
	}
	switch len(steps) {
	case 0:
		return "null"
	case 1:
		return steps[0]
	}
	return `{"type":"Sequence","normalizers":[` + strings.Join(steps, ",") + `]}`
}

func (t *Tokenizer) preTokenizer() string {
	switch {
	case t.Regex == split.GPT2.Regex:
		return fmt.Sprintf(byteLevel, true)
	case t.DropGaps:
		return fmt.Sprintf(splitSteps, asJSON(t.Regex), "Removed", true, false)
	}
	return fmt.Sprintf(splitSteps, asJSON(t.Regex), "Isolated", false, false)
}
