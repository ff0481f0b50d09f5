package jinja

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"tokpipe/internal/plaintext"
	"tokpipe/pkg/internal/python"
)

type tokenKind int

const (
	tokenEOF tokenKind = iota
	tokenText
	tokenPrint // {{
	tokenTag   // {%
	tokenClose // }} or %}
	tokenName
	tokenString
	tokenInt
	tokenFloat
	tokenOperator
)

type token struct {
	kind tokenKind
	text string
	line int
}

type lexer struct {
	source string
	at     int
	line   int
	tokens []token
}

// lex cuts a template into tokens, and applies the rules about white space around tags.
func lex(source string) []token {
	source = plaintext.UnixLines(source)
	l := lexer{source: strings.TrimSuffix(source, "\n"), line: 1}
	for l.at < len(l.source) {
		l.textAndTag()
	}
	l.emit(tokenEOF, "")
	return l.tokens
}

func (l *lexer) rest() string { return l.source[l.at:] }

func (l *lexer) emit(kind tokenKind, text string) {
	l.tokens = append(l.tokens, token{kind, text, l.line})
}

func (l *lexer) advance(n int) {
	l.line += strings.Count(l.rest()[:n], "\n")
	l.at += n
}

func (l *lexer) accept(prefix string) bool {
	found := strings.HasPrefix(l.rest(), prefix)
	if found {
		l.advance(len(prefix))
	}
	return found
}

func (l *lexer) skipSpace() {
	l.advance(len(l.rest()) - len(strings.TrimLeftFunc(l.rest(), python.IsSpace)))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return isDigit(c) || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// nextTag returns where the first tag of s opens, or len(s).
func nextTag(s string) int {
	for i := 0; i+1 < len(s); i++ {
		if s[i] == '{' && strings.IndexByte("{%#", s[i+1]) >= 0 {
			return i
		}
	}
	return len(s)
}

func (l *lexer) textAndTag() {
	startsLine := l.at == 0 || l.source[l.at-1] == '\n'
	text := l.rest()[:nextTag(l.rest())]
	line := l.line
	l.advance(len(text))
	opener := l.rest()[:min(2, len(l.rest()))]
	l.advance(len(opener))
	switch {
	case l.accept("-"):
		text = strings.TrimRightFunc(text, python.IsSpace)
	case l.accept("+"):
	case opener == "{%" || opener == "{#":
		indent := strings.LastIndexByte(text, '\n') + 1
		if (indent > 0 || startsLine) && strings.TrimFunc(text[indent:], python.IsSpace) == "" {
			text = text[:indent]
		}
	}
	if text != "" {
		l.tokens = append(l.tokens, token{tokenText, text, line})
	}
	switch opener {
	case "{#":
		l.comment()
	case "{{":
		l.emit(tokenPrint, opener)
		l.inside("}}")
	case "{%":
		l.emit(tokenTag, opener)
		l.skipSpace()
		if strings.HasPrefix(l.rest(), "raw") {
			panic(failure(l.line, Unsupported, "the tag raw"))
		}
		l.inside("%}")
	}
}

func (l *lexer) comment() {
	end := strings.Index(l.rest(), "#}")
	if end < 0 {
		panic(failure(l.line, Invalid, "a comment is not closed"))
	}
	l.advance(max(end-1, 0))
	if !l.closes("#}") {
		l.advance(1)
		l.closes("#}")
	}
}

// closes takes the end of a tag, with the white space that it removes.
func (l *lexer) closes(closer string) bool {
	trimsLineEnd := closer != "}}"
	switch {
	case l.accept("-" + closer):
		l.skipSpace()
	case trimsLineEnd && l.accept("+"+closer):
	case l.accept(closer):
		if trimsLineEnd {
			l.accept("\n")
		}
	default:
		return false
	}
	return true
}

func (l *lexer) inside(closer string) {
	opened := l.line
	brackets := 0
	for {
		l.skipSpace()
		line := l.line
		if brackets <= 0 && l.closes(closer) {
			l.tokens = append(l.tokens, token{tokenClose, closer, line})
			return
		}
		if l.rest() == "" {
			panic(failure(opened, Invalid, "a tag or a bracket is not closed"))
		}
		switch c := l.rest()[0]; {
		case isDigit(c):
			l.number()
		case isWordByte(c):
			l.take(tokenName, l.span(0, isWordByte))
		case c == '"' || c == '\'':
			l.quoted()
		default:
			l.operator()
			brackets += strings.Count("([{", string(c)) - strings.Count(")]}", string(c))
		}
	}
}

// span returns the first place from i in the rest whose byte fails the test.
func (l *lexer) span(i int, test func(byte) bool) int {
	for i < len(l.rest()) && test(l.rest()[i]) {
		i++
	}
	return i
}

func (l *lexer) take(kind tokenKind, n int) {
	l.emit(kind, l.rest()[:n])
	l.advance(n)
}

func (l *lexer) number() {
	whole := l.span(0, isDigit)
	end := whole
	digitsAfter := func(prefixes ...string) {
		for _, prefix := range prefixes {
			from := end + len(prefix)
			if strings.HasPrefix(l.rest()[end:], prefix) && l.span(from, isDigit) > from {
				end = l.span(from, isDigit)
				return
			}
		}
	}
	// After a dot the digits are an index, as in pairs.0.1.
	if l.source[l.at-1] != '.' {
		digitsAfter(".")
		digitsAfter("e", "E", "e+", "E+", "e-", "E-")
	}
	wordEnd := l.span(end, isWordByte)
	leadingZero := end == whole && whole > 1 && l.rest()[0] == '0'
	switch {
	case wordEnd > end || leadingZero:
		panic(failure(l.line, Unsupported, "the number %s", l.rest()[:wordEnd]))
	case end > whole:
		l.take(tokenFloat, end)
	default:
		l.take(tokenInt, end)
	}
}

func (l *lexer) operator() {
	for _, pair := range []string{"//", "**", "==", "!=", "<=", ">="} {
		if strings.HasPrefix(l.rest(), pair) {
			l.take(tokenOperator, 2)
			return
		}
	}
	r, _ := utf8.DecodeRuneInString(l.rest())
	switch {
	case strings.ContainsRune("+-*/%~[](){}<>=.:|,", r):
		l.take(tokenOperator, 1)
	case r >= utf8.RuneSelf:
		panic(failure(l.line, Unsupported, "%q outside a string", r))
	default:
		panic(failure(l.line, Invalid, "unexpected %q", r))
	}
}

func (l *lexer) quoted() {
	rest := l.rest()
	var text []byte
	for i := 1; i < len(rest); {
		switch {
		case rest[i] == rest[0]:
			l.emit(tokenString, string(text))
			l.advance(i + 1)
			return
		case rest[i] == '\\' && i+1 < len(rest):
			decoded, n := l.escape(rest[i:])
			text = append(text, decoded...)
			i += n
		default:
			text = append(text, rest[i])
			i++
		}
	}
	panic(failure(l.line, Invalid, "a string is not closed"))
}

// escape decodes the escape at the start of s, and returns its length.
func (l *lexer) escape(s string) (string, int) {
	c := s[1]
	if i := strings.IndexByte(`abfnrtv\'"`, c); i >= 0 {
		return "\a\b\f\n\r\t\v\\'\""[i : i+1], 2
	}
	from, end, base := 2, 0, 16
	switch {
	case c == '\n':
		return "", 2
	case c == 'x':
		end = 4
	case c == 'u':
		end = 6
	case c == 'U':
		end = 10
	case '0' <= c && c <= '7':
		from, base = 1, 8
		end = min(4, len(s)-len(strings.TrimLeft(s[1:], "01234567")))
	case c == 'N' || c >= utf8.RuneSelf:
		panic(failure(l.line, Unsupported, "the escape %.2s", s))
	default:
		return s[:2], 2
	}
	code, err := strconv.ParseUint(s[from:min(end, len(s))], base, 31)
	if err != nil || end > len(s) {
		panic(failure(l.line, Invalid, "the escape %.2s lacks digits", s))
	}
	if !utf8.ValidRune(rune(code)) {
		panic(failure(l.line, Unsupported, "the escape %s", s[:end]))
	}
	return string(rune(code)), end
}
