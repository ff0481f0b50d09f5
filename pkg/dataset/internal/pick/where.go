package pick

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"tokpipe/pkg/dataset/internal/row"
	"tokpipe/pkg/jsonl"
)

// condition is one --where.
type condition struct {
	path                 row.Path
	less, equal, greater bool // the outcomes that satisfy it

	literal                     []byte
	isNull, isBoolean, isNumber bool
	number                      number
}

var (
	comparison = regexp.MustCompile(`(?s)^\s*([^<>=!\s][^<>=!]*?)\s*(==|=|!=|<=|>=|<|>)\s*(.*?)\s*$`)
	compound   = regexp.MustCompile(`(?i)^[<>=]|(\s(and|or)\s|&&|\|\|).*[<>=]`)
)

func parseCondition(s string) (c condition, err error) {
	m := comparison.FindStringSubmatch(s)
	if m == nil {
		return c, fmt.Errorf("--where %q is not a comparison: write COLUMN OP VALUE, with = != < <= > or >=, in quotes for the shell", s)
	}
	op, value := m[2], m[3]
	c = condition{path: row.ParsePath(m[1]), literal: []byte(value), equal: op != "!=" && strings.Contains(op, "="),
		less: op == "!=" || op[0] == '<', greater: op == "!=" || op[0] == '>'}
	if n := len(value); n >= 2 && (value[0] == '"' || value[0] == '\'') && strings.IndexByte(value[1:], value[0]) == n-2 {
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

func (c *condition) holds(v row.Value, scratch *[]byte) bool {
	differs := c.less && c.greater // values that have no order satisfy != alone
	if null := v.Kind == row.Null; null || c.isNull {
		return null && c.isNull && c.equal || null != c.isNull && differs
	}
	text := v.Bytes
	if v.Kind == row.JSON && text[0] == '"' {
		*scratch = jsonl.AppendUnquoted((*scratch)[:0], text)
		text = *scratch
	}
	order := 0
	if c.isNumber {
		n, ok := parseNumber(bytes.TrimSpace(text))
		if !ok {
			return differs
		}
		order = n.compare(c.number)
	} else if !c.isBoolean || !bytes.EqualFold(text, c.literal) {
		order = bytes.Compare(text, c.literal)
	}
	return order < 0 && c.less || order == 0 && c.equal || order > 0 && c.greater
}

// number keeps whole numbers exact, since ids pass 2^53.
type number struct {
	float   float64
	whole   int64
	isWhole bool
}

func parseNumber(text []byte) (n number, ok bool) {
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

func (n number) compare(other number) int {
	if n.isWhole && other.isWhole {
		return cmp.Compare(n.whole, other.whole)
	}
	return cmp.Compare(n.float, other.float)
}
