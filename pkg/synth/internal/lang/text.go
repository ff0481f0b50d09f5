package lang

import (
	"slices"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/pkg/synth/internal/conv"
)

// text is a flat program that appends to a buffer.
type text []textOp

type opcode uint8

const (
	opWords  opcode = iota // one of words
	opText                 // a text variable
	opNumber               // a number variable
	opChoice               // one of choices
	opFunc
)

// textOp writes its prefix and then does its work, so that plain text between two
// values costs no turn of the loop.
type textOp struct {
	code    opcode
	random  bool
	slot    int
	prefix  string
	words   []string
	choices []text
	run     func(m *Machine, dst []byte) []byte
}

func (t text) append(m *Machine, dst []byte) []byte {
	begin := len(dst)
	for i := range t {
		o := &t[i]
		if o.prefix != "" {
			dst = append(dst, o.prefix...)
		}
		switch o.code {
		case opWords:
			dst = append(dst, o.words[m.Below(len(o.words))]...)
		case opText:
			dst = append(dst, m.texts[o.slot]...)
		case opNumber:
			dst = appendNumber(dst, m.numbers[o.slot], 0)
		case opChoice:
			dst = o.choices[m.Below(len(o.choices))].append(m, dst)
		case opFunc:
			dst = o.run(m, dst)
		}
		if len(dst) > m.limit || m.tooLong {
			m.tooLong = true
			return dst[:begin]
		}
	}
	return dst
}

func literal(s string) text { return text{{words: []string{s}}} }

func computed(random bool, run func(m *Machine, dst []byte) []byte) text {
	return text{{code: opFunc, random: random, run: run}}
}

func (t text) isRandom() bool { return slices.ContainsFunc(t, func(o textOp) bool { return o.random }) }

// words returns the equally likely outcomes of a text that needs no variable, or nil.
func (t text) words() []string {
	switch {
	case len(t) == 0:
		return []string{""}
	case len(t) == 1 && t[0].code == opWords && t[0].prefix == "":
		return t[0].words
	}
	return nil
}

// size is about the bytes that copying t, or multiplying it out, can take.
func (t text) size() (n int) {
	for _, o := range t {
		n += len(o.prefix)
		for _, word := range o.words[:min(len(o.words), maxProduct)] {
			n += len(word)
		}
	}
	return n
}

// maxProduct bounds the tables that are multiplied out. A table lookup beats a
// branch that cannot be predicted only while the table stays in the cache.
const maxProduct = 48

// concat joins texts, and multiplies out neighbors that are plain words.
func concat(texts ...text) text { return extend(nil, texts...) }

// extend is concat onto out, which it may change.
func extend(out text, texts ...text) text {
	for _, t := range texts {
		for _, o := range t {
			if len(out) == 0 || out[len(out)-1].code != opWords {
				out = append(out, o)
				continue
			}
			last := &out[len(out)-1]
			switch {
			case o.code == opWords && len(last.words)*len(o.words) <= maxProduct:
				var words []string
				for _, a := range last.words {
					for _, b := range o.words {
						words = append(words, a+o.prefix+b)
					}
				}
				last.words, last.random = words, len(words) > 1
			case len(last.words) == 1:
				o.prefix = last.prefix + last.words[0] + o.prefix
				*last = o
			default:
				out = append(out, o)
			}
		}
	}
	return out
}

// choice is one of choices, each as likely as the next.
func choice(choices []text) text {
	if len(choices) == 1 {
		return choices[0]
	}
	each := 1 // entries for each choice in one table of words
	for _, c := range choices {
		n := len(c.words())
		each *= n / int(gcd(int64(each), int64(n)))
		tooLarge := each > 1 && each*len(choices) > 16*maxProduct
		if n == 0 || tooLarge {
			return text{{code: opChoice, random: true, choices: choices}}
		}
	}
	var words []string
	for _, c := range choices {
		words = append(words, slices.Repeat(c.words(), each/len(c.words()))...)
	}
	return text{{random: true, words: words}}
}

// escapes has the characters that may follow a backslash, and what each stands for.
var escapes = map[byte]byte{'n': '\n', 't': '\t', 's': ' ', '\\': '\\', '{': '{', '}': '}', '[': '[', ']': ']', '|': '|', '"': '"', '#': '#'}

// text compiles the rest of the line, or if quoted up to the closing quote.
func (p *lineParser) text(quoted bool) (out text) {
	defer p.descend()()
	var plain []byte
	flush := func(next text) {
		if tag := conv.Spelled(plain); tag != "" {
			panic(p.at.errorf("text may not spell %s: tags come from lines such as think: and call NAME:", tag))
		}
		if len(plain) > 0 {
			out = extend(out, literal(string(plain)))
		}
		out = extend(out, next)
		plain = nil
		p.spend(p.at, len(next)+next.size()/bytesPerLine)
		if len(out) > 0 && out[len(out)-1:].size() > maxTexts*maxText {
			panic(p.at.errorf("the text grows past %d MiB", maxText>>20))
		}
	}
	for p.rest != "" {
		c := p.rest[0]
		p.rest = p.rest[1:]
		looksLikeJSON := strings.HasPrefix(p.rest, `"`) || strings.HasPrefix(p.rest, `\"`) || strings.HasPrefix(p.rest, "}")
		switch {
		case c == '"' && quoted:
			flush(nil)
			return out
		case c == '\\':
			if p.rest == "" || escapes[p.rest[0]] == 0 {
				panic(p.at.errorf(`a backslash goes before one of n t s \ { } [ ] | " #; write \\ for the character itself`))
			}
			plain = append(plain, escapes[p.rest[0]])
			p.rest = p.rest[1:]
		case c == '{' && !looksLikeJSON:
			inner := p.textOf(p.expression())
			p.expect("}")
			flush(inner)
		case c == '[':
			pieces, end := split(p.rest, true)
			if len(pieces) == 1 {
				plain = append(plain, c)
				continue
			}
			if end < 0 {
				panic(p.at.errorf("a choice that opens with [ has no ]"))
			}
			choices := make([]text, len(pieces))
			for i, piece := range pieces {
				inner := *p
				inner.rest = piece
				choices[i] = inner.text(false)
			}
			p.rest = p.rest[end+1:]
			flush(choice(choices))
		default:
			plain = append(plain, c)
		}
	}
	if quoted {
		panic(p.at.errorf("a text in quotes has no closing quote"))
	}
	flush(nil)
	return out
}

// column compiles one cell of each line of a list, in the scope that mentions it.
func (p *lineParser) column(list *block, index int) []text {
	p.enter(list)
	defer p.leave()
	if list.compiled == nil {
		list.compiled = make([][]text, max(len(list.columns), 1))
		list.tables = make([][]string, len(list.columns))
	}
	earlier := list.compiled[index]
	cells := make([]text, len(list.lines))
	for i, l := range list.lines {
		cell := l.cells[index]
		if earlier != nil && !strings.Contains(cell, "{") { // no scope can change it
			cells[i] = earlier[i]
		} else {
			cells[i] = p.parser(line{at: l.at, text: cell}).text(false)
		}
	}
	list.compiled[index] = cells
	return cells
}

// pick is a line of a list, drawn anew each time.
func (p *lineParser) pick(list *block) expr {
	if list.columns != nil {
		list.used = true
		rows := len(list.lines)
		return expr{typ: aRow, list: list, random: true, number: func(m *Machine) number { return whole(int64(m.Below(rows))) }}
	}
	t := p.plain[list]
	if t == nil {
		t = choice(p.column(list, 0))
		if !slices.ContainsFunc(list.lines, func(l line) bool { return strings.Contains(l.text, "{") }) {
			p.plain[list] = t // no scope can change it
		}
	}
	if numbers := numbersIn(list, 0); numbers != nil {
		return expr{typ: aNumber, random: true, number: func(m *Machine) number { return numbers[m.Below(len(numbers))] }}
	}
	return textValue(t)
}

// numbersIn returns a column whose cells are all numbers that print as they are written, or nil.
func numbersIn(list *block, index int) (numbers []number) {
	for _, l := range list.lines {
		cell := l.cells[index]
		n, ok := parseNumber(cell)
		digits := strings.TrimPrefix(cell, "-")
		leadingZero := len(digits) > 1 && digits[0] == '0' && digits[1] != '.' // 007 is a label
		if !ok || !isDigit(digits[0]) || leadingZero {
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}

// cell is a column of a row.
func (p *lineParser) cell(row expr, name string) expr {
	index := slices.Index(row.list.columns, name)
	if index < 0 {
		panic(p.at.errorf("list %s has no column %q, only %s%s",
			row.list.name, name, strings.Join(row.list.columns, ", "), human.Suggest(name, row.list.columns)))
	}
	which := row.number
	if numbers := numbersIn(row.list, index); numbers != nil {
		return expr{typ: aNumber, random: row.random, number: func(m *Machine) number { return numbers[which(m).n] }}
	}
	cells := p.column(row.list, index)
	words := row.list.table(index, cells)
	random := row.random || slices.ContainsFunc(cells, text.isRandom)
	return textValue(computed(random, func(m *Machine, dst []byte) []byte {
		i := which(m).n
		if words[i] != "" {
			return append(dst, words[i]...)
		}
		return cells[i].append(m, dst)
	}))
}

// table returns the cells of a column that are the same wherever they are
// mentioned, and "" for the others. The mentions share it, which keeps it in the cache.
func (b *block) table(index int, cells []text) []string {
	if b.tables[index] == nil {
		b.tables[index] = make([]string, len(cells))
		for i, t := range cells {
			if words := t.words(); len(words) == 1 && !strings.Contains(b.lines[i].cells[index], "{") {
				b.tables[index][i] = words[0]
			}
		}
	}
	return b.tables[index]
}
