// Package lexicon finds tokens by their spelling, in flat tables that can be saved as they are.
package lexicon

import (
	"encoding/binary"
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

// slot is a token. Most fit in tail, which spares a read of text.
type slot struct {
	tail uint64
	id   uint32
	// more is 0 in a free slot, and the size of a token that fits. The rest of a longer one is at text[more:], after its size.
	more uint32
}

const (
	startsToken = 1
	isToken     = 2

	marksPerWord = 32
	tailBytes    = 8
	seed         = 0x243f6a8885a308d3
)

// A key is what is known of a string, byte by byte.
type key struct {
	hash uint64 // Only its upper half is well mixed.
	tail uint64 // the last tailBytes of the string
}

func (k key) extend(b byte) key {
	return key{(k.hash ^ uint64(b) ^ k.hash>>32) * 0x9e3779b97f4a7c15, k.tail<<8 | uint64(b)}
}

func keyOf[T string | []byte](text T) key {
	k := key{hash: seed}
	for i := range len(text) {
		k = k.extend(text[i])
	}
	return k
}

// New takes the tokens by id, with "" for an id that has none. No two may be alike.
func New(tokens []string) *Lexicon {
	count, size := 0, 0
	for _, token := range tokens {
		count += min(len(token), 1)
		size += len(token)
	}
	l := &Lexicon{
		text:  make([]byte, tailBytes+1),
		slots: make([]slot, 2*count+1),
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
	k := keyOf("")
	for i := range len(token) {
		k = k.extend(token[i])
		word, shift := l.markOf(k)
		*word |= startsToken << shift
	}
	word, shift := l.markOf(k)
	*word |= isToken << shift

	at := l.home(k)
	for l.slots[at].more != 0 {
		at = l.after(at)
	}
	l.slots[at] = slot{k.tail, id, uint32(len(token))}
	if len(token) > tailBytes {
		l.slots[at].more = uint32(len(l.text))
		l.text = binary.LittleEndian.AppendUint32(l.text, uint32(len(token)))
		l.text = append(l.text, token[:len(token)-tailBytes]...)
	}
}

func (l *Lexicon) markOf(k key) (word *uint64, shift uint64) {
	return &l.marks[int(k.hash>>32)&(len(l.marks)-1)], k.hash >> 59 * 2
}

func (l *Lexicon) home(k key) int { return int(k.hash >> 32 * uint64(len(l.slots)) >> 32) }

func (l *Lexicon) after(at int) int {
	if at+1 == len(l.slots) {
		return 0
	}
	return at + 1
}

// find looks for the token that is prefix and then rest, and has that key.
func (l *Lexicon) find(k key, prefix string, rest []byte) (id uint32, ok bool) {
	size := len(prefix) + len(rest)
	for at := l.home(k); l.slots[at].more != 0; at = l.after(at) {
		s := &l.slots[at]
		if s.tail != k.tail {
			continue
		}
		if size <= tailBytes && int(s.more) == size || s.more > tailBytes && isLong(l.text[s.more:], prefix, rest) {
			return s.id, true
		}
	}
	return 0, false
}

// isLong reports whether a long token's entry in text is that of prefix and then rest, whose tail is known to match.
func isLong(entry []byte, prefix string, rest []byte) bool {
	size := len(prefix) + len(rest)
	if int(binary.LittleEndian.Uint32(entry)) != size {
		return false
	}
	head := entry[4:][:size-tailBytes]
	n := min(len(prefix), len(head))
	return string(head[:n]) == prefix[:n] && string(head[n:]) == string(rest[:len(head)-n])
}

// Find returns the id of a token.
func (l *Lexicon) Find(token []byte) (id uint32, ok bool) { return l.find(keyOf(token), "", token) }

// Matcher finds the longest tokens that start with a fixed prefix. Use one for each goroutine.
type Matcher struct {
	lexicon    *Lexicon
	prefix     string
	prefixKey  key
	candidates []candidate
}

type candidate struct {
	key  key
	size int
}

// NewMatcher returns a Matcher for the tokens that start with prefix.
func (l *Lexicon) NewMatcher(prefix string) *Matcher {
	return &Matcher{lexicon: l, prefix: prefix, prefixKey: keyOf(prefix)}
}

// Longest finds the longest start of text that is a token when it follows the prefix. Without one, size is 0.
func (m *Matcher) Longest(text []byte) (id uint32, size int) {
	l := m.lexicon
	k := m.prefixKey
	candidates := m.candidates[:0]
	for i, b := range text {
		k = k.extend(b)
		word, shift := l.markOf(k)
		mark := *word >> shift
		if mark&startsToken == 0 {
			break
		}
		if mark&isToken != 0 {
			candidates = append(candidates, candidate{k, i + 1})
		}
	}
	m.candidates = candidates
	for i := len(candidates) - 1; i >= 0; i-- {
		c := candidates[i]
		if id, ok := l.find(c.key, m.prefix, text[:c.size]); ok {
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
