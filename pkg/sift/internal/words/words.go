// Package words splits English text into the words that datatrove's rules count,
// which are spaCy's tokens without the white space.
//
// A chunk is a run of characters between white space, and its words depend on nothing
// around it. cut.go defines them. The commonest chunks need no cutting and
// the words of the other short ones come from a cache (short.go).
package words

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unicode/utf8"

	"tokpipe/pkg/internal/huge"
)

// Word is what the rules need to know of one word.
type Word struct {
	// Hash is equal for equal words of one Splitter. It differs from run to run, so no text can be made to collide.
	Hash uint64
	// Chars is the length in code points.
	Chars uint32
	Is    Kind
	// inChunk is set in the first word of an entry of the cache, to the number of its words.
	inChunk uint16
}

// Kind is a set of facts about a word.
type Kind uint16

// The kinds.
const (
	// Real is a word that is not all punctuation.
	Real Kind = 1 << iota
	// HasLetter is a word with a letter of any script.
	HasLetter
	// StartsChunk is the first word after white space.
	StartsChunk
	// A new sentence starts after a stopMark, at the first word that is not allMarks.
	stopMark
	allMarks
)

const (
	keySize     = 16
	cacheBits   = 15
	cachedWords = 3
)

// key is a short text's bytes, filled up with zeros.
type key struct{ low, high uint64 }

// keyOf reports false for a text that is too long, or that ends in a NUL, which could not be told from the filling.
func keyOf(text []byte) (key, bool) {
	if len(text) > keySize || len(text) == 0 || text[len(text)-1] == 0 {
		return key{}, false
	}
	if cap(text) < keySize {
		text = append(make([]byte, 0, keySize), text...)
	}
	return readKey((*[keySize]byte)(text[:keySize])).first(len(text)), true
}

func readKey(text *[keySize]byte) key {
	return key{binary.LittleEndian.Uint64(text[:]), binary.LittleEndian.Uint64(text[8:])}
}

// first keeps that many bytes.
func (k key) first(size int) key {
	return key{k.low & keyMasks[size].low, k.high & keyMasks[size].high}
}

const all = 1<<64 - 1

var keyMasks = [keySize + 1]key{
	{}, {1<<8 - 1, 0}, {1<<16 - 1, 0}, {1<<24 - 1, 0}, {1<<32 - 1, 0}, {1<<40 - 1, 0}, {1<<48 - 1, 0}, {1<<56 - 1, 0},
	{all, 0}, {all, 1<<8 - 1}, {all, 1<<16 - 1}, {all, 1<<24 - 1}, {all, 1<<32 - 1}, {all, 1<<40 - 1}, {all, 1<<48 - 1}, {all, 1<<56 - 1},
	{all, all},
}

func (k key) hash(secret key) uint64 {
	high, low := bits.Mul64(k.low^secret.low, k.high^secret.high)
	return high ^ low
}

// entry fills one cache line.
type entry struct {
	key   key
	words [cachedWords]Word
}

// Splitter splits text. Use one for each goroutine. It may read, but never writes, the spare capacity of a text.
type Splitter struct {
	cutter
	plain plainChunks
	// singles are the words of one byte, which about half of those in a cut chunk are.
	singles [utf8.RuneSelf]Word
	cache   *[1 << cacheBits]entry
	// secret is for the hashes of keys, and seed for those of longer words.
	secret key
	seed   maphash.Seed
	words  []Word // for Sentences
}

// NewSplitter returns a Splitter.
func NewSplitter() *Splitter {
	s := &Splitter{
		cutter: newCutter(),
		cache:  (*[1 << cacheBits]entry)(huge.Make[entry](1 << cacheBits)),
		secret: key{rand.Uint64(), rand.Uint64()},
		seed:   maphash.MakeSeed(),
	}
	for c := range s.singles {
		s.singles[c] = s.describe([]byte{byte(c)})
	}
	s.learnPlainChunks()
	return s
}

// Hash is the Hash that this word has.
func (s *Splitter) Hash(word []byte) uint64 {
	if k, ok := keyOf(word); ok {
		return k.hash(s.secret)
	}
	return maphash.Bytes(s.seed, word)
}

// Append appends the words of text, which must be valid UTF-8.
func (s *Splitter) Append(dst []Word, text []byte) []Word {
	for at := 0; at < len(text); {
		dst, at = s.appendShort(dst, text, at)
		if at >= len(text) {
			break
		}
		at += s.classes.span(text[at:], true)
		end := at + s.chunkSize(text[at:])
		if at < end {
			dst = s.appendChunk(dst, text[at:end])
		}
		at = end
	}
	return dst
}

// chunkSize is the length of what comes before the first white space.
func (s *Splitter) chunkSize(text []byte) (size int) {
	for size+8 <= len(text) {
		x := binary.LittleEndian.Uint64(text[size:])
		if notVisible := (x - '!'*ones | x) & tops; notVisible != 0 {
			size += bits.TrailingZeros64(notVisible) / 8
			break
		}
		size += 8
	}
	return size + s.classes.span(text[size:], false)
}

func (s *Splitter) entryOf(k key) *entry { return &s.cache[k.hash(s.secret)%(1<<cacheBits)] }

// appendChunk appends the words of any chunk, and caches them if they fit.
func (s *Splitter) appendChunk(dst []Word, chunk []byte) []Word {
	k, isShort := keyOf(chunk)
	if !isShort {
		return s.appendCut(dst, chunk)
	}
	e := s.entryOf(k)
	if e.key == k {
		return append(dst, e.words[:e.words[0].inChunk]...)
	}
	start := len(dst)
	dst = s.appendCut(dst, chunk)
	if found := dst[start:]; len(found) <= cachedWords {
		e.key = k
		copy(e.words[:], found)
		e.words[0].inChunk = uint16(len(found))
	}
	return dst
}

func (s *Splitter) appendCut(dst []Word, chunk []byte) []Word {
	first := len(dst)
	from := 0
	ends := s.cut(chunk)
	dst = slices.Grow(dst, len(ends))
	for _, end := range ends {
		if end == from+1 {
			dst = append(dst, s.singles[chunk[from]%utf8.RuneSelf])
		} else {
			dst = append(dst, s.describe(chunk[from:end]))
		}
		from = end
	}
	dst[first].Is |= StartsChunk
	return dst
}

func (s *Splitter) describe(word []byte) Word {
	some, every, chars := s.classes.survey(word)
	var is Kind
	if every&punctuation == 0 {
		is |= Real
	}
	if some&letter != 0 {
		is |= HasLetter
	}
	if chars == 1 && some&fullStop != 0 {
		is |= stopMark
	}
	if every&mark != 0 {
		is |= allMarks
	}
	return Word{Hash: s.Hash(word), Chars: uint32(chars), Is: is}
}
