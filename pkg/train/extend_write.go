package train

import (
	"encoding/json"
	"slices"
	"strconv"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/rawjson"
)

// listedToken is a line of the list of new tokens.
type listedToken struct {
	ID     int      `json:"id"`
	Token  string   `json:"token"`
	OldIDs []uint32 `json:"old_ids"`
}

// addedEntry is an element of added_tokens. tokenizers refuses one that lacks a key.
type addedEntry struct {
	ID         uint32 `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	LStrip     bool   `json:"lstrip"`
	RStrip     bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
	Special    bool   `json:"special"`
}

func (p *training) writeExtended(learned []newToken) (made trained, err error) {
	tokens := slices.Clone(p.base.tokens)
	merges := slices.Clone(p.base.file.Merges)
	for _, token := range learned {
		tokens = append(tokens, p.pieces.Token(token.text))
		if token.parts != nil {
			merges = append(merges, bpe.Merge{Left: token.parts[0], Right: token.parts[1]})
		}
	}
	if made.newTokens, err = p.listNew(tokens, learned); err != nil {
		return made, err
	}
	made.tokenizer, err = p.editBase(tokens, merges)
	return made, err
}

// editBase returns the base's tokenizer.json with other tokens and merges. All else stays as it is.
func (p *training) editBase(tokens []string, merges []bpe.Merge) ([]byte, error) {
	vocab := []byte{'{'}
	for id, token := range tokens {
		if token != "" {
			vocab = strconv.AppendInt(rawjson.AppendKey(vocab, token), int64(id), 10)
		}
	}
	pairs := make([][2]string, len(merges))
	for i, m := range merges {
		pairs[i] = [2]string{tokens[m.Left], tokens[m.Right]}
	}
	entries := make([]addedEntry, len(p.added))
	for i, a := range p.added {
		entries[i] = addedEntry{a.ID, a.Content, a.SingleWord, a.LStrip, a.RStrip, a.Normalized, a.Special}
	}
	var parser rawjson.Parser
	if err := parser.Object(p.base.json, ""); err != nil {
		return nil, err
	}
	file := object(parser.Members)
	model := object(file.get("model").Members())
	model.set("vocab", append(vocab, '}'))
	model.set("merges", asJSON(pairs))
	file.set("model", model.bytes())
	file.set("added_tokens", asJSON(entries))
	return jsonx.MarshalIndent(json.RawMessage(file.bytes()))
}

// listNew says what the base makes of each new token's text.
func (p *training) listNew(tokens []string, learned []newToken) (lines []byte, err error) {
	firstNew := p.base.file.Vocab.Len()
	oldIDs := make([][]uint32, len(tokens)-firstNew)
	for i := range oldIDs {
		id := firstNew + i
		if id >= len(p.base.tokens) {
			oldIDs[i] = p.base.oldIDs(learned[id-len(p.base.tokens)], oldIDs)
		} else if oldIDs[i], err = p.Base.Encode([]uint32{}, tokens[id]); err != nil {
			return nil, err
		}
		lines = append(lines, asJSON(listedToken{id, tokens[id], oldIDs[i]})...)
		lines = append(lines, '\n')
	}
	return lines, nil
}

// oldIDs takes a learned token apart. earlier has the answers for the new tokens before it.
func (b *base) oldIDs(token newToken, earlier [][]uint32) (ids []uint32) {
	for _, part := range token.parts {
		if i := int(part) - b.file.Vocab.Len(); i >= 0 {
			ids = append(ids, earlier[i]...)
		} else {
			ids = append(ids, part)
		}
	}
	if token.parts != nil {
		return ids
	}
	for _, c := range []byte(token.text) {
		if b.model.Fallback == nil || b.model.Fallback[c] == bpe.NoID {
			return []uint32{b.model.Unknown}
		}
		ids = append(ids, b.model.Fallback[c])
	}
	return ids
}
