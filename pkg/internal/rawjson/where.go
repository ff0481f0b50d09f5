package rawjson

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/internal/lazy"
	"tokpipe/internal/plaintext"
)

// Test is one --where.
type Test struct {
	Path Path
	// Typed is the test as it was written.
	Typed                string
	less, equal, greater bool // the outcomes that satisfy it

	literal []byte
	kind    literalKind
	number  decimal
	pattern *regexp.Regexp
	// rival is the comparison that a match with = < or > in its quotes also spells, or nil.
	rival *Test
}

// literalKind is what the VALUE of a test is taken for.
type literalKind int

const (
	quotedLiteral literalKind = iota // compared as text, whatever the cell is
	textLiteral
	nullLiteral
	booleanLiteral
	numberLiteral
	countLiteral // such as 50k, which is a number beside a number, and else text, as in size=7B
	dateLiteral
	patternLiteral // a regular expression, to which a cell is equal if it holds a match
)

var (
	// localNumber is a number as a spreadsheet shows it: 3,5 or 1.234,50 or $1,200 or 45 %.
	localNumber = lazy.Regexp(`^[-+−(]?\p{Sc}?[\s\p{Zs}]?-?(\d{1,3}([.,'’_\p{Zs}]\d{2,3})+|\d+)([.,]\d+)?([eE][-+]?\d+)?\p{Zs}?[%\p{Sc}]?[-)]?$`)
	isoDate     = lazy.Regexp(`^\d{4}-\d\d-\d\d`)
	// localDate is a date whose text is not in the order of time.
	localDate = lazy.Regexp(`^(\d\d?[-./]\d\d?[-./](\d\d|\d{4})|\d{4}[./]\d\d?[./]\d\d?)( |$)`)
	// localBoolean is a truth value in another spelling than true and false.
	localBoolean = lazy.Regexp(`(?i)^([01](\.0)?|[tfyn]|yes|no|wahr|falsch|vrai|faux|verdadero|verdadeiro|vero|falso)$`)

	comparison = lazy.Regexp(`(?s)^\s*([^<>=!\s][^<>=!]*?)\s*(==|=|!=|<=|>=|<|>)\s*(.*?)\s*$`)
	matching   = lazy.Regexp(`(?s)^\s*([^<>=!~\s][^<>=!]*?)\s*(!?~)\s*(.*?)\s*$`)
	compound   = lazy.Regexp(`(?i)^[<>=]|(\s(and|or)\s|&&|\|\|).*[<>=]`)
)

func newTest(path Path, op string, literal []byte) Test {
	return Test{Path: path, literal: literal, equal: op != "!=" && strings.Contains(op, "="),
		less: op == "!=" || op[0] == '<', greater: op == "!=" || op[0] == '>'}
}

// NewTest compares what path leads to with a string, a number or a truth value.
func NewTest(path Path, op string, v Value) Test {
	if v.IsString() {
		return newTest(path, op, v.Text())
	}
	c := newTest(path, op, v)
	_ = c.classify("") // Only text can be refused.
	return c
}

// ParseTest reads COLUMN OP VALUE.
func ParseTest(s string) (Test, error) {
	compared, notCompared := parseComparison(s)
	m := matching().FindStringSubmatch(s)
	// A column's name may hold a tilde, so a~b=c is a comparison.
	if m == nil || comparison().MatchString(s) && !isQuoted(m[3]) {
		return compared, notCompared
	}
	matched, err := parseMatch(s, m[1], m[2], m[3])
	if notCompared == nil {
		matched.rival = &compared
	}
	return matched, err
}

// Reading returns what c means for a row with these fields. That is c, except
// that a~"b=c" is a comparison where there is a field of the name a~"b.
func Reading[F Fields](c *Test, fields F) *Test {
	if c.rival != nil {
		if i, _ := Start(&c.rival.Path, fields); i >= 0 {
			return c.rival
		}
	}
	return c
}

// Paths are what c may read. If it has two readings, a file need not have the fields of both.
func (c *Test) Paths() []Path {
	if c.rival == nil {
		return []Path{c.Path}
	}
	paths := []Path{c.Path, c.rival.Path}
	for i := range paths {
		paths[i].Optional = true
	}
	return paths
}

func parseComparison(s string) (c Test, err error) {
	m := comparison().FindStringSubmatch(s)
	if m == nil {
		return c, fmt.Errorf("--where %q is not a comparison: write COLUMN OP VALUE, with = != < <= > >= ~ or !~, in quotes for the shell", s)
	}
	op, value := m[2], m[3]
	c = newTest(ParsePath(m[1]), op, []byte(value))
	c.Typed = strings.TrimSpace(s)
	if isQuoted(value) {
		c.literal = c.literal[1 : len(value)-1]
		return c, nil
	}
	if compound().MatchString(value) {
		return c, fmt.Errorf("--where %q is more than one comparison: give --where once for each, or put the value in quotes", s)
	}
	return c, c.classify(s)
}

// isQuoted reports whether value is between quotes, and has no more of their kind.
func isQuoted(value string) bool {
	opensQuote := len(value) >= 2 && (value[0] == '"' || value[0] == '\'')
	return opensQuote && strings.IndexByte(value[1:], value[0]) == len(value)-2
}

// parseMatch makes the test of the operator ~ or !~.
func parseMatch(typed, column, op, pattern string) (c Test, err error) {
	if isQuoted(pattern) {
		pattern = pattern[1 : len(pattern)-1]
	}
	c = newTest(ParsePath(column), strings.Replace(op, "~", "=", 1), []byte(pattern))
	c.Typed, c.kind = strings.TrimSpace(typed), patternLiteral
	if pattern == "" { // This is most likely an unset shell variable.
		return c, fmt.Errorf("--where %q needs a regular expression after %s", typed, op)
	}
	if c.pattern, err = regexp.Compile(pattern); err != nil {
		return c, fmt.Errorf("--where %q: %w (the syntax is RE2's, without look-around and backreferences)", typed, err)
	}
	return c, nil
}

// classify finds the kind of a VALUE that has no quotes.
func (c *Test) classify(typed string) error {
	var isNumber bool
	c.number, isNumber = parseNumber(c.literal)
	switch {
	case string(c.literal) == "null":
		c.kind = nullLiteral
	case isBoolean(c.literal):
		c.kind = booleanLiteral
	case isNumber:
		c.kind = numberLiteral
	case isoDate().Match(c.literal):
		c.kind = dateLiteral
	case c.orders() && (localNumber().Match(c.literal) || localDate().Match(c.literal)):
		return fmt.Errorf("--where %q would compare text: write a number as 1234.5 and a date as 2024-12-31, or put the value in quotes", typed)
	default:
		c.kind = textLiteral
		if count, err := human.ParseCount(string(c.literal)); err == nil {
			c.kind = countLiteral
			c.number, _ = parseNumber(strconv.AppendInt(nil, count, 10))
		}
	}
	return nil
}

// orders reports whether c asks which value is greater, and not just whether the two differ.
func (c *Test) orders() bool { return c.less != c.greater }

// wantsDifference reports whether c is !=, the one test that values without an order can pass.
func (c *Test) wantsDifference() bool { return c.less && c.greater }

func (c *Test) accepts(order int) bool {
	return order < 0 && c.less || order == 0 && c.equal || order > 0 && c.greater
}

// Passes tests a JSON value. It may use scratch. The error is for a value that cannot be compared.
func (c *Test) Passes(v Value, scratch *[]byte) (bool, error) {
	switch {
	case v.IsNull() && c.kind == nullLiteral:
		return c.equal, nil
	case v.IsNull() || c.kind == nullLiteral:
		return c.wantsDifference(), nil
	case v.IsString():
		*scratch, _ = Unquote((*scratch)[:0], v)
		return c.PassesText(*scratch)
	case v.IsList() || v.IsObject():
		if c.orders() || c.kind == patternLiteral || !bytes.HasPrefix(c.literal, v[:1]) {
			return false, c.cannotCompare(v, "a single value", "name a place inside it")
		}
	case c.orders() && (c.kind == textLiteral || c.kind == countLiteral && isBoolean(v)):
		return false, c.cannotCompare(v, "text", quoteIt)
	}
	return c.PassesText(v)
}

// PassesText tests a value that is plain text, such as a table's cell.
// Beside a number or a date, a cell that is empty or NA is a null.
func (c *Test) PassesText(text []byte) (bool, error) {
	cell := bytes.TrimSpace(text)
	switch c.kind {
	case nullLiteral:
		return c.wantsDifference(), nil
	case patternLiteral:
		return c.pattern.Match(text) == c.equal, nil
	case numberLiteral:
		return c.passesNumber(cell)
	case countLiteral:
		if n, ok := parseNumber(cell); ok {
			return c.accepts(n.compare(c.number)), nil
		}
		if c.orders() && plaintext.IsMissing(cell) {
			return false, nil
		}
	case booleanLiteral:
		if bytes.EqualFold(cell, c.literal) {
			return c.equal, nil
		}
		if !isBoolean(cell) && localBoolean().Match(cell) {
			return false, c.cannotCompare(text, "true or false", "write the value as the file does")
		}
	case dateLiteral:
		switch {
		case isoDate().Match(cell):
			text = cell
		case plaintext.IsMissing(cell):
			return c.wantsDifference(), nil
		case c.orders() || localDate().Match(cell):
			return false, c.cannotCompare(text, "a date such as 2024-12-31", quoteIt)
		}
	}
	return c.accepts(bytes.Compare(text, c.literal)), nil
}

func (c *Test) passesNumber(cell []byte) (bool, error) {
	if n, ok := parseNumber(cell); ok {
		return c.accepts(n.compare(c.number)), nil
	}
	if infinity, err := strconv.ParseFloat(string(cell), 64); err == nil && math.IsInf(infinity, 0) {
		return c.accepts(cmp.Compare(infinity, c.number.float)), nil
	}
	// Any other text is plainly not equal to the number, unless it may be that number in another spelling.
	if plaintext.IsMissing(cell) || !c.orders() && !localNumber().Match(cell) && !isBoolean(cell) {
		return c.wantsDifference(), nil
	}
	return false, c.cannotCompare(cell, "a number such as 1234.5", quoteIt)
}

const quoteIt = "put the value in quotes to compare text"

func (c *Test) cannotCompare(cell []byte, wanted, cure string) error {
	return fmt.Errorf("--where cannot compare %.60q in %s with %s, since it is not %s (mend the row, %s, or pass --skip-bad)",
		cell, c.Path.Name, c.literal, wanted, cure)
}

func isBoolean(text []byte) bool {
	return bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false"))
}

// decimal keeps whole numbers exact, since ids pass 2^53, and hashes 2^63.
type decimal struct {
	float float64
	// digits is the text of a whole number, or nil.
	digits []byte
}

func parseNumber(text []byte) (n decimal, ok bool) {
	if len(text) == 0 || len(bytes.TrimLeft(text, "0123456789+-.eE")) > 0 {
		return n, false
	}
	if !bytes.ContainsAny(text, ".eE") {
		n.digits = text
	}
	var err error
	n.float, err = strconv.ParseFloat(string(text), 64)
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}

func (n decimal) compare(other decimal) int {
	mayBeRounded := n.float == other.float && math.Abs(n.float) >= 1<<53 && !math.IsInf(n.float, 0)
	if !mayBeRounded || n.digits == nil || other.digits == nil {
		return cmp.Compare(n.float, other.float)
	}
	a, _ := new(big.Int).SetString(string(n.digits), 10)
	b, _ := new(big.Int).SetString(string(other.digits), 10)
	return a.Cmp(b)
}
