package trainers

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// literal is a string in Python and in YAML, both of which read Go's escapes.
func literal(text string) string { return strconv.Quote(text) }

// shellWord is one word to bash and zsh. What a terminal would not show is spelled out, so that it survives a paste.
func shellWord(text string) string {
	isPlain := func(c rune) bool {
		return unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune("/._-+,:@", c)
	}
	if text != "" && strings.TrimFunc(text, isPlain) == "" {
		return text
	}
	var word strings.Builder
	for _, c := range text {
		switch {
		case c == '\'':
			word.WriteString(`'\''`)
		case unicode.IsPrint(c):
			word.WriteRune(c)
		default:
			for _, b := range []byte(string(c)) {
				fmt.Fprintf(&word, `'$'\x%02x''`, b)
			}
		}
	}
	return "'" + word.String() + "'"
}

// escapeGlob makes a path match only itself, to the glob of C and to that of Python. Only C's takes a backslash for an escape.
func escapeGlob(path string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", `\`, `[\\]`).Replace(path)
}
