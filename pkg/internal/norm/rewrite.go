package norm

import "unicode/utf8"

// A char has a code point in its low 24 bits, and its combining class above them.
type char uint32

func charOf(r rune) char { return char(r) | char(propsOf(r)&class)<<24 }

func (c char) rune() rune { return rune(c & 0xFFFFFF) }
func (c char) class() int { return int(c >> 24) }

// rewrite appends the normal form of text, by the definition.
func (f *form) rewrite(dst, text []byte) []byte {
	var scratch [32]char
	chars := f.decompose(scratch[:0], text)
	for start := 0; start < len(chars); start++ {
		end := start
		for end < len(chars) && chars[end].class() != 0 {
			end++
		}
		sortMarks(chars[start:end])
		start = end
	}
	if f.unstable&joinsPrevious != 0 {
		chars = recompose(chars)
	}
	for _, c := range chars {
		dst = utf8.AppendRune(dst, c.rune())
	}
	return dst
}

func (f *form) decompose(chars []char, text []byte) []char {
	for len(text) > 0 {
		r, n := utf8.DecodeRune(text)
		text = text[n:]
		switch p := propsOf(r); {
		case p&f.decomposes == 0:
			chars = append(chars, charOf(r))
		case within(r, syllableBase, syllables):
			s := char(r - syllableBase)
			chars = append(chars, leadBase+s/(vowels*trails), vowelBase+s/trails%vowels)
			if s%trails != 0 {
				chars = append(chars, trailBase+s%trails)
			}
		default:
			for _, part := range p.field(f.field) {
				chars = append(chars, charOf(part))
			}
		}
	}
	return chars
}

// sortMarks is a stable sort by class, in linear time however long the run.
func sortMarks(marks []char) {
	if len(marks) <= 16 {
		for i := 1; i < len(marks); i++ {
			for j := i; j > 0 && marks[j-1].class() > marks[j].class(); j-- {
				marks[j-1], marks[j] = marks[j], marks[j-1]
			}
		}
		return
	}
	var next [class + 2]int
	for _, c := range marks {
		next[c.class()+1]++
	}
	for i := 1; i < len(next); i++ {
		next[i] += next[i-1]
	}
	for _, c := range append([]char(nil), marks...) {
		marks[next[c.class()]] = c
		next[c.class()]++
	}
}

// recompose joins each character to the last starter, unless one between them blocks it.
func recompose(chars []char) []char {
	out, starter := chars[:0], -1
	for _, c := range chars {
		last := len(out) - 1
		reachesStarter := starter >= 0 && (last == starter || out[last].class() < c.class())
		if reachesStarter && propsOf(c.rune())&joinsPrevious != 0 {
			if r, ok := compose(out[starter].rune(), c.rune()); ok {
				out[starter] = char(r)
				continue
			}
		}
		if c.class() == 0 {
			starter = len(out)
		}
		out = append(out, c)
	}
	return out
}
