package regex

import "math"

// runCareful is runQuick with a memo: it works on each split at most once per
// position, however many searches pass that way.
func (m *Matcher) runCareful(pc address, pos, base int) int {
	code, text, sp := m.re.careful.code, m.text, base
	for {
		switch in := &code[pc]; in.op {
		case opAccept:
			// Every split on the stack leads to this end. Only those in a body can be met again, so only they note it.
			for i := base; i < sp && code[m.stack[i].pc].bodySlot >= 0; i++ {
				m.memo.setEnd(code[m.stack[i].pc].bodySlot, m.stack[i].pos, pos)
			}
			return pos

		case opChar:
			if n := in.class.width(text, pos); n > 0 {
				pc, pos = in.next, pos+n
				continue
			}

		case opSplit:
			if m.memo.hasFailed(in.slot, pos) {
				break
			}
			if end := m.memo.end(in.bodySlot, pos); end != noMatch {
				pc, pos = accept, end
				continue
			}
			m.push(sp, frame{pc: pc, pos: pos})
			sp++
			pc = in.next
			continue

		case opAtomic, opLook:
			pc, pos = in.after(pos, m.runCareful(in.body, pos, sp))
			continue

		case opAnchor, opBack:
			pc, pos = in.peek(text, pos)
			continue
		}

		for ; sp > base && m.stack[sp-1].second; sp-- {
			m.memo.setFailed(code[m.stack[sp-1].pc].slot, m.stack[sp-1].pos)
		}
		if sp == base {
			return noMatch
		}
		top := &m.stack[sp-1]
		top.second = true
		pc, pos = code[top.pc].other, top.pos
	}
}

// A memo holds the known outcomes of splits, in rows of slots by position. No
// split is reached behind the start of a search, so old rows can go.
type memo struct {
	origin           int // the position of the first row
	reach            int // the number of rows
	slots, bodySlots int
	failed           []uint64 // a bit a slot
	lengths          []uint32 // by body slot: 1 + the distance to the body's end, or 0
}

// Rows come and go in blocks of one word a slot.
const rowBlock = 64

func (m *memo) reset(p *program) {
	*m = memo{slots: p.slots, bodySlots: p.bodySlots, failed: m.failed[:0], lengths: m.lengths[:0]}
}

func (m *memo) forgetBefore(pos int) {
	rows := (pos - m.origin) / rowBlock * rowBlock
	if rows == 0 || rows < m.reach/2 {
		return
	}
	m.origin += rows
	rows = min(rows, m.reach)
	m.reach -= rows
	m.failed = append(m.failed[:0], m.failed[rows/rowBlock*m.slots:]...)
	m.lengths = append(m.lengths[:0], m.lengths[rows*m.bodySlots:]...)
}

// row returns the row for pos, making it if need be.
func (m *memo) row(pos int) int {
	row := pos - m.origin
	if row >= m.reach {
		blocks := (row-m.reach)/rowBlock + 1
		m.reach += blocks * rowBlock
		m.failed = append(m.failed, make([]uint64, blocks*m.slots)...)
		m.lengths = append(m.lengths, make([]uint32, blocks*rowBlock*m.bodySlots)...)
	}
	return row
}

func (m *memo) hasFailed(slot, pos int) bool {
	row := pos - m.origin
	return row < m.reach && m.failed[row/rowBlock*m.slots+slot]>>(row%rowBlock)&1 != 0
}

func (m *memo) setFailed(slot, pos int) {
	row := m.row(pos)
	m.failed[row/rowBlock*m.slots+slot] |= 1 << (row % rowBlock)
}

func (m *memo) end(bodySlot, pos int) int {
	if row := pos - m.origin; bodySlot >= 0 && row < m.reach {
		if length := m.lengths[row*m.bodySlots+bodySlot]; length != 0 {
			return pos + int(length) - 1
		}
	}
	return noMatch
}

func (m *memo) setEnd(bodySlot, pos, end int) {
	if end-pos < math.MaxInt32 {
		row := m.row(pos)
		m.lengths[row*m.bodySlots+bodySlot] = uint32(end-pos) + 1
	}
}
