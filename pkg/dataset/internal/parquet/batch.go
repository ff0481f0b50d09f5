package parquet

import (
	"errors"
	"fmt"

	"github.com/segmentio/asm/utf8"

	"tokpipe/pkg/dataset/internal/row"
)

// Batch is a run of rows of one row group. Its memory is reused when it is filled again.
type Batch struct {
	f        *File
	columns  []*node
	cursors  []leafCursor // by the leaf's index in the file
	leaves   []*leaf
	firstRow int64 // the place of the group's first row in the file
	from, to int64 // the batch's rows, counted from the group's first
	last     bool  // the batch ends its group

	row     row.Row
	json    []byte // holds the bytes of the row's cells
	notText bool   // a string of the current cell is not UTF-8
	err     error
}

func (b *Batch) fill(s *Scanner, sp *span, end int64) {
	b.f, b.columns, b.leaves = s.f, s.columns, s.leaves
	b.firstRow, b.from, b.to, b.last, b.err = sp.firstRow, sp.from, end, end == sp.Rows, nil
	if len(b.cursors) < len(sp.Columns) {
		b.cursors = make([]leafCursor, len(sp.Columns))
	}
	for i, l := range s.leaves {
		c := &b.cursors[l.index]
		*c = leafCursor{pages: c.pages[:0], err: &b.err}
		for _, p := range s.streams[i].pages {
			c.pages = append(c.pages, p.hold())
		}
	}
}

// Place names a row in a message.
func (b *Batch) Place(number int64) string { return fmt.Sprintf("%s: row %d", b.f.name, number) }

// Each visits the rows in order. It may be called once, because it releases the pages.
func (b *Batch) Each(visit func(*row.Row) bool) error {
	defer b.release()
	for _, l := range b.leaves {
		b.cursors[l.index].seek(b.from)
	}
	r := &b.row
	for at := b.from; at < b.to && b.err == nil; at++ {
		r.Cells, r.Number, r.Err, b.json = r.Cells[:0], b.firstRow+at+1, nil, b.json[:0]
		for _, column := range b.columns {
			r.Cells = append(r.Cells, row.Cell{Name: column.name, Value: b.cell(column)})
			if b.notText {
				r.Err, b.notText = fmt.Errorf("%q is not valid UTF-8 (leave the column out, or pass --skip-bad)", column.name), false
			}
		}
		if b.err == nil && !visit(r) {
			return nil
		}
	}
	for _, l := range b.leaves {
		if b.last && b.err == nil && b.cursors[l.index].more() {
			b.err = errors.New("a column has more rows than its group")
		}
	}
	if b.err != nil {
		return b.f.damaged(b.err)
	}
	return nil
}

func (b *Batch) release() {
	for _, l := range b.leaves {
		for _, p := range b.cursors[l.index].pages {
			p.release()
		}
	}
}

func (b *Batch) cell(n *node) row.Value {
	if l := n.leaves[0]; n.kind == scalar && l.appendJSON == nil {
		return b.bytesCell(l)
	}
	start := len(b.json)
	b.json = b.appendNode(b.json, n)
	return row.FromJSON(b.json[start:])
}

func (b *Batch) bytesCell(l *leaf) row.Value {
	stored, ok := b.cursors[l.index].take()
	if !ok {
		return row.Value{}
	}
	v := bytesValue(stored)
	b.notText = b.notText || l.isText && v.Kind != row.Text
	return v
}

func bytesValue(data []byte) row.Value {
	if utf8.Valid(data) {
		return row.Value{Kind: row.Text, Bytes: data}
	}
	return row.Value{Kind: row.Binary, Bytes: data}
}

// appendNode assembles the next value of n. Its first leaf says what is null and where lists end.
func (b *Batch) appendNode(dst []byte, n *node) []byte {
	l := n.leaves[0]
	first := &b.cursors[l.index]
	if n.kind == scalar {
		if l.appendJSON == nil {
			return b.bytesCell(l).AppendJSON(dst)
		} else if stored, ok := first.take(); ok {
			return l.appendJSON(dst, stored)
		}
		return append(dst, "null"...)
	}
	opener, closer := byte('{'), byte('}')
	if n.kind == list {
		opener, closer = '[', ']'
	}
	if def := first.definition(); def < n.present || def == n.present && n.kind != object {
		for _, l := range n.leaves {
			b.cursors[l.index].take()
		}
		if def < n.present {
			return append(dst, "null"...)
		}
		return append(dst, opener, closer)
	}
	dst = append(dst, opener)
	if n.kind == object {
		for _, field := range n.children {
			dst = append(b.appendNode(append(dst, field.key...), field), ',')
		}
	}
	for more := n.kind != object; more; more = first.repeats(n.repeat) {
		if n.kind == dictionary {
			dst = b.appendKey(dst, n.children[0])
		}
		dst = append(b.appendNode(dst, n.children[len(n.children)-1]), ',')
	}
	dst[len(dst)-1] = closer
	return dst
}

// appendKey quotes a map's key if it is not a string.
func (b *Batch) appendKey(dst []byte, key *node) []byte {
	start := len(dst)
	dst = b.appendNode(dst, key)
	if dst[start] != '"' {
		end := len(dst)
		dst = row.Value{Kind: row.Text, Bytes: dst[start:]}.AppendJSON(dst)
		dst = append(dst[:start], dst[end:]...)
	}
	return append(dst, ':')
}

// leafCursor walks the entries of one leaf through a batch's pages. After a failure it yields nulls.
type leafCursor struct {
	pages   []*page
	next    int // the index of the page to turn to
	page    *page
	entries int // in page
	entry   int
	value   int
	err     *error
}

// more reports whether there is an entry, and turns to its page.
func (c *leafCursor) more() bool { return c.entry < c.entries || c.turn() }

func (c *leafCursor) turn() bool {
	for c.next < len(c.pages) && *c.err == nil {
		c.page, c.entries, c.entry, c.value = c.pages[c.next], 0, 0, 0
		c.next++
		*c.err = c.page.decode()
		if *c.err == nil && c.page.header.entries() > 0 {
			c.entries = c.page.header.entries()
			return true
		}
	}
	return false
}

// need is like more, but the lack of an entry is an error.
func (c *leafCursor) need() bool {
	ok := c.more()
	if !ok && *c.err == nil {
		*c.err = errors.New("a column has fewer rows than its group")
	}
	return ok
}

// seek moves to the start of a row of the group, which is in the first page.
func (c *leafCursor) seek(at int64) {
	if !c.need() {
		return
	}
	skip := int(at - c.page.firstRow)
	c.entry = skip
	if c.page.leaf.maxRep > 0 {
		for c.entry = 0; c.entry < c.entries && (c.page.reps[c.entry] > 0 || skip > 0); c.entry++ {
			if c.page.reps[c.entry] == 0 {
				skip--
			}
		}
	}
	if c.entry < 0 || c.entry >= c.entries {
		*c.err, c.entry, c.entries = errEncoding, 0, 0
	}
	c.value = c.page.valuesBefore(c.entry)
}

func (c *leafCursor) definition() uint8 {
	if !c.need() || len(c.page.defs) == 0 {
		return 0
	}
	return c.page.defs[c.entry]
}

// repeats reports whether the next entry is a further item of the list at that level.
func (c *leafCursor) repeats(level uint8) bool { return c.more() && c.page.reps[c.entry] == level }

// take passes one entry, and returns its value unless it is null.
func (c *leafCursor) take() (value []byte, ok bool) {
	if !c.need() {
		return nil, false
	}
	p := c.page
	c.entry++
	if len(p.defs) > 0 && p.defs[c.entry-1] != p.leaf.maxDef {
		return nil, false
	}
	c.value++
	return p.value(c.value - 1), true
}
