package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"strings"
	"unicode/utf8"

	jsoniter "github.com/json-iterator/go"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
)

// jsonParser gathers the parts of a tokenizer.json, which may come in any order.
type jsonParser struct {
	Spec
	ids       map[string]uint32
	listed    []string // a Unigram vocabulary, which may repeat a token
	scores    []float64
	merges    [][2]string
	hasMerges bool
	key       string // the top-level key being read, for errors
	problem   error
}

// ParseJSON reads a tokenizer.json of any model type.
func ParseJSON(data []byte) (*File, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("it is not valid UTF-8")
	}
	var p jsonParser
	it := jsonx.Iterate(data)
	it.ReadMapCB(p.topField)
	if p.problem != nil {
		return nil, p.problem
	}
	// Looking past the object must meet the end of the data, which sets it.Error to io.EOF.
	endsCleanly := it.Error == nil && it.WhatIsNext() == jsoniter.InvalidValue && errors.Is(it.Error, io.EOF)
	if !endsCleanly {
		return nil, syntaxError(data, p.key)
	}
	if len(p.ids) == 0 {
		return nil, errors.New(`it has no "model" with a "vocab"`)
	}
	if p.Model.Type == "" {
		p.Model.Type = p.guessModelType()
	}
	if p.Model.Type == "BPE" && !p.hasMerges {
		return nil, errors.New(`its BPE model has no "merges"`)
	}
	return p.finish()
}

// guessModelType is for old files, which do not name it.
func (p *jsonParser) guessModelType() string {
	switch {
	case p.hasMerges:
		return "BPE"
	case p.listed != nil:
		return "Unigram"
	case p.Model.MaxWordChars != nil:
		return "WordPiece"
	}
	return "WordLevel"
}

// syntaxError finds the place of a fault, which json-iterator does not report usefully.
func syntaxError(data []byte, key string) error {
	return SyntaxError(data, fmt.Errorf("%q has a value of the wrong type", key))
}

// SyntaxError says where data is not JSON. If all of it is, it returns otherwise.
func SyntaxError(data []byte, otherwise error) error {
	var syntax *json.SyntaxError
	if !errors.As(json.Unmarshal(data, new(json.RawMessage)), &syntax) {
		return otherwise
	}
	if strings.Contains(syntax.Error(), "unexpected end") {
		return errors.New("it is cut off")
	}
	return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
}

func (p *jsonParser) topField(it *jsoniter.Iterator, key string) bool {
	if it.ReadNil() {
		return true
	}
	p.key = key
	switch key {
	case "normalizer":
		p.readWhole(it, &p.Normalizer, "normalizers")
	case "pre_tokenizer":
		p.readWhole(it, &p.PreTokenizer, "pretokenizers")
	case "decoder":
		p.readWhole(it, &p.Decoder, "decoders")
	case "added_tokens":
		p.readWhole(it, &p.Added, "")
	case "model":
		it.ReadMapCB(p.modelField)
	case "padding", "truncation":
		var settings struct {
			PadToken string `json:"pad_token"`
		}
		it.ReadVal(&settings)
		p.Ignored, p.PadToken = append(p.Ignored, key), p.PadToken+settings.PadToken
	default:
		it.Skip()
	}
	return it.Error == nil && p.problem == nil
}

// readWhole is ReadVal that refuses a missing setting, which would otherwise be
// read as empty. list is the key of a Sequence's steps.
func (p *jsonParser) readWhole(it *jsoniter.Iterator, into any, list string) {
	data := it.SkipAndReturnBytes()
	var tree any
	if it.Error != nil {
		return
	} else if jsonx.Unmarshal(data, into) != nil || jsonx.Unmarshal(data, &tree) != nil {
		it.ReportError(p.key, "wrong type")
		return
	}
	needed := map[string]string{
		"Sequence": list, "Replace": "content", "Prepend": "prepend", "Metaspace": "replacement",
		"CharDelimiterSplit": "delimiter", "WordPiece": "prefix", "BPEDecoder": "suffix", "CTC": "word_delimiter_token",
	}
	for nodes := []any{tree}; len(nodes) > 0; nodes = nodes[1:] {
		switch node := nodes[0].(type) {
		case []any:
			nodes = append(nodes, node...)
		case map[string]any:
			kind, _ := node["type"].(string)
			if key := needed[kind]; key != "" && node[key] == nil {
				p.problem = fmt.Errorf("its %s has no %q", kind, key)
			} else if list == "" && node["content"] == nil {
				p.problem = errors.New(`an added token has no "content"`)
			}
			nodes = append(nodes, node[list])
		}
	}
}

func (p *jsonParser) modelField(it *jsoniter.Iterator, key string) bool {
	if it.ReadNil() {
		return true
	}
	m := &p.Model
	switch key {
	case "type":
		m.Type = it.ReadString()
	case "unk_token":
		m.UnknownToken = new(it.ReadString())
	case "unk_id":
		m.UnknownID = new(it.ReadUint32())
	case "continuing_subword_prefix":
		m.Prefix = it.ReadString()
	case "end_of_word_suffix":
		m.Suffix = it.ReadString()
	case "max_input_chars_per_word":
		m.MaxWordChars = new(it.ReadInt())
	case "fuse_unk":
		m.FuseUnknown = it.ReadBool()
	case "byte_fallback":
		m.ByteFallback = it.ReadBool()
	case "ignore_merges":
		m.IgnoreMerges = it.ReadBool()
	case "dropout":
		if it.ReadFloat64() != 0 {
			p.Ignored = append(p.Ignored, key)
		}
	case "vocab":
		p.readVocab(it)
	case "merges":
		p.merges, p.hasMerges = nil, true
		it.ReadArrayCB(p.readMerge)
	default:
		it.Skip()
	}
	return it.Error == nil && p.problem == nil
}

func (p *jsonParser) readVocab(it *jsoniter.Iterator) {
	p.ids = map[string]uint32{}
	p.listed = nil
	p.scores = nil
	if it.WhatIsNext() != jsoniter.ArrayValue {
		it.ReadMapCB(func(it *jsoniter.Iterator, token string) bool {
			p.ids[token] = it.ReadUint32()
			return it.Error == nil
		})
		return
	}
	it.ReadArrayCB(p.readScored)
}

// readScored reads a token of a Unigram vocabulary, and its score.
func (p *jsonParser) readScored(it *jsoniter.Iterator) bool {
	it.ReadArray()
	token := it.ReadString()
	it.ReadArray()
	it.WhatIsNext() // This passes the whitespace, which ReadNumber does not.
	score, isNumber := parseScore(string(it.ReadNumber()))
	if it.ReadArray() || !isNumber {
		it.ReportError(p.key, "wrong type")
	}
	p.ids[token] = uint32(len(p.listed))
	p.listed = append(p.listed, token)
	p.scores = append(p.scores, score)
	return it.Error == nil
}

func (p *jsonParser) readMerge(it *jsoniter.Iterator) bool {
	parts := make([]string, 0, 2)
	if it.WhatIsNext() == jsoniter.ArrayValue {
		for it.ReadArray() && it.Error == nil {
			parts = append(parts, it.ReadString())
		}
	} else if line := it.ReadString(); strings.HasPrefix(line, "#version") {
		return true
	} else {
		parts = strings.SplitN(line, " ", 3)
	}
	if len(parts) == 2 {
		p.merges = append(p.merges, [2]string(parts))
	} else if it.Error == nil {
		p.problem = fmt.Errorf("merge %d is not a pair: %q", len(p.merges)+1, parts)
	}
	return it.Error == nil && p.problem == nil
}

func (p *jsonParser) finish() (*File, error) {
	f := &File{Spec: p.Spec, Scores: p.scores}
	if p.Model.Type == "BPE" {
		f.Merges = make([]bpe.Merge, len(p.merges))
	}
	for rank := range f.Merges {
		pair := p.merges[rank]
		left, hasLeft := p.ids[pair[0]]
		right, hasRight := p.ids[pair[1]]
		// As in the reference, the right token loses as many bytes as the prefix has, whatever they are.
		result, hasResult := p.ids[pair[0]+pair[1][min(len(p.Model.Prefix), len(pair[1])):]]
		if !hasLeft || !hasRight || !hasResult {
			return nil, fmt.Errorf("merge %d, %q, needs a token that is not in the vocabulary", rank+1, pair)
		}
		f.Merges[rank] = bpe.Merge{Left: left, Right: right, Rank: uint32(rank), Result: result}
	}
	f.Added = p.numberAdded()
	var repeats []added.Token
	for id, token := range p.listed {
		if p.ids[token] != uint32(id) {
			repeats = append(repeats, added.Token{Content: token, ID: uint32(id)})
		}
	}
	var err error
	f.Vocab, err = vocabOf(p.ids, repeats)
	return f, err
}

// numberAdded gives the added tokens their ids, and enters them in p.ids. As in
// the reference, the ids in the file do not count.
func (p *jsonParser) numberAdded() (tokens []added.Token) {
	next := uint32(max(len(p.ids), len(p.listed)))
	seen := map[string]int{}
	for _, token := range p.Added {
		if i, repeated := seen[token.Content]; repeated {
			token.ID, token.New, token.Special = tokens[i].ID, tokens[i].New, token.Special || tokens[i].Special
			tokens[i] = token
		} else if token.Content != "" {
			id, known := p.ids[token.Content]
			if !known {
				id, p.ids[token.Content] = next, next
				next++
			}
			token.ID, token.New = id, !known
			seen[token.Content], tokens = len(tokens), append(tokens, token)
		}
	}
	return tokens
}

// EmptyTokens returns a list with a place for each of the ids, unless one is too large.
func EmptyTokens(ids iter.Seq2[string, uint32]) ([]string, error) {
	var largest uint32
	for _, id := range ids {
		largest = max(largest, id)
	}
	if largest >= bpe.NoID {
		return nil, fmt.Errorf("it has the id %d, and ids must be below %d", largest, bpe.NoID)
	}
	return make([]string, largest+1), nil
}

func vocabOf(ids map[string]uint32, more []added.Token) (*Vocab, error) {
	all := func(yield func(string, uint32) bool) {
		maps.All(ids)(yield)
		for _, a := range more {
			yield(a.Content, a.ID)
		}
	}
	tokens, err := EmptyTokens(all)
	if err != nil {
		return nil, err
	}
	shared := -1 // the least id that two tokens have, so that the message does not depend on the map's order
	for token, id := range all {
		if tokens[id] != "" && token != "" && (shared < 0 || int(id) < shared) {
			shared = int(id)
		}
		tokens[id] += token
	}
	if shared >= 0 {
		return nil, fmt.Errorf("two tokens have the id %d", shared)
	}
	return newVocab(tokens), nil
}
