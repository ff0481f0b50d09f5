package parquet

import (
	"errors"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"tokpipe/pkg/jsonl"
)

// maxDepth keeps a level in one byte.
const maxDepth = 250

type nodeKind uint8

const (
	scalar     nodeKind = iota
	object              // children are the fields
	list                // the one child is the element
	dictionary          // children are the key and the value
)

// node is a column or a part of one, with Parquet's wrappers of lists and maps taken off.
type node struct {
	name     []byte
	key      []byte // the name as a JSON key, with its colon
	kind     nodeKind
	children []*node
	// present is the definition level at which the node is not null. A list or
	// a map has an item from the next level, and a further one at repetition level repeat.
	present, repeat uint8
	leaves          []*leaf // all under it, in file order
}

// leaf is a column as the file stores it.
type leaf struct {
	index          int
	physical       format.Type
	width          int // bytes of a value; 0 for a byte array
	maxDef, maxRep uint8
	converter
}

var errSchema = errors.New("the schema makes no sense")

type schemaParser struct {
	rest   []format.SchemaElement
	leaves int
}

func parseSchema(elements []format.SchemaElement) (columns []*node, leaves int, err error) {
	if len(elements) == 0 {
		return nil, 0, errSchema
	}
	p := &schemaParser{rest: elements[1:]}
	columns, err = p.fields(&elements[0], 0, 0, 0)
	return columns, p.leaves, err
}

func (p *schemaParser) fields(parent *format.SchemaElement, def, rep uint8, depth int) (fields []*node, err error) {
	for range parent.NumChildren.V {
		if len(p.rest) == 0 || depth >= maxDepth {
			return nil, errSchema
		}
		e := &p.rest[0]
		p.rest = p.rest[1:]
		var n *node
		switch e.RepetitionType.V {
		case format.Optional:
			n, err = p.value(e, def+1, rep, depth+1)
		case format.Repeated:
			if n, err = p.value(e, def+1, rep+1, depth+1); err == nil {
				n = &node{kind: list, children: []*node{n}, present: def, repeat: rep + 1, leaves: n.leaves}
			}
		default:
			n, err = p.value(e, def, rep, depth+1)
		}
		if err != nil {
			return nil, err
		}
		n.name = []byte(strings.ToValidUTF8(e.Name, "\ufffd"))
		n.key = append(jsonl.AppendString(nil, n.name), ':')
		fields = append(fields, n)
	}
	return fields, nil
}

// value parses one occurrence of e.
func (p *schemaParser) value(e *format.SchemaElement, def, rep uint8, depth int) (*node, error) {
	if e.NumChildren.V <= 0 {
		l, err := newLeaf(e)
		l.index, l.maxDef, l.maxRep = p.leaves, def, rep
		p.leaves++
		return &node{kind: scalar, present: def, leaves: []*leaf{l}}, err
	}
	wrapsRepeated := e.NumChildren.V == 1 && len(p.rest) > 0 && p.rest[0].RepetitionType.V == format.Repeated
	fields, err := p.fields(e, def, rep, depth)
	if err != nil {
		return nil, err
	}
	if !wrapsRepeated {
		return newObject(node{present: def}, fields), nil
	}
	n, item := fields[0], fields[0].children[0]
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	if old := e.ConvertedType; old.Valid {
		isList, isMap = isList || old.V == deprecated.List, isMap || old.V == deprecated.Map || old.V == deprecated.MapKeyValue
	}
	// Older writers, known by these two names, put no wrapper around a list's element.
	unwrapped := string(n.name) == "array" || string(n.name) == e.Name+"_tuple"
	switch {
	case !isList && !isMap:
		return newObject(node{present: def}, fields), nil
	case isMap && item.kind == object && len(item.children) == 2:
		n.kind, n.children = dictionary, item.children
	case item.kind == object && len(item.children) == 1 && !unwrapped:
		n.children = item.children
	}
	return n, nil
}

func newObject(n node, fields []*node) *node {
	n.kind, n.children, n.leaves = object, fields, nil
	for _, field := range fields {
		n.leaves = append(n.leaves, field.leaves...)
	}
	return &n
}

// prune keeps the wanted nodes, and the objects on the way to them.
func prune(nodes []*node, wanted map[*node]bool) (kept []*node) {
	for _, n := range nodes {
		if wanted[n] {
			kept = append(kept, n)
		} else if fields := prune(n.children, wanted); len(fields) > 0 {
			kept = append(kept, newObject(*n, fields))
		}
	}
	return kept
}

func (n *node) describe() string {
	if n.kind == scalar {
		return n.leaves[0].typeName
	}
	var parts []string
	for _, child := range n.children {
		part := child.describe()
		if n.kind == object {
			part = string(child.name) + ": " + part
		}
		parts = append(parts, part)
	}
	return map[nodeKind]string{object: "struct", list: "list", dictionary: "map"}[n.kind] + "<" + strings.Join(parts, ", ") + ">"
}
