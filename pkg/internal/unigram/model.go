// Package unigram cuts a piece into the tokens whose scores have the highest sum.
//
// Both references add the scores from the start of the piece, in floating point. So where two ways
// to cut a word score alike, what came before it decides, and a piece cannot simply be cut into
// words. The word cache gets whole pieces, and memo.go says when the work on a part can be reused.
package unigram

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"tokpipe/pkg/internal/sections"
	"tokpipe/pkg/internal/wordcache"
)

// Kind is what a SentencePiece model says of a token.
type Kind uint8

const (
	// Normal tokens have the score that the file gives them.
	Normal Kind = iota
	// UserDefined tokens get a score that beats any Normal ones.
	UserDefined
	// Unmatched tokens are never found in a text: the control, unknown, unused and byte tokens.
	Unmatched
)

// NoID stands for a token that the vocabulary lacks.
const NoID = math.MaxUint32

// Definition is a model as its file gives it.
type Definition struct {
	// Tokens and Scores go by id. Of two tokens that are spelled alike, the later counts.
	Tokens []string
	Scores []float64
	// AsText gives a token as pieces will spell it, or "" if none can.
	AsText func(token string) string
	// Unknown may be NoID only if each character of each piece is a token.
	Unknown      uint32
	ByteFallback bool

	// SentencePiece chooses that library's rules over those of tokenizers.
	SentencePiece bool
	// Kinds goes by id. If it is nil, all tokens are Normal.
	Kinds []Kind
}

const (
	// unknownPenalty is how far a character without a token scores below the worst token.
	unknownPenalty = 10
	// largestScore keeps every sum finite.
	largestScore = 1e30
	longestToken = math.MaxUint16
)

// Model is read-only, and may be shared.
type Model struct {
	settings
	trie   trie
	cutter *wordcache.PairCutter
	// These go by step. A step is a token's id or, from firstStray on, a stray character. The last is barred.
	scores []float64
	sizes  []uint16
}

// settings holds no pointers, so it is saved as it is.
type settings struct {
	sentencePiece bool
	unknown       uint32
	// firstStray is the step for a character of one byte that is no token. Those of more bytes follow.
	firstStray uint32
	longest    int
	// extreme is the size of the score that is furthest from zero.
	extreme float64
	// fallback has the token of each byte, or NoID.
	fallback [256]uint32
}

// Compile builds the tables.
func Compile(def Definition) (*Model, error) {
	count := len(def.Tokens)
	if count == 0 || len(def.Scores) != count {
		return nil, errors.New("a Unigram vocabulary must be a list of tokens with their scores")
	}
	if def.Unknown != NoID && int(def.Unknown) >= count {
		return nil, fmt.Errorf("the unknown token has the id %d, but the vocabulary has only %d tokens", def.Unknown, count)
	}
	m := &Model{
		settings: settings{sentencePiece: def.SentencePiece, unknown: def.Unknown, firstStray: uint32(count), longest: utf8.UTFMax},
		scores:   make([]float64, count),
		sizes:    make([]uint16, count),
	}
	texts := make([]string, count)
	worst := largestScore
	for id, token := range def.Tokens {
		score := def.Scores[id]
		if math.IsNaN(score) || math.Abs(score) > largestScore {
			return nil, fmt.Errorf("token %d has the score %g, and scores must lie within ±%g", id, score, largestScore)
		}
		if len(token) > longestToken {
			return nil, fmt.Errorf("token %d has %d bytes, and the limit is %d", id, len(token), longestToken)
		}
		switch def.kind(id) {
		case Normal:
			worst = min(worst, score)
		case UserDefined:
			score = m.rounded(0.1 * float64(len(token)-1))
		case Unmatched:
			continue
		}
		if utf8.ValidString(token) {
			texts[id] = def.AsText(token)
		}
		m.scores[id] = score
		m.sizes[id] = uint16(len(texts[id]))
		m.longest = max(m.longest, len(texts[id]))
	}
	for size := range uint16(utf8.UTFMax) {
		m.scores = append(m.scores, m.rounded(worst-unknownPenalty))
		m.sizes = append(m.sizes, size+1)
	}
	for _, score := range m.scores {
		m.extreme = max(m.extreme, math.Abs(score))
	}
	m.scores = append(m.scores, math.Inf(-1))
	m.findFallback(&def)
	m.trie = m.newTrie(texts)
	m.cutter = newCutter(texts)
	return m, nil
}

func (def *Definition) kind(id int) Kind {
	if id >= len(def.Kinds) {
		return Normal
	}
	return def.Kinds[id]
}

// stray is the step for a character that is no token.
func (m *Model) stray(c rune) uint32 { return m.firstStray + uint32(utf8.RuneLen(c)-1) }

// barred is the step that no best path takes.
func (m *Model) barred() uint32 { return m.firstStray + utf8.UTFMax }

// rounded gives x as the reference's type of float holds it.
func (m *Model) rounded(x float64) float64 {
	if m.sentencePiece {
		return float64(float32(x))
	}
	return x
}

func (m *Model) findFallback(def *Definition) {
	bytes := map[string]int{}
	for b := range m.fallback {
		m.fallback[b] = NoID
		if def.ByteFallback {
			bytes[fmt.Sprintf("<0x%02X>", b)] = b
		}
	}
	for id, token := range def.Tokens {
		if b, ok := bytes[token]; ok {
			m.fallback[b] = uint32(id)
		}
	}
}

// newCutter cuts between bytes that stand together in no token. Every path passes through such a place.
func newCutter(texts []string) *wordcache.PairCutter {
	var joined [256][256]bool
	for _, text := range texts {
		for i := 1; i < len(text); i++ {
			joined[text[i-1]][text[i]] = true
		}
	}
	return wordcache.NewPairCutter(func(left, right byte) bool { return joined[left][right] })
}

// Save appends the tables to w.
func (m *Model) Save(w *sections.Writer) {
	sections.Put(w, []settings{m.settings})
	sections.Put(w, []wordcache.PairCutter{*m.cutter})
	sections.Put(w, m.trie)
	sections.Put(w, m.scores)
	sections.Put(w, m.sizes)
}

// Restore is the reverse of Save. The model uses r's memory.
func Restore(r *sections.Reader) *Model {
	return &Model{
		settings: sections.Get[settings](r)[0],
		cutter:   &sections.Get[wordcache.PairCutter](r)[0],
		trie:     sections.Get[node](r),
		scores:   sections.Get[float64](r),
		sizes:    sections.Get[uint16](r),
	}
}
