package regex

import "math/big"

type opcode uint8

const (
	opDead   opcode = iota // fail
	opAccept               // the end of the pattern, or of a body
	opChar                 // consume one character of class
	opRun                  // consume min to max characters of class, greedily
	opSplit                // try next, then other
	opAtomic               // run body, then go on at next, or at other if it consumed nothing
	opLook                 // run body, then go on at next if it matched, else at other
	opAnchor
	opBack // step back min characters
)

// An address is an index into a program. The first two are the same in all.
type address = uint16

const (
	dead address = iota
	accept
)

const maxInstructions = 10000

type instruction struct {
	op                opcode
	anchor            anchor
	possessive        bool // an opRun gives nothing back
	next, other, body address
	min, max          int
	class             *class

	routes *[endOfText + 1]byteRoute // an opSplit of a quick program, by the next byte

	// An opSplit of a careful program has a slot in the memo, and a second one if it is within a body.
	slot, bodySlot int
}

// A byteRoute is the ways on from a split that the next byte leaves open.
type byteRoute struct{ next, other address }

// A program has no cycle that consumes nothing, so whether an instruction leads
// to a match depends only on the position in the text.
type program struct {
	code             []instruction
	start            address
	entry            [endOfText + 1]address // of a quick program: start, by the first byte
	slots, bodySlots int
}

type compiler struct {
	*program
	quick  bool
	inBody bool
	done   map[task]address
}

// A task is a node to compile. A loop ends after a round that consumed nothing,
// so the node has two ways on: ifEmpty while the round is still empty, else next.
type task struct {
	n             *node
	ifEmpty, next address
}

func compile(tree *node, quick bool) *program {
	p := &program{code: []instruction{dead: {op: opDead}, accept: {op: opAccept}}}
	c := compiler{program: p, quick: quick, done: map[task]address{}}
	p.start = c.node(tree, accept, accept)
	if quick {
		addRoutes(p)
	}
	return p
}

func (c *compiler) emit(in instruction) address {
	if len(c.code) >= maxInstructions {
		unsupported("a pattern that takes more than %d instructions", maxInstructions)
	}
	c.code = append(c.code, in)
	return address(len(c.code) - 1)
}

func (c *compiler) split(next, other address) address {
	in := instruction{op: opSplit, next: next, other: other, slot: c.slots, bodySlot: -1}
	c.slots++
	if c.inBody {
		in.bodySlot = c.bodySlots
		c.bodySlots++
	}
	return c.emit(in)
}

func (c *compiler) node(n *node, ifEmpty, next address) address {
	if !n.nullable {
		ifEmpty = next
	}
	t := task{n, ifEmpty, next}
	pc, ok := c.done[t]
	if !ok {
		pc = c.build(n, ifEmpty, next)
		c.done[t] = pc
	}
	return pc
}

func (c *compiler) build(n *node, ifEmpty, next address) address {
	switch n.kind {
	case kindChar:
		return c.emit(instruction{op: opChar, class: n.class, next: next})
	case kindSequence:
		for i := len(n.subs) - 1; i > 0; i-- {
			ifEmpty, next = c.node(n.subs[i], ifEmpty, next), c.node(n.subs[i], next, next)
		}
		if len(n.subs) == 0 {
			return ifEmpty
		}
		return c.node(n.subs[0], ifEmpty, next)
	case kindChoice:
		pc := c.node(n.subs[len(n.subs)-1], ifEmpty, next)
		for i := len(n.subs) - 2; i >= 0; i-- {
			pc = c.split(c.node(n.subs[i], ifEmpty, next), pc)
		}
		return pc
	case kindRepeat:
		if c.isRun(n) && ifEmpty == next {
			return c.run(n, next, false)
		}
		return c.repeat(n, ifEmpty, next)
	case kindAtomic:
		if c.isRun(n.subs[0]) && ifEmpty == next {
			return c.run(n.subs[0], next, true)
		}
		return c.emit(instruction{op: opAtomic, body: c.body(n), next: next, other: ifEmpty})
	case kindLook:
		return c.emit(instruction{op: opLook, body: c.body(n), next: ifEmpty, other: dead})
	case kindNotLook:
		return c.emit(instruction{op: opLook, body: c.body(n), next: dead, other: ifEmpty})
	case kindAnchor:
		return c.emit(instruction{op: opAnchor, anchor: n.anchor, class: n.class, next: ifEmpty})
	}
	return c.emit(instruction{op: opBack, min: n.min, next: ifEmpty})
}

func (c *compiler) body(n *node) address {
	outer := c.inBody
	c.inBody = true
	pc := c.node(n.subs[0], accept, accept)
	c.inBody = outer
	return pc
}

func (c *compiler) isRun(n *node) bool {
	return c.quick && n.kind == kindRepeat && !n.lazy && n.subs[0].kind == kindChar
}

func (c *compiler) run(n *node, next address, possessive bool) address {
	possessive = possessive || next == accept
	return c.emit(instruction{op: opRun, class: n.subs[0].class, min: n.min, max: n.max, possessive: possessive, next: next})
}

// repeat spells out the rounds. The parser allows a sub that can be empty only under ?, * and +.
func (c *compiler) repeat(n *node, ifEmpty, next address) address {
	sub := n.subs[0]
	order := func(again, stop address) (address, address) {
		if n.lazy {
			return stop, again
		}
		return again, stop
	}
	if n.max == 0 {
		return ifEmpty
	}

	// rest is what follows the first round, or the last of several required ones.
	rest := next
	if n.max == unbounded {
		rest = c.split(dead, dead)
		first, second := order(c.node(sub, next, rest), next)
		c.code[rest].next, c.code[rest].other = first, second
		if n.min == 0 && ifEmpty == next {
			return rest
		}
	} else {
		for range n.max - max(n.min, 1) {
			rest = c.split(order(c.node(sub, rest, rest), next))
		}
	}
	pc := c.node(sub, ifEmpty, rest)
	if n.min == 0 {
		return c.split(order(pc, ifEmpty))
	}
	for range n.min - 1 {
		pc = c.node(sub, pc, pc)
	}
	return pc
}

// addRoutes lets a quick program skip the branches that the next byte rules out.
func addRoutes(p *program) {
	r := byteRouter{code: p.code, first: make([]*big.Int, len(p.code))}
	for pc := range r.code {
		r.firstOf(address(pc))
	}
	for b := range p.entry {
		p.entry[b] = r.follow(p.start, b)
	}
}

type byteRouter struct {
	code  []instruction
	first []*big.Int
}

// firstOf returns a bit for each byte at which pc may succeed, and gives a split its routes.
func (r *byteRouter) firstOf(pc address) *big.Int {
	if r.first[pc] != nil {
		return r.first[pc]
	}
	first := new(big.Int)
	switch in := &r.code[pc]; in.op {
	case opAccept, opBack:
		first.SetInt64(-1) // every bit
	case opChar, opRun:
		first = firstBytes(in.class.set)
		if in.op == opRun && in.min == 0 {
			first.Or(first, r.firstOf(in.next))
		}
	case opAtomic:
		first = r.firstOf(in.body)
	case opLook, opAnchor:
		first.Or(r.firstOf(in.next), r.firstOf(in.other))
	case opSplit:
		first.Or(r.firstOf(in.next), r.firstOf(in.other))
		in.routes = new([endOfText + 1]byteRoute)
		for b := range in.routes {
			way := byteRoute{r.follow(in.next, b), r.follow(in.other, b)}
			if way.next == dead {
				way = byteRoute{way.other, dead}
			}
			in.routes[b] = way
		}
	}
	r.first[pc] = first
	return first
}

// follow returns where pc leads at byte b, past any split with one way open.
func (r *byteRouter) follow(pc address, b int) address {
	if r.first[pc].Bit(b) == 0 {
		return dead
	}
	if in := &r.code[pc]; in.op == opSplit && in.routes[b].other == dead {
		return in.routes[b].next
	}
	return pc
}
