// Package charsmap reads SentencePiece's precompiled normalization rules, each of which
// replaces a string by another. sentencepiece applies the longest rule at each place,
// and tokenizers goes by grapheme clusters (clusters.go), with other results.
package charsmap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"tokpipe/pkg/internal/norm"
)

// Map is a set of rules. It is read-only, and may be shared. Its methods take valid UTF-8.
type Map struct {
	// units is a double-array trie of what the rules replace, in the layout of darts-clone.
	units []unit
	// replacements has what they put in, each ended by a NUL.
	replacements []byte

	// quiet has the ASCII characters at which no rule matches, unless the next is not ASCII.
	quiet [utf8.RuneSelf]bool
	// printableIsQuiet says that those from the space to the tilde all are.
	printableIsQuiet bool
}

// A unit is a node, or with its top bit set the offset of a replacement.
type unit uint32

const isValue unit = 1 << 31

func (u unit) hasLabel(b byte) bool { return u&(isValue|0xff) == unit(b) }
func (u unit) endsRule() bool       { return u&(1<<8) != 0 }

// toChildren, by exclusive or with a node's place, gives that of its value. With a byte as well, it gives a child's.
func (u unit) toChildren() uint32 { return uint32(u >> 10 << (u & (1 << 9) >> 6)) }

// longestRule bounds the work at each place of a text, even if a damaged trie has a cycle.
const longestRule = 1 << 10

// Parse reads a charsmap: the size of the trie, the trie, and the replacements. The Map uses blob's memory.
func Parse(blob []byte) (*Map, error) {
	const unitSize = 4
	if len(blob) < unitSize {
		return nil, damaged(errors.New("it is cut off"))
	}
	size := int64(binary.LittleEndian.Uint32(blob))
	blob = blob[unitSize:]
	if size == 0 || size%unitSize != 0 || size > int64(len(blob)) {
		return nil, damaged(fmt.Errorf("it gives its trie %d of its %d bytes", size, len(blob)))
	}
	m := &Map{units: make([]unit, size/unitSize), replacements: blob[size:]}
	for i := range m.units {
		m.units[i] = unit(binary.LittleEndian.Uint32(blob[i*unitSize:]))
	}
	if err := m.check(); err != nil {
		return nil, damaged(err)
	}
	m.findQuiet()
	return m, nil
}

func damaged(cause error) error {
	return fmt.Errorf("its precompiled charsmap is damaged (%w); get the file again", cause)
}

// check makes sure that each rule has a replacement, so that no lookup has to.
func (m *Map) check() error {
	if !utf8.Valid(m.replacements) {
		return errors.New("a replacement is not valid UTF-8")
	}
	lastEnd := bytes.LastIndexByte(m.replacements, 0)
	for place, u := range m.units {
		if u&isValue != 0 || !u.endsRule() {
			continue
		}
		value := uint32(place) ^ u.toChildren()
		if int(value) >= len(m.units) {
			return errors.New("a rule leads out of the trie")
		}
		offset := int(m.units[value] &^ isValue)
		if offset > lastEnd || !utf8.RuneStart(m.replacements[offset]) {
			return errors.New("a rule has no replacement")
		}
	}
	return nil
}

func (m *Map) findQuiet() {
	m.printableIsQuiet = true
	for b := range byte(utf8.RuneSelf) {
		children, endsRule, found := m.child(m.top(), b)
		quiet := !endsRule
		for next := byte(0); found && quiet && next < utf8.RuneSelf; next++ {
			_, _, goesOn := m.child(children, next)
			quiet = !goesOn
		}
		m.quiet[b] = quiet
		if !quiet && ' ' <= b && b <= '~' {
			m.printableIsQuiet = false
		}
	}
}

// top is the place of the root's children.
func (m *Map) top() uint32 { return m.units[0].toChildren() }

// child follows one byte from a node, given the place of its children. No rule has a NUL.
func (m *Map) child(children uint32, b byte) (itsChildren uint32, endsRule, found bool) {
	place := children ^ uint32(b)
	if b == 0 || int(place) >= len(m.units) || !m.units[place].hasLabel(b) {
		return 0, false, false
	}
	u := m.units[place]
	return place ^ u.toChildren(), u.endsRule(), true
}

// replacement takes the place of the children of a node that ends a rule.
func (m *Map) replacement(children uint32) []byte {
	text := m.replacements[m.units[children]&^isValue:]
	return text[:bytes.IndexByte(text, 0)]
}

// Longest finds the longest rule that text starts with. Without one, size is 0.
func (m *Map) Longest(text []byte) (replacement []byte, size int) {
	var longest uint32
	at := m.top()
	for i, b := range text[:min(len(text), longestRule)] {
		children, endsRule, found := m.child(at, b)
		if !found {
			break
		}
		at = children
		if endsRule && (i+1 == len(text) || utf8.RuneStart(text[i+1])) {
			longest = at
			size = i + 1
		}
	}
	if size == 0 {
		return nil, 0
	}
	return m.replacement(longest), size
}

// shortest finds the shortest rule that text starts with. Without one, size is 0.
func (m *Map) shortest(text []byte) (children uint32, size int) {
	at := m.top()
	for i, b := range text[:min(len(text), longestRule)] {
		children, endsRule, found := m.child(at, b)
		if endsRule {
			return children, i + 1
		}
		if !found {
			break
		}
		at = children
	}
	return 0, 0
}

// Untouched returns the length of the characters that text starts with, at none of which a rule matches.
func (m *Map) Untouched(text []byte) int {
	for at := 0; at < len(text); {
		b := text[at]
		if b < utf8.RuneSelf && m.quiet[b] && (at+1 == len(text) || text[at+1] < utf8.RuneSelf) {
			run := 0
			if m.printableIsQuiet {
				run = norm.PrintablePrefix(text[at:])
			}
			at += max(run-1, 1) // What follows the run may make a rule with its last character.
			continue
		}
		if _, size := m.shortest(text[at:]); size > 0 {
			return at
		}
		at += max(bits.LeadingZeros8(^b), 1)
	}
	return len(text)
}
