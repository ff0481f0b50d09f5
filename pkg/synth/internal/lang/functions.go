package lang

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"tokpipe/internal/human"
	"tokpipe/pkg/jsonl"
)

// usages has each function's parameters; a name that ends in ? may be left out.
var usages = map[string]string{
	"if": "TEST, A, B", "min": "A, B?", "max": "A, B?", "abs": "N", "gcd": "A, B", "round": "N, PLACES?",
	"fixed": "N, PLACES", "money": "N", "base": "N, BASE", "pad": "N, WIDTH", "plural": "N, ONE, MANY?",
	"a": "TEXT", "cap": "TEXT", "upper": "TEXT", "lower": "TEXT", "json": "TEXT",
	"count": "TEXT, PIECE", "replace": "TEXT, OLD, NEW", "len": "X", "reverse": "X", "slice": "X, FROM, TO",
	"series": "COUNT, LOW, HIGH", "sum": "SERIES", "sort": "SERIES", "above": "SERIES, N", "multiples": "SERIES, N",
}

var alsoOnSeries = []string{"min", "max", "len", "reverse", "slice"}

func (p *lineParser) call(name string, args []expr) expr {
	usage, ok := usages[name]
	if !ok {
		names := slices.Sorted(maps.Keys(usages))
		panic(p.at.errorf("there is no function %s, only %s%s", name, strings.Join(names, ", "), human.Suggest(name, names)))
	}
	if most := strings.Count(usage, ",") + 1; len(args) > most || len(args) < most-strings.Count(usage, "?") {
		panic(p.at.errorf("write %s(%s)", name, usage))
	}
	var v expr
	switch {
	case name == "if":
		v = p.conditional(p.truth(args[0]), args[1], args[2])
	case strings.HasPrefix(usage, "SERIES"), name == "series", args[0].typ == aSeries && slices.Contains(alsoOnSeries, name):
		v = p.seriesFunction(name, args)
	case strings.HasPrefix(usage, "TEXT"), strings.HasPrefix(usage, "X"):
		v = p.textFunction(name, args)
	default:
		v = p.numberFunction(name, args)
	}
	v.random = v.random || slices.ContainsFunc(args, func(a expr) bool { return a.random })
	if v.random && v.typ == aText {
		v.text[0].random = true
	}
	return v
}

func giveNumber(f func(*Machine) number) expr { return expr{typ: aNumber, number: f} }

func giveText(f func(*Machine, []byte) []byte) expr { return textValue(computed(false, f)) }

// integerOf is a whole number that must lie from low to high.
func (p *lineParser) integerOf(v expr, low, high int64) func(*Machine) int64 {
	at, a := p.at, p.numberOf(v)
	return func(m *Machine) int64 { return m.integer(at, a(m), low, high) }
}

func (p *lineParser) conditional(holds func(*Machine) bool, a, b expr) expr {
	if a.typ == aNumber && b.typ == aNumber {
		return giveNumber(func(m *Machine) number {
			if holds(m) {
				return a.number(m)
			}
			return b.number(m)
		})
	}
	yes, no := p.textOf(a), p.textOf(b)
	return giveText(func(m *Machine, dst []byte) []byte {
		if holds(m) {
			return yes.append(m, dst)
		}
		return no.append(m, dst)
	})
}

func (p *lineParser) numberFunction(name string, args []expr) expr {
	at, a := p.at, p.numberOf(args[0])
	switch name {
	case "abs":
		return giveNumber(func(m *Machine) number { x := a(m); return number{abs(x.n), x.d} })
	case "min", "max":
		if len(args) == 1 {
			panic(at.errorf("%s takes two numbers, or one series", name))
		}
		b, wantsLess := p.numberOf(args[1]), name == "min"
		return giveNumber(func(m *Machine) number {
			x, y := a(m), b(m)
			if compare(x, y) < 0 == wantsLess {
				return x
			}
			return y
		})
	case "gcd":
		x, y := p.integerOf(args[0], -math.MaxInt64, math.MaxInt64), p.integerOf(args[1], -math.MaxInt64, math.MaxInt64)
		return giveNumber(func(m *Machine) number { return whole(gcd(x(m), y(m))) })
	case "round", "fixed":
		places := p.integerOf(append(args, constant(whole(0)))[1], 0, 12)
		if name == "round" {
			return giveNumber(func(m *Machine) number { return m.fits(at, round(a(m), int(places(m)))) })
		}
		return giveText(func(m *Machine, dst []byte) []byte {
			n := int(places(m))
			return appendNumber(dst, m.fits(at, round(a(m), n)), n)
		})
	case "money":
		return giveText(func(m *Machine, dst []byte) []byte {
			x := a(m)
			if x.n%x.d == 0 {
				return strconv.AppendInt(dst, x.n/x.d, 10)
			}
			return appendNumber(dst, x, 2)
		})
	case "base":
		n, base := p.integerOf(args[0], -math.MaxInt64, math.MaxInt64), p.integerOf(args[1], 2, 36)
		return giveText(func(m *Machine, dst []byte) []byte { return strconv.AppendInt(dst, n(m), int(base(m))) })
	case "pad":
		n, width := p.integerOf(args[0], 0, math.MaxInt64), p.integerOf(args[1], 0, 64)
		return giveText(func(m *Machine, dst []byte) []byte {
			begin := len(dst)
			dst = strconv.AppendInt(dst, n(m), 10)
			for end := begin + int(width(m)); len(dst) < end; {
				dst = slices.Insert(dst, begin, '0')
			}
			return dst
		})
	}
	one := concat(literal(" "), p.textOf(args[1]))
	many := concat(one, literal("s"))
	if len(args) == 3 {
		many = concat(literal(" "), p.textOf(args[2]))
	}
	return giveText(func(m *Machine, dst []byte) []byte {
		x := a(m)
		dst = appendNumber(dst, x, 0)
		if x.n == x.d {
			return one.append(m, dst)
		}
		return many.append(m, dst)
	})
}

func (p *lineParser) textFunction(name string, args []expr) expr {
	if name == "cap" {
		return capital(p.textOf(args[0]))
	}
	s := p.bytesOf(args[0])
	switch name {
	case "len":
		return giveNumber(func(m *Machine) number { return whole(int64(utf8.RuneCount(s(m)))) })
	case "count":
		piece := p.bytesOf(args[1])
		return giveNumber(func(m *Machine) number { return whole(int64(bytes.Count(s(m), piece(m)))) })
	case "json":
		return giveText(func(m *Machine, dst []byte) []byte { return jsonl.AppendString(dst, s(m)) })
	case "a":
		return giveText(func(m *Machine, dst []byte) []byte {
			noun := s(m)
			dst = append(dst, 'a')
			if soundsLikeVowel(noun) {
				dst = append(dst, 'n')
			}
			return append(append(dst, ' '), noun...)
		})
	case "upper", "lower":
		change := map[string]func(rune) rune{"upper": unicode.ToUpper, "lower": unicode.ToLower}[name]
		return giveText(func(m *Machine, dst []byte) []byte {
			for rest := s(m); len(rest) > 0; {
				c, size := utf8.DecodeRune(rest)
				dst, rest = utf8.AppendRune(dst, change(c)), rest[size:]
			}
			return dst
		})
	case "reverse":
		return giveText(func(m *Machine, dst []byte) []byte {
			for rest := s(m); len(rest) > 0; {
				c, size := utf8.DecodeLastRune(rest)
				dst, rest = utf8.AppendRune(dst, c), rest[:len(rest)-size]
			}
			return dst
		})
	case "replace":
		old, replacement := p.bytesOf(args[1]), p.bytesOf(args[2])
		return giveText(func(m *Machine, dst []byte) []byte {
			rest, from, to := s(m), old(m), replacement(m)
			for i := bytes.Index(rest, from); i >= 0 && len(from) > 0 && len(dst) <= m.limit; i = bytes.Index(rest, from) {
				dst, rest = append(append(dst, rest[:i]...), to...), rest[i+len(from):]
			}
			return append(dst, rest...)
		})
	}
	from, to := p.integerOf(args[1], 0, math.MaxInt64), p.integerOf(args[2], 0, math.MaxInt64)
	return giveText(func(m *Machine, dst []byte) []byte {
		rest, first, last := s(m), from(m), to(m)
		for i := int64(0); i < last && len(rest) > 0; i++ {
			c, size := utf8.DecodeRune(rest)
			rest = rest[size:]
			if i >= first {
				dst = utf8.AppendRune(dst, c)
			}
		}
		return dst
	})
}

// soundsLikeVowel goes by the first letter, except for the common words that it misleads about.
func soundsLikeVowel(word []byte) bool {
	starts := func(prefix string) bool {
		return len(word) >= len(prefix) && bytes.EqualFold(word[:len(prefix)], []byte(prefix))
	}
	if len(word) == 0 {
		return false
	}
	switch word[0] | 0x20 {
	case 'a', 'i', 'o':
		return true
	case 'e':
		return !starts("eu") && !starts("ewe")
	case 'u':
		return !slices.ContainsFunc([]string{"unic", "unif", "unio", "uniq", "unit", "univ", "use", "usu", "ute", "uti", "uk"}, starts)
	case 'h':
		return slices.ContainsFunc([]string{"hour", "heir", "hones", "hono"}, starts)
	}
	return false
}

func capital(t text) expr {
	return giveText(func(m *Machine, dst []byte) []byte {
		begin := len(dst)
		dst = t.append(m, dst)
		if len(dst) == begin {
			return dst
		}
		c, size := utf8.DecodeRune(dst[begin:])
		if size == 1 {
			dst[begin] = byte(unicode.ToUpper(c))
			return dst
		}
		var letter [utf8.UTFMax]byte
		return slices.Replace(dst, begin, begin+size, utf8.AppendRune(letter[:0], unicode.ToTitle(c))...)
	})
}

// The bounds of a series, which keep its sum from overflowing.
const (
	maxSeries = 1000
	maxMember = 1e15
)

func (p *lineParser) seriesFunction(name string, args []expr) expr {
	at, slot := p.at, p.slot()
	give := func(fill func(m *Machine, dst []int64) []int64) expr {
		return expr{typ: aSeries, random: name == "series", series: func(m *Machine) []int64 {
			m.series[slot] = fill(m, m.series[slot][:0])
			return m.series[slot]
		}}
	}
	if name == "series" {
		count, low, high := p.integerOf(args[0], 0, maxSeries), p.integerOf(args[1], -maxMember, maxMember), p.numberOf(args[2])
		return give(func(m *Machine, dst []int64) []int64 {
			from := low(m)
			choices := int(m.integer(at, high(m), from, maxMember)-from) + 1
			for range count(m) {
				dst = append(dst, from+int64(m.Below(choices)))
			}
			return dst
		})
	}
	p.want(args[0], aSeries)
	s := args[0].series
	switch name {
	case "len":
		return giveNumber(func(m *Machine) number { return whole(int64(len(s(m)))) })
	case "sum":
		return giveNumber(func(m *Machine) number {
			var total int64
			for _, n := range s(m) {
				total += n
			}
			return whole(total)
		})
	case "min", "max":
		if len(args) == 2 {
			panic(at.errorf("%s takes two numbers, or one series", name))
		}
		extreme := map[string]func([]int64) int64{"min": slices.Min[[]int64], "max": slices.Max[[]int64]}[name]
		return giveNumber(func(m *Machine) number {
			if members := s(m); len(members) > 0 {
				return whole(extreme(members))
			}
			m.fail(at, "an empty series has no %s", name)
			return whole(0)
		})
	case "sort", "reverse":
		arrange := map[string]func([]int64){"sort": slices.Sort[[]int64], "reverse": slices.Reverse[[]int64]}[name]
		return give(func(m *Machine, dst []int64) []int64 {
			dst = append(dst, s(m)...)
			arrange(dst)
			return dst
		})
	case "slice":
		from, to := p.integerOf(args[1], 0, math.MaxInt64), p.integerOf(args[2], 0, math.MaxInt64)
		return give(func(m *Machine, dst []int64) []int64 {
			members := s(m)
			last := min(to(m), int64(len(members)))
			return append(dst, members[min(from(m), last):last]...)
		})
	}
	bound, keeps := p.integerOf(args[1], -maxMember, maxMember), func(n, k int64) bool { return n > k }
	if name == "multiples" {
		bound, keeps = p.integerOf(args[1], 1, maxMember), func(n, k int64) bool { return n%k == 0 }
	}
	return give(func(m *Machine, dst []int64) []int64 {
		k := bound(m)
		for _, n := range s(m) {
			if keeps(n, k) {
				dst = append(dst, n)
			}
		}
		return dst
	})
}
