package regex

import (
	"math"
	"slices"

	"tokpipe/pkg/internal/ucd"
)

type nodeKind uint8

const (
	kindChar     nodeKind = iota // one character of class
	kindSequence                 // subs in turn
	kindChoice                   // the first of subs that leads to a match
	kindRepeat                   // subs[0], min to max times
	kindAtomic                   // subs[0], never backtracked into
	kindLook                     // subs[0] matches here
	kindNotLook                  // subs[0] does not match here
	kindAnchor                   // anchor holds; class is the word characters
	kindBack                     // step back min characters
)

type anchor uint8

const (
	textStart anchor = iota
	textEnd
	lastLineEnd   // the end, or before a final newline
	lineStart     // the start, or after a newline
	fullLineStart // lineStart, but not after a final newline
	lineEnd
	wordEdge
	notWordEdge
)

const unbounded = math.MaxInt32

// A node is part of a parsed pattern.
type node struct {
	kind     nodeKind
	subs     []*node
	class    *class
	anchor   anchor
	min, max int
	lazy     bool
	nullable bool // it may match without consuming anything

	// The first and last character of a literal that ignores case in Oniguruma, else 0.
	head, tail rune
}

func char(s ucd.Set) *node { return &node{kind: kindChar, class: newClass(s)} }

func anchored(a anchor) *node { return &node{kind: kindAnchor, anchor: a, nullable: true} }

func wrap(k nodeKind, sub *node) *node {
	return &node{kind: k, subs: []*node{sub}, nullable: k != kindAtomic || sub.nullable}
}

func sequence(subs ...*node) *node {
	var flat []*node
	for _, n := range subs {
		if n.kind == kindSequence {
			flat = append(flat, n.subs...)
		} else {
			flat = append(flat, n)
		}
	}
	if len(flat) == 1 {
		return flat[0]
	}
	return &node{kind: kindSequence, subs: flat, nullable: all(flat, isNullable)}
}

func choice(subs ...*node) *node {
	if len(subs) == 1 {
		return subs[0]
	}
	return &node{kind: kindChoice, subs: subs, nullable: slices.ContainsFunc(subs, isNullable)}
}

func repeat(sub *node, lo, hi int, lazy bool) *node {
	if lo == 1 && hi == 1 {
		return sub
	}
	return &node{kind: kindRepeat, subs: []*node{sub}, min: lo, max: hi, lazy: lazy && lo < hi, nullable: lo == 0 || sub.nullable}
}

func isNullable(n *node) bool { return n.nullable }

func all(nodes []*node, ok func(*node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return !ok(n) })
}

// emptyComesLast reports whether n matches nothing only after it has tried all
// else. Engines agree on how to repeat such a node.
func emptyComesLast(n *node) bool {
	if !n.nullable {
		return true
	}
	switch n.kind {
	case kindSequence, kindRepeat:
		return !n.lazy && all(n.subs, emptyComesLast)
	case kindChoice:
		last := len(n.subs) - 1
		return !slices.ContainsFunc(n.subs[:last], isNullable) && emptyComesLast(n.subs[last])
	}
	return true
}

// isAssertion reports whether n, or one of its alternatives, is a bare anchor or lookaround.
func isAssertion(n *node) bool {
	return n.kind == kindAnchor || n.kind == kindLook || n.kind == kindNotLook ||
		n.kind == kindChoice && slices.ContainsFunc(n.subs, isAssertion)
}

// plainLength counts the characters of a node that involves no choice.
func plainLength(n *node) (length int, ok bool) {
	switch n.kind {
	case kindChar:
		return 1, true
	case kindAnchor:
		return 0, true
	case kindRepeat:
		length, ok = plainLength(n.subs[0])
		return min(length*n.min, maxInstructions), ok && n.min == n.max
	case kindSequence:
		for _, sub := range n.subs {
			more, ok := plainLength(sub)
			if !ok {
				return 0, false
			}
			length += more
		}
		return length, true
	}
	return 0, false
}
