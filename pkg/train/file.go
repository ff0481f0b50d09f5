package train

import (
	"encoding/json"
	"strconv"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/split"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/train/internal/merge"
)

// The parts of a tokenizer.json, with the keys in the order that Hugging Face writes them.
type (
	tokenizerFile struct {
		Version       string       `json:"version"`
		Truncation    any          `json:"truncation"`
		Padding       any          `json:"padding"`
		AddedTokens   []addedToken `json:"added_tokens"`
		Normalizer    any          `json:"normalizer"`
		PreTokenizer  any          `json:"pre_tokenizer"`
		PostProcessor any          `json:"post_processor"`
		Decoder       byteLevel    `json:"decoder"`
		Model         model        `json:"model"`
	}
	addedToken struct {
		ID         int    `json:"id"`
		Content    string `json:"content"`
		SingleWord bool   `json:"single_word"`
		LStrip     bool   `json:"lstrip"`
		RStrip     bool   `json:"rstrip"`
		Normalized bool   `json:"normalized"`
		Special    bool   `json:"special"`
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

func (p *plan) marshal(tokens []string, merges []merge.Merge) ([]byte, error) {
	spellings := make([]string, len(tokens))
	vocab := []byte{'{'}
	for id, token := range tokens {
		if spellings[id] = spell(token); id < len(p.added) {
			spellings[id] = p.added[id].Content
		}
		vocab = strconv.AppendInt(jsonl.AppendKey(vocab, spellings[id]), int64(id), 10)
	}
	m := model{Type: "BPE", Vocab: append(vocab, '}'), Merges: make([][2]string, len(merges))}
	for i, merge := range merges {
		m.Merges[i] = [2]string{spellings[merge.Left], spellings[merge.Right]}
	}
	if p.Unknown != "" {
		m.Unknown = &p.Unknown
	}
	return jsonx.MarshalIndent(tokenizerFile{Version: "1.0", AddedTokens: p.added, Normalizer: p.normalizerJSON(), PreTokenizer: p.splitJSON(),
		Decoder: byteLevel{Type: "ByteLevel", AddPrefixSpace: true, TrimOffsets: true, UseRegex: true}, Model: m})
}

func (p *plan) normalizerJSON() any {
	var steps []component
	for _, step := range p.steps {
		steps = append(steps, component{Type: step.kind})
	}
	switch len(steps) {
	case 0:
		return nil
	case 1:
		return steps[0]
	}
	return component{Type: "Sequence", Normalizers: steps}
}

func (p *plan) splitJSON() any {
	bytes := byteLevel{Type: "ByteLevel", TrimOffsets: true, UseRegex: p.pattern == split.GPT2}
	if bytes.UseRegex {
		return bytes
	}
	return component{Type: "Sequence", PreTokenizers: []any{
		splitStep{Type: "Split", Pattern: map[string]string{"Regex": p.SplitRegex}, Behavior: "Isolated"}, bytes}}
}
