package regex

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/internal/ucd"
)

// outerClass reads a class after its [. To ignore case, Oniguruma folds only
// the outermost class; the other dialect folds each part before it negates it.
func (p *patternParser) outerClass() ucd.Set {
	set, negated := p.classBody()
	if p.onig && p.ignoreCase {
		set = foldCase(set)
		if !negated {
			refuseLongFolds(set)
		}
	}
	return negateIf(negated, set)
}

func negateIf(negated bool, s ucd.Set) ucd.Set {
	if negated {
		return negate(s)
	}
	return s
}

func (p *patternParser) foldPart(s ucd.Set) ucd.Set {
	if p.ignoreCase && !p.onig {
		return foldCase(s)
	}
	return s
}

func (p *patternParser) classBody() (set ucd.Set, negated bool) {
	defer p.descend()()
	negated = p.eat("^")
	set = p.classOperand(true)
	for p.eat("&&") {
		set = intersect(set, p.classOperand(false))
	}
	p.eat("]")
	return set, negated
}

// classOperand reads up to the next && or the closing bracket.
func (p *patternParser) classOperand(opening bool) ucd.Set {
	var parts []ucd.Set
	for opening || !p.at("]") && !p.at("&&") {
		switch {
		case p.rest == "":
			refuse("a [ has no ]")
		case p.at("[:"):
			unsupported("a POSIX class such as [:alpha:]")
		case p.at("&&"), p.at("--"), p.at("]-"), p.at("~~") && !p.onig:
			unsupported("%s in this place in a class", p.rest[:2])
		}
		parts = append(parts, p.classPart())
		opening = false
	}
	if parts == nil {
		unsupported("&& with nothing after it")
	}
	return p.foldPart(union(parts...))
}

func (p *patternParser) classPart() ucd.Set {
	set, isSet := p.classSet()
	if isSet {
		if p.at("-") && !p.at("-]") {
			refuse("a range starts with a class")
		}
		return set
	}
	lo := p.classRune()
	if p.at("-]") || !p.eat("-") {
		return single(lo)
	}
	if _, isSet := p.classSet(); isSet || p.at("-") || p.at("&&") {
		refuse("the range from %q does not end in a character", lo)
	}
	hi := p.classRune()
	if hi < lo {
		refuse("the range %q-%q runs backward", lo, hi)
	}
	return ucd.Set{{Lo: lo, Hi: hi}}
}

func (p *patternParser) classSet() (ucd.Set, bool) {
	before := p.rest
	if p.eat("[") {
		p.count()
		set, negated := p.classBody()
		return negateIf(negated, set), true
	}
	if p.eat(`\`) {
		if set, ok := p.escapedSet(true); ok {
			p.count()
			return set, true
		}
	}
	p.rest = before
	return nil, false
}

func (p *patternParser) classRune() rune {
	switch {
	case p.eat(`\b`):
		return '\b'
	case p.eat(`\`):
		return p.escapedRune()
	}
	return p.next()
}

func (p *patternParser) word(inClass bool) ucd.Set {
	switch {
	case !p.onig:
		return ucd.Word
	case inClass:
		return ucd.OnigurumaWord
	}
	return union(ucd.OnigurumaWord, ucd.OnigurumaBareWord)
}

// escapedSet reads the rest of \s, \p{L} and their like, if one comes next.
func (p *patternParser) escapedSet(inClass bool) (set ucd.Set, ok bool) {
	before := p.rest
	c := p.next()
	switch c {
	case 's', 'S':
		set = ucd.Space
	case 'd', 'D':
		set, _ = ucd.Property("Nd")
	case 'w', 'W':
		set = p.word(inClass)
	case 'h', 'H':
		set = ucd.Set{{Lo: '0', Hi: '9'}, {Lo: 'A', Hi: 'F'}, {Lo: 'a', Hi: 'f'}}
	case 'p', 'P':
		name, caret := strings.CutPrefix(p.propertyName(), "^")
		return negateIf(caret != (c == 'P'), p.foldPart(p.property(name))), true
	default:
		p.rest = before
		return nil, false
	}
	return negateIf(c < 'a', set), true
}

func (p *patternParser) propertyName() string {
	if p.eat("{") {
		return p.untilBrace()
	}
	if p.onig {
		unsupported(`\p without braces`)
	}
	return string(p.next())
}

func (p *patternParser) untilBrace() string {
	inside, rest, ok := strings.Cut(p.rest, "}")
	if !ok {
		refuse("a { has no }")
	}
	p.rest = rest
	return inside
}

func (p *patternParser) property(name string) ucd.Set {
	key := ucd.Loose(name)
	switch key {
	case "any":
		return negate(nil)
	case "ascii":
		return ucd.Set{{Lo: 0, Hi: utf8.RuneSelf - 1}}
	}
	if short, ok := categoryNames[key]; ok {
		key = short
	}
	set, ok := ucd.Property(key)
	if !ok {
		unsupported(`the property \p{%s}`, name)
	}
	return set
}

var categoryNames = map[string]string{
	"letter": "L", "casedletter": "LC", "uppercaseletter": "Lu", "lowercaseletter": "Ll", "titlecaseletter": "Lt",
	"modifierletter": "Lm", "otherletter": "Lo",
	"mark": "M", "nonspacingmark": "Mn", "spacingmark": "Mc", "enclosingmark": "Me",
	"number": "N", "decimalnumber": "Nd", "letternumber": "Nl", "othernumber": "No",
	"punctuation": "P", "connectorpunctuation": "Pc", "dashpunctuation": "Pd", "openpunctuation": "Ps", "closepunctuation": "Pe",
	"initialpunctuation": "Pi", "finalpunctuation": "Pf", "otherpunctuation": "Po",
	"symbol": "S", "mathsymbol": "Sm", "currencysymbol": "Sc", "modifiersymbol": "Sk", "othersymbol": "So",
	"separator": "Z", "spaceseparator": "Zs", "lineseparator": "Zl", "paragraphseparator": "Zp",
	"other": "C", "control": "Cc", "format": "Cf", "privateuse": "Co", "unassigned": "Cn",
}

func isAlphanumeric(r rune) bool {
	return '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z'
}

// escapedRune reads the rest of an escape that stands for one character.
func (p *patternParser) escapedRune() rune {
	c := p.next()
	if i := strings.IndexRune("aefnrtv", c); i >= 0 {
		return rune("\a\x1b\f\n\r\t\v"[i])
	}
	switch {
	case (c == 'x' || c == 'u' && !p.onig) && p.eat("{"):
		return hexRune(p.untilBrace())
	case c == 'x':
		r := p.hexDigits(2)
		if p.onig && r >= utf8.RuneSelf {
			unsupported(`the raw byte \x%02X`, r)
		}
		return r
	case c == 'u':
		return p.hexDigits(4)
	case c == 'U' && !p.onig:
		return p.hexDigits(8)
	case '1' <= c && c <= '9', c == 'k':
		unsupported(`the backreference \%c`, c)
	case isAlphanumeric(c), !p.onig && (c == '<' || c == '>'):
		unsupported(`the escape \%c`, c)
	}
	return c
}

func (p *patternParser) hexDigits(n int) rune {
	if len(p.rest) < n {
		refuse("an escape needs %d hex digits", n)
	}
	digits := p.rest[:n]
	p.rest = p.rest[n:]
	return hexRune(digits)
}

func hexRune(digits string) rune {
	n, err := strconv.ParseUint(digits, 16, 31)
	if err != nil || len(digits) > 8 || !utf8.ValidRune(rune(n)) {
		refuse("%q is not a code point in hex", digits)
	}
	return rune(n)
}
