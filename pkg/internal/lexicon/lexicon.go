// Package lexicon finds tokens by their spelling, in flat tables that can be saved as they are.
package lexicon

import (
	"math/bits"

	"tokpipe/pkg/internal/sections"
)

// Lexicon is read-only, and may be shared.
type Lexicon struct {
	text  []byte
	slots []slot // an open hash table that is at most half full
	// marks has two bits for each hash: whether a token may start with the string, and whether
	// it may be one. They are small enough to stay near, and spare most reads of slots.
	marks []uint64
}

// slot is the token text[start:end]. It is free if end is 0.
type slot struct{ tag, id, start, end uint32 }

const (
	startsToken = 1
	isToken     = 2

	marksPerWord = 32
	seed         = 0x243f6a8885a308d3
)

// extend is the hash of a string with one more byte. Only its upper half is well mixed.
func extend(hash uint64, b byte) uint64 { return (hash ^ uint64(b) ^ hash>>32) * 0x9e3779b97f4a7c15 }

func hashOf[T string | []byte](text T) uint64 {
	hash := uint64(seed)
	for i := range len(text) {
		hash = extend(hash, text[i])
	}
	return hash
}

// New takes the tokens by id, with "" for an id that has none. No two may be alike.
func New(tokens []string) *Lexicon {
	count, size := 0, 0
	for _, token := range tokens {
		count += min(len(token), 1)
		size += len(token)
	}
	l := &Lexicon{
		text:  make([]byte, 0, size),
		slots: make([]slot, 2<<bits.Len(uint(count))),
		marks: make([]uint64, 1<<bits.Len(uint(size/marksPerWord*2))),
	}
	for id, token := range tokens {
		if token != "" {
			l.add(token, uint32(id))
		}
	}
	return l
}

func (l *Lexicon) add(token string, id uint32) {
	hash := uint64(seed)
	for i := range len(token) {
		hash = extend(hash, token[i])
		word, shift := l.markOf(hash)
		*word |= startsToken << shift
	}
	word, shift := l.markOf(hash)
	*word |= isToken << shift

	at := l.home(hash)
	for l.slots[at].end != 0 {
		at = (at + 1) & (len(l.slots) - 1)
	}
	l.slots[at] = slot{uint32(hash >> 32), id, uint32(len(l.text)), uint32(len(l.text) + len(token))}
	l.text = append(l.text, token...)
}

func (l *Lexicon) markOf(hash uint64) (word *uint64, shift uint64) {
	return &l.marks[int(hash>>32)&(len(l.marks)-1)], hash >> 59 * 2
}

func (l *Lexicon) home(hash uint64) int { return int(hash>>32) & (len(l.slots) - 1) }

// find looks for the token that is prefix and then rest, and has that hash.
func (l *Lexicon) find(hash uint64, prefix string, rest []byte) (id uint32, ok bool) {
	for at := l.home(hash); l.slots[at].end != 0; at = (at + 1) & (len(l.slots) - 1) {
		s := &l.slots[at]
		if s.tag != uint32(hash>>32) || int(s.end-s.start) != len(prefix)+len(rest) {
			continue
		}
		token := l.text[s.start:s.end]
		if string(token[:len(prefix)]) == prefix && string(token[len(prefix):]) == string(rest) {
			return s.id, true
		}
	}
	return 0, false
}

// Find returns the id of a token.
func (l *Lexicon) Find(token []byte) (id uint32, ok bool) { return l.find(hashOf(token), "", token) }

// Matcher finds the longest tokens that start with a fixed prefix. Use one for each goroutine.
type Matcher struct {
	lexicon    *Lexicon
	prefix     string
	prefixHash uint64
	candidates []candidate
}

type candidate struct {
	hash uint64
	size int
}

// NewMatcher returns a Matcher for the tokens that start with prefix.
func (l *Lexicon) NewMatcher(prefix string) *Matcher {
	return &Matcher{lexicon: l, prefix: prefix, prefixHash: hashOf(prefix)}
}

// Longest finds the longest start of text that is a token when it follows the prefix. Without one, size is 0.
func (m *Matcher) Longest(text []byte) (id uint32, size int) {
	l, hash, candidates := m.lexicon, m.prefixHash, m.candidates[:0]
	for i, b := range text {
		hash = extend(hash, b)
		word, shift := l.markOf(hash)
		mark := *word >> shift
		if mark&startsToken == 0 {
			break
		}
		if mark&isToken != 0 {
			candidates = append(candidates, candidate{hash, i + 1})
		}
	}
	m.candidates = candidates
	for i := len(candidates) - 1; i >= 0; i-- {
		c := candidates[i]
		if id, ok := l.find(c.hash, m.prefix, text[:c.size]); ok {
			return id, c.size
		}
	}
	return 0, 0
}

// Save appends the tables to w.
func (l *Lexicon) Save(w *sections.Writer) {
	sections.Put(w, l.text)
	sections.Put(w, l.slots)
	sections.Put(w, l.marks)
}

// Restore is the reverse of Save. The Lexicon uses r's memory.
func Restore(r *sections.Reader) *Lexicon {
	return &Lexicon{sections.Get[byte](r), sections.Get[slot](r), sections.Get[uint64](r)}
}
