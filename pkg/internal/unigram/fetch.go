package unigram

import (
	"unsafe"

	"tokpipe/pkg/internal/simd"
)

// fetcher brings into the CPU's cache the nodes that the search of some parts will visit. The search
// would wait for each in turn. Here all walks take one step at a time, and so wait together.
// It changes no result.
type fetcher struct {
	// chars has the parts' characters, with a 0 after each part.
	chars  []rune
	walks  []walk
	places []uint64
}

// walk has come as far as chars[at].
type walk struct {
	hash uint64
	at   uint32
}

// mostFetched is the number of characters whose nodes stay in the cache until they are needed.
const mostFetched = 2 << 10

func (f *fetcher) add(part []byte) {
	for _, c := range string(part[:min(len(part), max(mostFetched-len(f.chars), 0))]) {
		f.walks = append(f.walks, walk{extendHash(0, c), uint32(len(f.chars))})
		f.chars = append(f.chars, c)
	}
	f.chars = append(f.chars, 0)
}

// walk empties the fetcher.
func (f *fetcher) walk(t trie) {
	const nodeWords = uint64(unsafe.Sizeof(node{}) / 8)
	words := unsafe.Slice(&t[0].edge, len(t)*int(nodeWords))
	for walks := f.walks; len(walks) > 0; {
		f.places = f.places[:0]
		for _, w := range walks {
			// A probe often goes on to the next place, which may be in the next cache line.
			first := uint64(t.home(w.hash)) * nodeWords
			f.places = append(f.places, first, min(first+2*nodeWords, uint64(len(words)))-1)
		}
		simd.Prefetch(words, f.places)
		alive := 0
		for _, w := range walks {
			children := t.guessChildren(w.hash, f.chars[w.at])
			next := f.chars[w.at+1]
			walks[alive] = walk{extendHash(w.hash, next), w.at + 1}
			if next == 0 {
				children = 0
			}
			alive += int(children >> (next & 31) & 1)
		}
		walks = walks[:alive]
	}
	f.chars = f.chars[:0]
	f.walks = f.walks[:0]
}

// guessChildren looks at two places, and only at their characters, so that it needs no branch.
func (t trie) guessChildren(hash uint64, c rune) (children uint32) {
	place := int(t.home(hash))
	first, second := t[place], t[min(place+1, len(t)-1)]
	if rune(second.edge) == c {
		children = second.children
	}
	if rune(first.edge) == c {
		children = first.children
	}
	return children
}
