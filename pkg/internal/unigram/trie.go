package unigram

import (
	"slices"
	"unicode/utf8"

	"tokpipe/pkg/internal/huge"
)

// trie has a node for each prefix of a token, in whole characters. It is a hash table. A node's place
// follows from its prefix and not from its parent's node, so the loads of one walk need not wait for each other.
type trie []node

type node struct {
	// edge is the parent's place and the last character. It is 0 in a free place.
	edge uint64
	// points is the score of step, as a sketch counts it.
	points int64
	// step is the token's id. If the prefix is no token, it is a stray or the barred step, so that a search need not ask.
	step uint32
	// children has the childBit of each character that may follow, which ends most walks without a probe.
	children uint32
}

// root is the parent of the first characters. It has no place, and every other parent is its place plus 2.
const root = 1

func edgeTo(parent uint32, c rune) uint64 { return uint64(parent)<<32 | uint64(c) }

func childBit(c rune) uint32 { return 1 << (c & 31) }

func extendHash(hash uint64, c rune) uint64 { return (hash + uint64(c) + 1) * 0x9e3779b97f4a7c15 }

func (t trie) home(hash uint64) uint32 { return uint32((hash >> 32) * uint64(len(t)) >> 32) }

// probe returns the place of an edge, or the free one where it belongs.
func (t trie) probe(hash, edge uint64) uint32 {
	place := t.home(hash)
	for t[place].edge != edge && t[place].edge != 0 {
		place++
		if int(place) == len(t) {
			place = 0
		}
	}
	return place
}

// newTrie enters the tokens by id. Vocabularies list the frequent ones first, which so get the places that they hash to.
func (m *Model) newTrie(texts []string) trie {
	t := trie(huge.Make[node](2*countPrefixes(texts) + 1))
	for id, text := range texts {
		var hash uint64
		var last *node
		parent := uint32(root)
		for _, c := range text {
			if last != nil {
				last.children |= childBit(c)
			}
			hash = extendHash(hash, c)
			edge := edgeTo(parent, c)
			place := t.probe(hash, edge)
			last = &t[place]
			if last.edge == 0 {
				*last = node{edge: edge, step: m.barred()}
				if parent == root {
					last.step = m.stray(c)
				}
			}
			parent = place + root + 1
		}
		if last != nil {
			last.step = uint32(id)
		}
	}
	for i := range t {
		if t[i].edge != 0 {
			t[i].points = m.points(t[i].step)
		}
	}
	return t
}

func countPrefixes(texts []string) (count int) {
	before := ""
	for _, text := range slices.Sorted(slices.Values(texts)) {
		shared := 0
		for shared < len(before) && before[shared] == text[shared] {
			shared++
		}
		for shared < len(text) && !utf8.RuneStart(text[shared]) {
			shared--
		}
		count += utf8.RuneCountInString(text[shared:])
		before = text
	}
	return count
}

// find returns the step of the node that is spelled as text, or NoID.
func (t trie) find(text []byte) uint32 {
	var hash uint64
	step := uint32(NoID)
	parent := uint32(root)
	for _, c := range string(text) {
		hash = extendHash(hash, c)
		place := t.probe(hash, edgeTo(parent, c))
		if t[place].edge == 0 {
			return NoID
		}
		step = t[place].step
		parent = place + root + 1
	}
	return step
}
