package regex

import "unicode/utf8"

const noMatch = -1

// A frame is a way to try when the present one fails.
type frame struct {
	pos int
	// In a quick program, a run can give back characters down to floor.
	floor int
	pc    address
	// In a careful program, pc is a split, and second says which way is being tried.
	second bool
}

func (m *Matcher) push(sp int, f frame) {
	if sp == len(m.stack) {
		m.stack = append(make([]frame, 0, 2*sp+16), m.stack...)[:2*sp+16]
	}
	m.stack[sp] = f
}

// runQuick returns the end of the match of pc at pos, using the stack above
// base. The answer means nothing if the fuel has run out.
func (m *Matcher) runQuick(pc address, pos, base int) int {
	code, text, sp := m.re.quick.code, m.text, base
	for {
		switch in := &code[pc]; in.op {
		case opAccept:
			return pos

		case opChar:
			if n := in.class.width(text, pos); n > 0 {
				pc, pos = in.next, pos+n
				continue
			}

		case opRun:
			start, floor, count, class := pos, pos, 0, in.class
			for count < in.max && pos < len(text) {
				if b := text[pos]; b < utf8.RuneSelf {
					if !class.ascii[b] {
						break
					}
					pos++
				} else if n := class.width(text, pos); n > 0 {
					pos += n
				} else {
					break
				}
				count++
				if count == in.min {
					floor = pos
				}
			}
			m.fuel -= pos - start
			if m.fuel < 0 {
				return noMatch
			}
			if count >= in.min {
				pc = in.next
				if pos > floor && !in.possessive {
					m.push(sp, frame{pc: pc, pos: previous(text, pos), floor: floor})
					sp++
				}
				continue
			}

		case opSplit:
			m.fuel--
			if m.fuel < 0 {
				return noMatch
			}
			way := in.routes[byteAt(text, pos)]
			pc = way.next
			if way.other != dead {
				m.push(sp, frame{pc: way.other, pos: pos, floor: pos})
				sp++
			}
			continue

		case opAtomic, opLook:
			pc, pos = in.after(pos, m.runQuick(in.body, pos, sp))
			continue

		case opAnchor, opBack:
			pc, pos = in.peek(text, pos)
			continue
		}

		m.fuel--
		if sp == base || m.fuel < 0 {
			return noMatch
		}
		top := &m.stack[sp-1]
		pc, pos = top.pc, top.pos
		if pos > top.floor {
			top.pos = previous(text, pos)
		} else {
			sp--
		}
	}
}

// previous returns the start of the character that ends at pos.
func previous(text []byte, pos int) int {
	for pos--; pos > 0 && !utf8.RuneStart(text[pos]); {
		pos--
	}
	return pos
}

// after returns the way on from a body that was tried at pos.
func (in *instruction) after(pos, end int) (address, int) {
	switch {
	case in.op == opLook && end != noMatch:
		return in.next, pos
	case in.op == opLook || end == pos:
		return in.other, pos
	case end == noMatch:
		return dead, pos
	}
	return in.next, end
}

// peek returns the way on from an opAnchor or an opBack.
func (in *instruction) peek(text []byte, pos int) (address, int) {
	if in.op == opAnchor && !in.holds(text, pos) {
		return dead, pos
	}
	for range in.min {
		if pos == 0 {
			return dead, pos
		}
		pos = previous(text, pos)
	}
	return in.next, pos
}

func (in *instruction) holds(text []byte, pos int) bool {
	switch in.anchor {
	case textStart:
		return pos == 0
	case textEnd:
		return pos == len(text)
	case lastLineEnd:
		return pos == len(text) || pos == len(text)-1 && text[pos] == '\n'
	case lineStart:
		return pos == 0 || text[pos-1] == '\n'
	case fullLineStart:
		return pos == 0 || text[pos-1] == '\n' && pos < len(text)
	case lineEnd:
		return pos == len(text) || text[pos] == '\n'
	}
	before := pos > 0 && in.class.width(text, previous(text, pos)) > 0
	edge := before != (in.class.width(text, pos) > 0)
	return edge == (in.anchor == wordEdge)
}
