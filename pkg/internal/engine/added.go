package engine

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/internal/ucd"
)

// Specials says which special tokens are control ids in a text. The spellings of the others are plain text.
type Specials struct {
	All    bool
	Tokens []string
}

func (s *Specials) none() bool { return !s.All && len(s.Tokens) == 0 }

func (s *Specials) has(content string) bool { return s.All || slices.Contains(s.Tokens, content) }

// spelled is an added token, and the text that stands for it in one pass.
type spelled struct {
	text string
	*Added
}

// addedSet finds one pass's added tokens: the leftmost, and of those the longest.
type addedSet struct {
	nodes  []trieNode
	labels []byte // of the edge into each node
	roots  [256]int32
	// starts marks the two bytes that a token can begin with.
	starts *[1 << 16]byte
	// onlyFirst is the first byte of all tokens, or -1. It is the usual case, and the fastest to search for.
	onlyFirst   int
	onlySpecial bool
	// hides says that a special token which is plain text still hides the tokens that overlap it.
	hides bool
}

type trieNode struct {
	token       *Added
	first, stop int32 // the children
}

// newAddedSet returns nil for no tokens. Of tokens with the same text the first counts.
func newAddedSet(tokens []spelled, hides bool) *addedSet {
	if len(tokens) == 0 {
		return nil
	}
	slices.SortStableFunc(tokens, func(a, b spelled) int { return strings.Compare(a.text, b.text) })
	s := &addedSet{nodes: make([]trieNode, 1), labels: make([]byte, 1), starts: new([1 << 16]byte), onlyFirst: -1, hides: hides}
	s.onlySpecial = !slices.ContainsFunc(tokens, func(t spelled) bool { return !t.Special })
	s.grow(tokens)
	for node := s.nodes[0].first; node < s.nodes[0].stop; node++ {
		s.roots[s.labels[node]] = node
	}
	if first := tokens[0].text[0]; first == tokens[len(tokens)-1].text[0] && first != ' ' {
		s.onlyFirst = int(first)
	}
	for _, t := range tokens {
		if len(t.text) > 1 {
			s.starts[int(t.text[0])|int(t.text[1])<<8] = 1
			continue
		}
		for second := range 256 {
			s.starts[int(t.text[0])|second<<8] = 1
		}
	}
	return s
}

// grow builds the trie of sorted tokens level by level, so that a node's children lie together.
func (s *addedSet) grow(tokens []spelled) {
	type subtree struct {
		tokens []spelled
		depth  int
	}
	pending := []subtree{{tokens, 0}}
	for node := 0; node < len(pending); node++ {
		below, depth := pending[node].tokens, pending[node].depth
		for ; len(below) > 0 && len(below[0].text) == depth; below = below[1:] {
			if s.nodes[node].token == nil {
				s.nodes[node].token = below[0].Added
			}
		}
		s.nodes[node].first = int32(len(s.nodes))
		for len(below) > 0 {
			label, n := below[0].text[depth], 1
			for n < len(below) && below[n].text[depth] == label {
				n++
			}
			s.nodes, s.labels = append(s.nodes, trieNode{}), append(s.labels, label)
			pending, below = append(pending, subtree{below[:n], depth + 1}), below[n:]
		}
		s.nodes[node].stop = int32(len(s.nodes))
	}
}

// candidate returns the first place from i on where a token may start, or len(text).
func (s *addedSet) candidate(text []byte, i int) int {
	if s.onlyFirst >= 0 {
		if n := bytes.IndexByte(text[i:], byte(s.onlyFirst)); n >= 0 {
			return i + n
		}
		return len(text)
	}
	starts := s.starts
	pair := func(p []byte) byte { return starts[uint16(p[0])|uint16(p[1])<<8] }
	for ; i+9 <= len(text); i += 8 {
		p := text[i : i+9]
		if pair(p)|pair(p[1:])|pair(p[2:])|pair(p[3:])|pair(p[4:])|pair(p[5:])|pair(p[6:])|pair(p[7:]) != 0 {
			break
		}
	}
	for i+1 < len(text) && pair(text[i:]) == 0 {
		i++
	}
	return i
}

// longest returns the longest token at text[i], and its end.
func (s *addedSet) longest(text []byte, i int) (token *Added, end int) {
	for node := s.roots[text[i]]; node != 0; {
		n := &s.nodes[node]
		if i++; n.token != nil {
			token, end = n.token, i
		}
		if i == len(text) {
			break
		}
		child := slices.Index(s.labels[n.first:n.stop], text[i])
		if child < 0 {
			break
		}
		node = n.first + int32(child)
	}
	return token, end
}

// addedCursor walks one text.
type addedCursor struct {
	search int // where the next token may start
	done   int // where the text that is not yet handed out starts
}

// next returns the plain text before the next token and that token, which is nil at the end.
func (s *addedSet) next(c *addedCursor, text []byte, specials *Specials) (before []byte, _ *Added) {
	if s == nil || s.onlySpecial && specials.none() {
		return text, nil
	}
	for {
		start := s.candidate(text, c.search)
		if start >= len(text) {
			return text[c.done:], nil
		}
		token, end := s.longest(text, start)
		plain := token != nil && token.Special && !specials.has(token.Content)
		if token == nil || plain && !s.hides {
			c.search = start + 1
			continue
		}
		if c.search = end; plain || token.SingleWord && touchesWord(text, start, end) {
			continue
		}
		if token.LStrip && start > c.done {
			start = c.done + len(bytes.TrimRightFunc(text[c.done:start], ucd.Space.Has))
		} else if token.LStrip {
			start = c.done
		}
		if token.RStrip {
			// Within a run that the token before has swallowed, the end is known.
			from := max(end, c.done)
			end = len(text) - len(bytes.TrimLeftFunc(text[from:], ucd.Space.Has))
		}
		before = text[min(c.done, start):start]
		// This goes back if a whitespace token lies in a swallowed run, as it does in the reference.
		if c.done = end; start < end {
			return before, token
		}
	}
}

func touchesWord(text []byte, start, end int) bool {
	before, _ := utf8.DecodeLastRune(text[:start])
	after, _ := utf8.DecodeRune(text[end:])
	return start > 0 && ucd.Word.Has(before) || end < len(text) && ucd.Word.Has(after)
}
