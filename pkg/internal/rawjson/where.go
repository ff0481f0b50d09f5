package rawjson

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Test is one --where.
type Test struct {
	Path                 Path
	less, equal, greater bool // the outcomes that satisfy it

	literal                     []byte
	isNull, isBoolean, isNumber bool
	number                      decimal
}

var (
	comparison = regexp.MustCompile(`(?s)^\s*([^<>=!\s][^<>=!]*?)\s*(==|=|!=|<=|>=|<|>)\s*(.*?)\s*$`)
	compound   = regexp.MustCompile(`(?i)^[<>=]|(\s(and|or)\s|&&|\|\|).*[<>=]`)
)

// ParseTest reads COLUMN OP VALUE.
func ParseTest(s string) (c Test, err error) {
	m := comparison.FindStringSubmatch(s)
	if m == nil {
		return c, fmt.Errorf("--where %q is not a comparison: write COLUMN OP VALUE, with = != < <= > or >=, in quotes for the shell", s)
	}
	op, value := m[2], m[3]
	c = Test{Path: ParsePath(m[1]), literal: []byte(value), equal: op != "!=" && strings.Contains(op, "="),
		less: op == "!=" || op[0] == '<', greater: op == "!=" || op[0] == '>'}
	n := len(value)
	opensQuote := n >= 2 && (value[0] == '"' || value[0] == '\'')
	if opensQuote && strings.IndexByte(value[1:], value[0]) == n-2 {
		c.literal = c.literal[1 : n-1]
		return c, nil
	}
	if compound.MatchString(value) {
		return c, fmt.Errorf("--where %q is more than one comparison: give --where once for each, or put the value in quotes", s)
	}
	c.isNull, c.isBoolean = value == "null", strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
	c.number, c.isNumber = parseNumber(c.literal)
	return c, nil
}

// Holds tests a JSON value. It may use scratch.
func (c *Test) Holds(v Value, scratch *[]byte) bool {
	switch {
	case v.IsNull() && c.isNull:
		return c.equal
	case v.IsNull():
		return c.wantsDifference()
	case v.IsString():
		*scratch, _ = Unquote((*scratch)[:0], v)
		return c.HoldsText(*scratch)
	}
	return c.HoldsText(v)
}

// wantsDifference reports whether c is !=, the one test that values without an order can pass.
func (c *Test) wantsDifference() bool { return c.less && c.greater }

// HoldsText tests a value that is plain text, such as a table's cell.
func (c *Test) HoldsText(text []byte) bool {
	order := 0
	switch {
	case c.isNull:
		return c.wantsDifference()
	case c.isNumber:
		n, ok := parseNumber(bytes.TrimSpace(text))
		if !ok {
			return c.wantsDifference()
		}
		order = n.compare(c.number)
	case !c.isBoolean || !bytes.EqualFold(text, c.literal):
		order = bytes.Compare(text, c.literal)
	}
	return order < 0 && c.less || order == 0 && c.equal || order > 0 && c.greater
}

// decimal keeps whole numbers exact, since ids pass 2^53.
type decimal struct {
	float   float64
	whole   int64
	isWhole bool
}

func parseNumber(text []byte) (n decimal, ok bool) {
	if len(text) == 0 || len(text) > 32 || len(bytes.TrimLeft(text, "0123456789+-.eE")) > 0 {
		return n, false
	}
	var err error
	if !bytes.ContainsAny(text, ".eE") {
		n.whole, err = strconv.ParseInt(string(text), 10, 64)
		n.isWhole = err == nil
	}
	n.float, err = strconv.ParseFloat(string(text), 64)
	return n, err == nil
}

func (n decimal) compare(other decimal) int {
	if n.isWhole && other.isWhole {
		return cmp.Compare(n.whole, other.whole)
	}
	return cmp.Compare(n.float, other.float)
}
