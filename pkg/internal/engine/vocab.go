package engine

// Vocab is the tokens by id, as a tokenizer.json spells them, in two flat tables.
type Vocab struct {
	text string
	ends []uint32
}

func newVocab(tokens []string) *Vocab {
	var text []byte
	ends := make([]uint32, len(tokens))
	for id, token := range tokens {
		text = append(text, token...)
		ends[id] = uint32(len(text))
	}
	return &Vocab{string(text), ends}
}

// Len is one more than the largest id.
func (v *Vocab) Len() int { return len(v.ends) }

// Token returns the spelling of id, or "" if no token has it.
func (v *Vocab) Token(id uint32) string {
	switch {
	case int(id) >= len(v.ends):
		return ""
	case id == 0:
		return v.text[:v.ends[0]]
	}
	return v.text[v.ends[id-1]:v.ends[id]]
}

// Count is the number of tokens, which is below Len if the ids have gaps.
func (v *Vocab) Count() (n int) {
	start := uint32(0)
	for _, end := range v.ends {
		if end > start {
			n++
		}
		start = end
	}
	return n
}

// Find searches for a token. A few searches cost less than building an index.
func (v *Vocab) Find(token string) (id uint32, ok bool) {
	start := uint32(0)
	for id, end := range v.ends {
		if end > start && v.text[start:end] == token {
			return uint32(id), true
		}
		start = end
	}
	return 0, false
}
