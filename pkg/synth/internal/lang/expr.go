package lang

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"tokpipe/internal/human"
)

type valueType string

const (
	aNumber valueType = "a number"
	aText   valueType = "text"
	aSeries valueType = "a series"
	aRow    valueType = "a row"
	aTest   valueType = "a comparison"
)

// expr is a compiled expression.
type expr struct {
	typ     valueType
	random  bool // two evaluations may differ
	literal bool // a number written out; it needs no machine
	settled bool // a variable of a body, which never changes

	number  func(*Machine) number // also a row's index, and a test's 0 or 1
	series  func(*Machine) []int64
	text    text   // set for text, and for a number variable, which prints faster this way
	spelled text   // arithmetic, as a calculator is given it
	list    *block // the list that a row belongs to
}

func textValue(t text) expr { return expr{typ: aText, text: t, random: t.isRandom()} }

func textVariable(slot int) expr { return textValue(text{{code: opText, slot: slot}}) }

// lineParser compiles one line.
type lineParser struct {
	*scope
	at    *fileLine
	rest  string
	depth int
}

func (s *scope) parser(l line) *lineParser { return &lineParser{scope: s, at: l.at, rest: l.text} }

func (p *lineParser) descend() (ascend func()) {
	p.depth++
	if p.depth > 200 {
		panic(p.at.errorf("the line is nested too deeply"))
	}
	return func() { p.depth-- }
}

func isWordByte(c byte) bool { return c == '_' || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }

func (p *lineParser) word() string {
	p.rest = strings.TrimLeft(p.rest, " \t")
	n := 0
	for n < len(p.rest) && isWordByte(p.rest[n]) {
		n++
	}
	word := p.rest[:n]
	p.rest = p.rest[n:]
	return word
}

// accept takes a token if it comes next.
func (p *lineParser) accept(token string) bool {
	rest, found := strings.CutPrefix(strings.TrimLeft(p.rest, " \t"), token)
	if !found || isWordByte(token[0]) && rest != "" && isWordByte(rest[0]) {
		return false
	}
	p.rest = rest
	return true
}

func (p *lineParser) acceptAny(tokens ...string) string {
	if i := slices.IndexFunc(tokens, p.accept); i >= 0 {
		return tokens[i]
	}
	return ""
}

func (p *lineParser) expect(token string) {
	if !p.accept(token) {
		panic(p.expected(token))
	}
}

func (p *lineParser) expected(what string) mistake {
	if rest := strings.TrimSpace(p.rest); rest != "" {
		return p.at.errorf("expected %s before %q", what, rest)
	}
	return p.at.errorf("expected %s at the end of the line", what)
}

func (p *lineParser) want(v expr, typ valueType) {
	if v.typ != typ {
		panic(p.at.errorf("expected %s, but found %s", typ, v.typ))
	}
}

func (p *lineParser) numberOf(v expr) func(*Machine) number {
	p.want(v, aNumber)
	return v.number
}

func (p *lineParser) truth(v expr) func(*Machine) bool {
	p.want(v, aTest)
	test := v.number
	return func(m *Machine) bool { return test(m).n != 0 }
}

func (p *lineParser) textOf(v expr) text {
	number, series := v.number, v.series
	switch {
	case v.typ == aRow:
		panic(p.at.errorf("a row of %s needs a column, such as .%s", v.list.name, v.list.columns[0]))
	case v.typ == aTest:
		panic(p.at.errorf("a comparison has no text: write if(TEST, A, B)"))
	case v.typ == aText || v.text != nil:
		return v.text
	case v.typ == aNumber:
		return computed(v.random, func(m *Machine, dst []byte) []byte { return appendNumber(dst, number(m), 0) })
	}
	return computed(v.random, func(m *Machine, dst []byte) []byte {
		for i, n := range series(m) {
			if i > 0 {
				dst = append(dst, ", "...)
			}
			dst = strconv.AppendInt(dst, n, 10)
		}
		return dst
	})
}

// bytesOf gives v's text in a place that lasts until v is evaluated again.
func (p *lineParser) bytesOf(v expr) func(*Machine) []byte {
	t := p.textOf(v)
	if words := t.words(); len(words) == 1 {
		fixed := []byte(words[0])
		return func(*Machine) []byte { return fixed }
	}
	if len(t) == 1 && t[0].code == opText && t[0].prefix == "" {
		slot := t[0].slot
		return func(m *Machine) []byte { return m.texts[slot] }
	}
	slot := p.slot()
	return func(m *Machine) []byte { return m.fill(slot, t) }
}

// spelling is v with its operators and brackets, and numbers in place of names.
func spelling(v expr) text {
	if v.spelled != nil {
		return v.spelled
	}
	compute := v.number
	return computed(false, func(m *Machine, dst []byte) []byte {
		a, begin := compute(m), len(dst)
		dst = appendNumber(dst, a, 0)
		if a.n < 0 || a.d != 1 && bytes.IndexByte(dst[begin:], '/') >= 0 {
			dst = append(slices.Insert(dst, begin, '('), ')')
		}
		return dst
	})
}

func test(a, b expr, holds func(*Machine) bool) expr {
	return expr{typ: aTest, random: a.random || b.random, number: func(m *Machine) number {
		if holds(m) {
			return whole(1)
		}
		return whole(0)
	}}
}

func (p *lineParser) expression() expr {
	defer p.descend()()
	v := p.conjunction()
	for p.accept("or") {
		w := p.conjunction()
		a, b := p.truth(v), p.truth(w)
		v = test(v, w, func(m *Machine) bool { return a(m) || b(m) })
	}
	return v
}

func (p *lineParser) conjunction() expr {
	v := p.comparison()
	for p.accept("and") {
		w := p.comparison()
		a, b := p.truth(v), p.truth(w)
		v = test(v, w, func(m *Machine) bool { return a(m) && b(m) })
	}
	return v
}

func (p *lineParser) comparison() expr {
	v := p.span()
	operator := p.acceptAny("==", "!=", "<=", ">=", "<", ">")
	if operator == "" {
		return v
	}
	w := p.span()
	p.want(w, v.typ)
	// Whether the test holds when v is less than, equal to and greater than w.
	holds := [3]bool{strings.ContainsAny(operator, "<!"), operator != "!=" && len(operator) == 2, strings.ContainsAny(operator, ">!")}
	if v.typ == aText {
		a, b := p.bytesOf(v), p.bytesOf(w)
		return test(v, w, func(m *Machine) bool { return holds[bytes.Compare(a(m), b(m))+1] })
	}
	if v.typ == aSeries || v.list != w.list {
		panic(p.at.errorf("only numbers, texts and rows of one list can be compared"))
	}
	a, b := v.number, w.number
	if v.typ == aRow { // a weighted line is several rows
		lines := v.list.lines
		return test(v, w, func(m *Machine) bool { return holds[cmp.Compare(lines[a(m).n].first, lines[b(m).n].first)+1] })
	}
	return test(v, w, func(m *Machine) bool { return holds[compare(a(m), b(m))+1] })
}

// span is LOW..HIGH, with a step of 1 or of the last decimal written, unless one is given.
func (p *lineParser) span() expr {
	from := p.sum()
	if !p.accept("..") {
		return from
	}
	to, step := p.sum(), constant(whole(1))
	for _, end := range []expr{from, to} {
		if end.literal && end.number(nil).d > step.number(nil).d {
			step = constant(number{1, end.number(nil).d})
		}
	}
	if p.accept("step") {
		step = p.sum()
	}
	at, low, high, stride := p.at, p.numberOf(from), p.numberOf(to), p.numberOf(step)
	count := func(m *Machine, low, high, stride number) int {
		if stride.n <= 0 || compare(low, high) > 0 {
			m.fail(at, "the range %s..%s step %s is empty", appendNumber(nil, low, 0), appendNumber(nil, high, 0), appendNumber(nil, stride, 0))
			return 1
		}
		steps := m.fits(at, floorDivide(m.fits(at, subtract(high, low)), stride))
		return int(m.integer(at, steps, 0, math.MaxInt64-1)) + 1
	}
	if from.literal && to.literal && step.literal {
		var m Machine
		a, by := low(nil), stride(nil)
		n := count(&m, a, high(nil), by)
		if m.err != nil {
			panic(mistake{m.err})
		}
		if small(a, by) && small(high(nil), number{a.d * by.d, 1}) {
			first, each, d := a.n*by.d, by.n*a.d, a.d*by.d
			return expr{typ: aNumber, random: true, number: func(m *Machine) number { return number{first + each*int64(m.Below(n)), d} }}
		}
	}
	return expr{typ: aNumber, random: true, number: func(m *Machine) number {
		a, b, by := low(m), high(m), stride(m)
		return m.fits(at, add(a, m.fits(at, multiply(by, whole(int64(m.Below(count(m, a, b, by))))))))
	}}
}

func constant(a number) expr {
	return expr{typ: aNumber, literal: true, number: func(*Machine) number { return a }}
}

var operators = map[string]func(a, b number) number{
	"+": add, "-": subtract, "*": multiply, "/": divide, "//": floorDivide, "%": remainder,
}

func (p *lineParser) chain(operand func() expr, tokens ...string) expr {
	v := operand()
	for operator := p.acceptAny(tokens...); operator != ""; operator = p.acceptAny(tokens...) {
		w := operand()
		at, a, b := p.at, p.numberOf(v), p.numberOf(w)
		apply, divides := operators[operator], strings.ContainsAny(operator, "/%")
		result := expr{typ: aNumber, random: v.random || w.random, number: func(m *Machine) number {
			x, y := a(m), b(m)
			if y.n == 0 && divides {
				m.fail(at, "division by zero: rule it out with a require line above")
				return x
			}
			return m.fits(at, apply(x, y))
		}}
		if operator != "//" && operator != "%" { // the calculator has only four keys
			result.spelled = concat(spelling(v), literal(" "+operator+" "), spelling(w))
		}
		v = result
	}
	return v
}

func (p *lineParser) sum() expr { return p.chain(p.product, "+", "-") }

func (p *lineParser) product() expr { return p.chain(p.signed, "*", "//", "/", "%") }

func (p *lineParser) signed() expr {
	defer p.descend()()
	if p.accept("-") {
		v := p.signed()
		a := p.numberOf(v)
		return expr{typ: aNumber, random: v.random, literal: v.literal, number: func(m *Machine) number {
			x := a(m)
			return number{-x.n, x.d}
		}}
	}
	v := p.atom()
	if !p.accept("**") {
		return v
	}
	w := p.signed()
	at, base, exponent := p.at, p.numberOf(v), p.numberOf(w)
	return expr{typ: aNumber, random: v.random || w.random, number: func(m *Machine) number {
		x, power := base(m), whole(1)
		for range m.integer(at, exponent(m), 0, 64) {
			power = m.fits(at, multiply(power, x))
		}
		return power
	}}
}

func (p *lineParser) atom() expr {
	if p.accept(`"`) {
		return textValue(p.text(true))
	}
	if p.accept("(") {
		v := p.expression()
		p.expect(")")
		if v.spelled != nil {
			v.spelled = concat(literal("("), v.spelled, literal(")"))
		}
		return v
	}
	word := p.word()
	if word == "" {
		panic(p.expected("a number, a name or text in double quotes"))
	}
	dotted := len(p.rest) > 1 && p.rest[0] == '.' && isWordByte(p.rest[1])
	if isDigit(word[0]) {
		if dotted {
			p.rest = p.rest[1:]
			word += "." + p.word()
		}
		a, ok := parseNumber(word)
		if !ok {
			panic(p.at.errorf("%s is not a number of at most 18 digits", word))
		}
		return constant(a)
	}
	if strings.HasPrefix(p.rest, "(") {
		p.rest = p.rest[1:]
		return p.call(word, p.arguments())
	}
	name := strings.ToLower(word[:1]) + word[1:]
	v, found := p.find(name)
	if !found {
		if p.lists[name] == nil {
			panic(p.unknown(name))
		}
		v = p.pick(p.lists[name])
	}
	if dotted {
		p.rest = p.rest[1:]
		p.want(v, aRow)
		v = p.cell(v, p.word())
	}
	if name != word {
		return p.call("cap", []expr{v})
	}
	return v
}

func (p *lineParser) unknown(name string) mistake {
	where := ""
	if len(p.active) > 1 {
		top := p.active[0]
		where = " when " + top.keyword + " " + top.name + " (line " + strconv.Itoa(top.at.line) + ") comes here"
	}
	return p.at.errorf("%s is no list, and no variable that is set%s%s", name, where, human.Suggest(name, slices.Sorted(maps.Keys(p.lists))))
}

// arguments reads up to the closing bracket.
func (p *lineParser) arguments() (values []expr) {
	for !p.accept(")") {
		if len(values) > 0 && !p.accept(",") {
			panic(p.expected(", or )"))
		}
		values = append(values, p.expression())
	}
	return values
}
