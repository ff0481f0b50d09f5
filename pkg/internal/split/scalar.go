package split

import "unicode/utf8"

// at returns the class of the character at text[i], and where the next one
// starts. At the end of the text that is i itself.
func (s *Splitter) at(text []byte, i int) (c class, next int) {
	if i >= len(text) {
		return 0, i
	}
	if b := text[i]; b < utf8.RuneSelf {
		return s.classes[b], i + 1
	}
	r, size := utf8.DecodeRune(text[i:])
	return s.classes.of(r), i + size
}

// run returns the end of the characters from i on that have any class of set.
func (s *Splitter) run(text []byte, i int, set class) int {
	for {
		c, next := s.at(text, i)
		if c&set == 0 {
			return i
		}
		i = next
	}
}

// signs returns the end of the characters from i on that are not letters, digits or blanks.
func (s *Splitter) signs(text []byte, i int) int {
	for {
		c, next := s.at(text, i)
		if next == i || c&(s.letters|digit|white) != 0 {
			return i
		}
		i = next
	}
}

// pieceEnd returns the end of the piece that starts at i.
func (s *Splitter) pieceEnd(text []byte, i int) int {
	c, next := s.at(text, i)
	if c == digit && s.digits > 0 {
		for n := 1; n < s.digits; n++ {
			if c, after := s.at(text, next); c == digit {
				next = after
			}
		}
		return next
	}
	switch s.family {
	case gpt2:
		return s.gpt2End(text, i)
	case deepSeek:
		return s.deepSeekEnd(text, i)
	case llama3:
		if end := s.contractionEnd(text, i); end > i {
			return end
		}
		// A word starts with a letter, or with any one character but a newline that letters follow.
		end := s.run(text, next, s.letters)
		if c&s.letters != 0 || c&newline == 0 && end > next {
			return end
		}
	case o200k:
		if end := s.casedWordEnd(text, i); end > i {
			return s.contractionEnd(text, end)
		}
	}
	if start := afterSpace(text, i); s.signs(text, start) > start {
		return s.lineEnds(text, s.signs(text, start))
	}
	return s.blanksEnd(text, i)
}

func afterSpace(text []byte, i int) int {
	if text[i] == ' ' {
		return i + 1
	}
	return i
}

// lineEnds returns the end of the newlines that join the signs before i.
func (s *Splitter) lineEnds(text []byte, i int) int {
	for i < len(text) && (text[i] == '\n' || text[i] == '\r' || text[i] == '/' && s.family == o200k) {
		i++
	}
	return i
}

func (s *Splitter) gpt2End(text []byte, i int) int {
	if end := s.contractionEnd(text, i); end > i {
		return end
	}
	start := afterSpace(text, i)
	c, next := s.at(text, start)
	switch {
	case next == start || c&white != 0 || c == digit && s.digitsCutText:
		return s.blanksEnd(text, i)
	case c&letter != 0:
		return s.run(text, next, letter)
	case c == digit:
		return s.run(text, next, digit)
	}
	return s.signs(text, next)
}

// blanksEnd returns the end of the piece of whitespace at i: after the run's last
// newline, or else one character short, since that one goes with what follows.
func (s *Splitter) blanksEnd(text []byte, i int) int {
	end, last, afterNewline := i, i, i
	c, next := s.at(text, end)
	for ; c&white != 0; c, next = s.at(text, end) {
		last, end = end, next
		if c&newline != 0 && s.family != gpt2 {
			afterNewline = end
		}
	}
	atEnd := end == len(text) || c == digit && s.digitsCutText
	if !atEnd && s.family == deepSeek {
		r, _ := utf8.DecodeRune(text[end:])
		atEnd = c == digit || isCJK(r)
	}
	switch {
	case afterNewline > i && (!atEnd || !s.keepsLastBlanks):
		return afterNewline
	case atEnd || last == i:
		return end
	}
	return last
}

// contractionEnd returns the end of 's, 't, 're, 've, 'm, 'll or 'd at i, or else i.
func (s *Splitter) contractionEnd(text []byte, i int) int {
	if i+1 >= len(text) || text[i] != '\'' || s.noContractions {
		return i
	}
	a, b := text[i+1], byte(0)
	if i+2 < len(text) {
		b = text[i+2]
	}
	if s.family != gpt2 {
		if a == 0xc5 && b == 0xbf { // the long s folds to s
			return i + 3
		}
		a, b = a|0x20, b|0x20
	}
	switch {
	case a == 's' || a == 't' || a == 'm' || a == 'd':
		return i + 2
	case (a == 'r' || a == 'v') && b == 'e' || a == 'l' && b == 'l':
		return i + 3
	}
	return i
}

// casedWordEnd tries o200k's two word rules at i, in the order that a
// backtracking engine would, and returns i if neither matches. Caseless letters
// and marks count as both cases, and a mark may also be the one leading sign.
func (s *Splitter) casedWordEnd(text []byte, i int) int {
	c, next := s.at(text, i)
	start := i
	if c&(letter|newline) == 0 {
		start = next
	}
	end, afterCaseless := start, i
	d, after := s.at(text, end)
	for ; d&(upper|caseless|mark) != 0; d, after = s.at(text, end) {
		end = after
		if d != upper {
			afterCaseless = end
		}
	}
	switch {
	case d == lower:
		return s.run(text, end, lower|caseless|mark)
	case afterCaseless > i:
		return afterCaseless
	case c == mark:
		return next
	case end > start:
		return end
	}
	return i
}

func (s *Splitter) deepSeekEnd(text []byte, i int) int {
	first, _ := utf8.DecodeRune(text[i:])
	// at is s.at within the stretch that the first two splits leave around i.
	at := func(i int) (class, int) {
		r, size := utf8.DecodeRune(text[i:])
		if c := s.classes.of(r); size > 0 && c != digit && isCJK(r) == isCJK(first) {
			return c, i + size
		}
		return 0, i
	}
	run := func(i int, set class) int {
		for c, next := at(i); c&set != 0; c, next = at(i) {
			i = next
		}
		return i
	}
	isASCIILetter := func(i int) bool { return i < len(text) && text[i]|0x20-'a' < 26 }

	c, next := at(i)
	if c == punct && first < utf8.RuneSelf && isASCIILetter(next) {
		for isASCIILetter(next) {
			next++
		}
		return next
	}
	if c&(newline|punct) == 0 {
		if end := run(next, s.letters); end > next || c&s.letters != 0 {
			return end
		}
	}
	if start := afterSpace(text, i); run(start, punct) > start {
		return run(run(start, punct), newline)
	}
	if c&white != 0 {
		return s.blanksEnd(text, i)
	}
	// What no rule matches is one piece, but for a last character that leads a word.
	for {
		d, after := at(next)
		e, _ := at(after)
		if d != 0 || after == next || e&s.letters != 0 {
			return next
		}
		next = after
	}
}
