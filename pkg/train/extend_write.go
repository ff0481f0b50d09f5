package train

import (
	"slices"
	"strconv"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/bpejson"
	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/internal/tokconfig"
)

// listedToken is a line of the list of new tokens.
type listedToken struct {
	ID     int      `json:"id"`
	Token  string   `json:"token"`
	OldIDs []uint32 `json:"old_ids"`
}

// writeExtended keeps all of the base's file but its padding, truncation and dropout.
func (p *training) writeExtended(learned []newToken) (made trained, err error) {
	file, err := tokconfig.ParseObject(p.base.json)
	if err != nil {
		return made, err
	}
	d := bpejson.FromFile(p.base.file)
	d.Normalizer = string(file.Get("normalizer"))
	if p.SplitRegex == "" {
		d.PreTokenizer = string(file.Get("pre_tokenizer"))
	}
	d.PostProcessor = p.base.frame
	if own := file.Get("post_processor"); !own.IsNull() {
		d.PostProcessor = string(own)
	}
	d.Decoder = string(file.Get("decoder"))
	d.Added = p.added
	d.Tokens = slices.Clone(p.base.tokens)
	d.EmptyID = emptyID(file)
	for _, token := range learned {
		d.Tokens = append(d.Tokens, p.pieces.Token(token.text))
		if token.parts != nil {
			d.Merges = append(d.Merges, [2]string{d.Tokens[token.parts[0]], d.Tokens[token.parts[1]]})
		}
	}
	if made.newTokens, err = p.listNew(d.Tokens, learned); err != nil {
		return made, err
	}
	made.tokenizer, err = d.Marshal()
	return made, err
}

// emptyID finds a token that is spelled "", which the engine takes for an unused id.
// Without it transformers would count a token less, and a model that is resized by that count would lack a row.
func emptyID(file rawjson.Members) *int {
	vocab := file.Get("model").Members().Get("vocab")
	id, err := strconv.Atoi(string(vocab.Members().Get("")))
	if err != nil {
		return nil
	}
	return &id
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
		line, err := jsonx.Marshal(listedToken{id, tokens[id], oldIDs[i]})
		if err != nil {
			return nil, err
		}
		lines = append(append(lines, line...), '\n')
	}
	return lines, nil
}

// oldIDs takes a learned token apart. earlier has the answers for the new tokens before it.
func (b *base) oldIDs(token newToken, earlier [][]uint32) []uint32 {
	if token.parts == nil {
		return b.standIn(token.text)
	}
	ids := []uint32{}
	for _, part := range token.parts {
		if i := int(part) - b.file.Vocab.Len(); i >= 0 {
			ids = append(ids, earlier[i]...)
		} else {
			ids = append(ids, part)
		}
	}
	return ids
}

// standIn returns what the base gives a character that it lacks: fallback bytes, the unknown token, or nothing.
func (b *base) standIn(char string) (ids []uint32) {
	if b.model.Fallback != nil {
		for _, c := range []byte(char) {
			ids = append(ids, b.model.Fallback[c])
		}
	}
	switch {
	case ids != nil && !slices.Contains(ids, bpe.NoID):
		return ids
	case b.model.Unknown != bpe.NoID:
		return []uint32{b.model.Unknown}
	}
	return []uint32{}
}
