package regex

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/internal/ucd"
)

const (
	maxDepth = 100
	maxNodes = 5000
)

type flags struct{ ignoreCase, dotAll, multiLine bool }

type patternParser struct {
	flags
	rest  string
	onig  bool
	depth int
	nodes int
}

// A refusal is a panic that unwinds the parser or the compiler, as far as Compile.
type refusal struct{ error }

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

func unsupported(format string, args ...any) { refuse(format+" is not supported", args...) }

func parse(pattern string, d Dialect) *node {
	if !utf8.ValidString(pattern) {
		refuse("it is not valid UTF-8")
	}
	p := patternParser{rest: pattern, onig: d == Oniguruma}
	tree := p.alternatives()
	if p.rest != "" {
		refuse("a ) has no (")
	}
	return tree
}

func (p *patternParser) at(prefix string) bool { return strings.HasPrefix(p.rest, prefix) }

func (p *patternParser) eat(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *patternParser) next() rune {
	if p.rest == "" {
		refuse("it ends too soon")
	}
	r, n := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[n:]
	return r
}

// descend bounds the recursion of everything that walks the tree.
func (p *patternParser) descend() (ascend func()) {
	p.depth++
	if p.depth > maxDepth {
		unsupported("nesting more than %d deep", maxDepth)
	}
	return func() { p.depth-- }
}

func (p *patternParser) count() {
	p.nodes++
	if p.nodes > maxNodes {
		unsupported("a pattern of more than %d parts", maxNodes)
	}
}

func (p *patternParser) alternatives() *node {
	defer p.descend()()
	subs := []*node{p.branch()}
	for p.eat("|") {
		p.count()
		subs = append(subs, p.branch())
	}
	return choice(subs...)
}

func (p *patternParser) branch() *node {
	var subs []*node
	for p.rest != "" && !p.at("|") && !p.at(")") {
		p.count()
		if !p.bareFlags() {
			subs = append(subs, p.repeats(p.atom()))
		} else if p.onig {
			// Here a(?i)b|c means a(?i:b|c).
			subs = append(subs, p.alternatives())
		}
	}
	n := sequence(subs...)
	if n.kind == kindSequence {
		refuseJoinedFolds(n.subs)
	}
	return n
}

// bareFlags reads the likes of (?i), if that comes next.
func (p *patternParser) bareFlags() bool {
	after, ok := strings.CutPrefix(p.rest, "(?")
	if !ok || !strings.HasPrefix(strings.TrimLeft(after, "imsx-"), ")") {
		return false
	}
	if !p.onig && p.depth > 1 {
		unsupported("a flag without a colon inside a group")
	}
	p.rest = after
	p.readFlags()
	p.eat(")")
	return true
}

func (p *patternParser) readFlags() {
	on, wanted := true, true
	for wanted || !p.at(":") && !p.at(")") {
		wanted = false
		switch c := p.next(); {
		case c == '-' && on:
			on, wanted = false, true
		case c == 'i':
			p.ignoreCase = on
		case c == 'm' && p.onig, c == 's' && !p.onig:
			p.dotAll = on
		case c == 'm':
			p.multiLine = on
		default:
			unsupported("the group or flag (?%c", c)
		}
	}
}

func (p *patternParser) atom() *node {
	if _, _, ok := p.bounds(); ok {
		refuse("a repeat has nothing before it")
	}
	switch c := p.next(); c {
	case '(':
		return p.group()
	case '[':
		return char(p.outerClass())
	case '\\':
		return p.escape()
	case '.':
		if p.dotAll {
			return char(negate(nil))
		}
		return char(negate(single('\n')))
	case '^':
		switch {
		case p.onig:
			return anchored(fullLineStart)
		case p.multiLine:
			return anchored(lineStart)
		}
		return anchored(textStart)
	case '$':
		if p.onig || p.multiLine {
			return anchored(lineEnd)
		}
		return anchored(textEnd)
	default:
		if c == '{' && !p.onig {
			unsupported("a { that is neither a repeat nor escaped")
		}
		if n := p.ligature(c); n != nil {
			return n
		}
		return p.literal(c)
	}
}

func (p *patternParser) group() *node {
	outer := p.flags
	finish := func(n *node) *node { return n }
	switch {
	case !p.eat("?"), p.eat(":"):
	case p.eat(">"):
		finish = func(n *node) *node { return wrap(kindAtomic, n) }
	case p.eat("="):
		finish = func(n *node) *node { return wrap(kindLook, n) }
	case p.eat("!"):
		finish = func(n *node) *node { return wrap(kindNotLook, n) }
	case p.eat("<="):
		finish = func(n *node) *node { return wrap(kindLook, behind(n)) }
	case p.eat("<!"):
		finish = func(n *node) *node { return wrap(kindNotLook, behind(n)) }
	case p.eat("<"), !p.onig && p.eat("P<"):
		name, rest, ok := strings.Cut(p.rest, ">")
		if !ok || name == "" || strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !isAlphanumeric(r) }) {
			refuse("a group has a bad name")
		}
		p.rest = rest
	default:
		p.readFlags()
		if !p.eat(":") {
			refuse("a group's flags lack their colon")
		}
	}
	n := p.alternatives()
	if !p.eat(")") {
		refuse("a ( has no )")
	}
	p.flags = outer
	return finish(n)
}

// behind turns the body of a lookbehind into that of a lookahead.
func behind(n *node) *node {
	branches := []*node{n}
	if n.kind == kindChoice {
		branches = slices.Clone(n.subs)
	}
	for i, branch := range branches {
		length, ok := plainLength(branch)
		if !ok || n.head != 0 && n.kind == kindChoice {
			unsupported("a lookbehind with more than fixed strings of characters and classes")
		}
		branches[i] = sequence(&node{kind: kindBack, min: length, nullable: true}, branch)
	}
	return choice(branches...)
}

// bounds reads ?, *, + or a count in braces, if one comes next.
func (p *patternParser) bounds() (lo, hi int, ok bool) {
	switch {
	case p.eat("?"):
		return 0, 1, true
	case p.eat("*"):
		return 0, unbounded, true
	case p.eat("+"):
		return 1, unbounded, true
	case !p.at("{"):
		return 0, 0, false
	}
	inside, rest, closed := strings.Cut(p.rest[1:], "}")
	from, to, comma := strings.Cut(inside, ",")
	if !closed || from+to == "" || strings.Trim(from+to, "0123456789") != "" {
		return 0, 0, false
	}
	number := func(digits string, absent int) int {
		if digits == "" {
			return absent
		}
		n, err := strconv.Atoi(digits)
		if err != nil || n > maxInstructions {
			unsupported("a count above %d", maxInstructions)
		}
		return n
	}
	lo = number(from, 0)
	hi = lo
	if comma {
		hi = number(to, unbounded)
	}
	if hi < lo {
		unsupported("the backward count {%s}", inside)
	}
	p.rest = rest
	return lo, hi, true
}

// repeats applies to n the repeats that follow it.
func (p *patternParser) repeats(n *node) *node {
	for stacked := 0; ; stacked++ {
		before := p.rest
		lo, hi, ok := p.bounds()
		if !ok {
			return n
		}
		// In Oniguruma, the ? of x{2}? and the + of x{1,3}+ are repeats of their own.
		braces := p.onig && before[0] == '{'
		exact := braces && !strings.Contains(before[:len(before)-len(p.rest)], ",")
		lazy := !exact && p.eat("?")
		possessive := !lazy && !braces && p.eat("+")

		switch {
		case stacked > 0 && !p.onig, stacked > 2:
			unsupported("a repeat straight after a repeat")
		case isAssertion(n):
			unsupported("a repeat of an anchor or a lookaround")
		case n.kind == kindRepeat && (lazy || n.lazy):
			// Both engines simplify these, and not always to the same thing.
			unsupported("a repeat of a repeat, of which one is lazy,")
		case n.nullable && hi > 1 && (lo > 1 || hi != unbounded):
			unsupported("a counted repeat of something that can be empty")
		case hi > 1 && !p.onig && !emptyComesLast(n):
			unsupported("a repeat of something that prefers to be empty")
		}
		n = repeat(n, lo, hi, lazy)
		if possessive {
			n = wrap(kindAtomic, n)
		}
	}
}

func (p *patternParser) escape() *node {
	switch {
	case p.eat("A"):
		return anchored(textStart)
	case p.eat("z"):
		return anchored(textEnd)
	case p.onig && p.eat("Z"):
		return anchored(lastLineEnd)
	case p.at("b"), p.at("B"):
		n := anchored(wordEdge)
		if p.next() == 'B' {
			n.anchor = notWordEdge
		}
		n.class = newClass(p.word(false))
		return n
	}
	if set, ok := p.escapedSet(false); ok {
		return char(set)
	}
	return p.literal(p.escapedRune())
}

func (p *patternParser) literal(c rune) *node {
	if !p.ignoreCase {
		return char(single(c))
	}
	n := char(foldCase(single(c)))
	if p.onig {
		refuseLongFolds(n.class.set)
		n.head, n.tail = c, c
	}
	return n
}

// ligature reads the pairs of letters that Oniguruma also finds as one
// character when it ignores case, such as ss in ß. The first letter is c.
func (p *patternParser) ligature(c rune) *node {
	twoASCII := c < utf8.RuneSelf && p.rest != "" && p.rest[0] < utf8.RuneSelf
	if !p.onig || !p.ignoreCase || !twoASCII {
		return nil
	}
	ahead := *p
	second := ahead.next()
	pair := strings.ToLower(string(c) + string(second))
	if _, _, repeated := ahead.bounds(); repeated || pair == "ff" { // ff may go on to ffi
		return nil
	}
	var ligatures ucd.Set
	for _, f := range ucd.LongFolds {
		if f.To == pair {
			ligatures = union(ligatures, single(f.From))
		}
	}
	if ligatures == nil {
		return nil
	}
	n := choice(sequence(p.literal(c), p.literal(p.next())), char(ligatures))
	n.head, n.tail = c, second
	return n
}

func refuseLongFolds(s ucd.Set) {
	for _, f := range ucd.LongFolds {
		if s.Has(f.From) {
			unsupported("ignoring the case of %q, which folds to several characters,", f.From)
		}
	}
}

// refuseJoinedFolds catches the spellings of one character that ligature left:
// whether Oniguruma finds them depends on how it happens to join strings.
func refuseJoinedFolds(nodes []*node) {
	for i := 1; i < len(nodes); i++ {
		a, b := nodes[i-1].tail, nodes[i].head
		if a == 0 || b == 0 {
			continue
		}
		first, second := foldCase(single(a)), foldCase(single(b))
		for _, f := range ucd.LongFolds {
			if to := []rune(f.To); first.Has(to[0]) && second.Has(to[1]) {
				unsupported("ignoring the case of %q, which may spell %q,", string(a)+string(b), f.From)
			}
		}
	}
}
