package quality

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"strings"

	"tokpipe/pkg/internal/simd"
	"tokpipe/pkg/sift/internal/words"
)

// page is a text and what has been worked out about it. Each part is made when the first
// rule asks for it, so a page that fails early is never split into words.
type page struct {
	settings *Settings
	splitter *words.Splitter
	// thorough says that measures are wanted in full, and not only as far as they decide.
	thorough bool

	text  []byte
	chars int
	known knowledge

	// newlines are where the text has \n, and then its length.
	newlines     []int32
	hasRareBreak bool
	lines        []line
	words        []words.Word
	// wordTotal can be known without words, after C4 has edited the text.
	wordTotal int

	paragraphRepeats, lineRepeats repeats
	grams                         grams
	tally                         wordTally
	c4                            cleaning
	shape                         lineShape

	planes simd.Planes
	table  firstSeen
	pieces pieces
	stops  stopWords
}

// knowledge says which parts of a page have been made.
type knowledge struct {
	words, wordTotal, paragraphRepeats, lineRepeats, grams, tally, c4, shape bool
}

// line is one of those that Python's splitlines gives, without the white space at its ends.
type line struct {
	from, to int32
	// Its words are words[firstWord:endWord].
	firstWord, endWord int32
}

func newPage(s *Settings) page {
	splitter := words.NewSplitter()
	return page{
		settings: s, splitter: splitter,
		table: newFirstSeen(), pieces: pieces{seed: maphash.MakeSeed()}, stops: newStopWords(s.StopWords, splitter),
	}
}

// start turns to a new document.
func (p *page) start(text []byte, thorough bool) {
	p.thorough = thorough
	p.c4.edits = p.c4.edits[:0]
	p.setText(text)
}

// The planes that setText looks at.
const (
	newlinePlane = iota
	rareBreakPlane
)

var breakSets = simd.NewASCIISets([simd.Sets]string{newlinePlane: "\n", rareBreakPlane: "\r\v\f\x1c\x1d\x1e"})

// setText counts the characters and finds the breaks in one pass.
func (p *page) setText(text []byte) {
	p.text = text
	p.known = knowledge{}
	newlines := p.newlines[:0]
	continuing := 0
	var rare uint64
	for start := 0; start < len(text); start += simd.Span {
		span := text[start:min(start+simd.Span, len(text))]
		simd.Classify(&p.planes, span, breakSets)
		for i := 0; 64*i < len(span); i++ {
			continuing += bits.OnesCount64(p.planes[simd.Continuation].Word(i))
			rare |= p.planes[rareBreakPlane].Word(i)
			for found := p.planes[newlinePlane].Word(i); found != 0; found &= found - 1 {
				newlines = append(newlines, int32(start+64*i+bits.TrailingZeros64(found)))
			}
		}
	}
	p.newlines = append(newlines, int32(len(text)))
	p.chars = len(text) - continuing
	p.hasRareBreak = rare != 0 || continuing > 0 && hasWideBreak(text)
}

// countChars is utf8.RuneCount for valid text, and several times quicker.
func countChars(text []byte) int {
	const tops = 0x8080808080808080
	chars := len(text)
	for ; len(text) >= 16; text = text[16:] {
		// A byte that continues a character starts with the bits 10.
		a, b := binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:])
		chars -= bits.OnesCount64(a&^(a<<1)&tops | b&^(b<<1)&tops>>1)
	}
	for _, c := range text {
		if c&0xc0 == 0x80 {
			chars--
		}
	}
	return chars
}

func (p *page) allWords() []words.Word {
	p.split()
	return p.words
}

func (p *page) allLines() []line {
	p.split()
	return p.lines
}

func (p *page) wordCount() int {
	if !p.known.wordTotal {
		p.split()
	}
	return p.wordTotal
}

func (p *page) textOf(l line) []byte { return p.text[l.from:l.to] }

func (p *page) split() {
	if p.known.words {
		return
	}
	p.lines, p.words = p.lines[:0], p.words[:0]
	for at := 0; at < len(p.text); {
		var length, breakSize int
		if !p.hasRareBreak {
			length, breakSize = int(p.newlines[len(p.lines)])-at, 1
		} else {
			length, breakSize = nextBreak(p.text[at:])
		}
		from, to := words.Trim(p.text[at : at+length])
		l := line{from: int32(at + from), to: int32(at + to), firstWord: int32(len(p.words))}
		if from < to {
			p.words = p.splitter.Append(p.words, p.textOf(l))
		}
		l.endWord = int32(len(p.words))
		p.lines = append(p.lines, l)
		at += length + breakSize
	}
	p.wordTotal = len(p.words)
	p.known.words, p.known.wordTotal = true, true
}

// rareBreaks end a line, as \n does. CRLF comes first, since it is one break and not two.
var rareBreaks = [...]string{"\r\n", "\r", "\v", "\f", "\x1c", "\x1d", "\x1e", "\u0085", "\u2028", "\u2029"}

// hasWideBreak looks for those of more than one byte.
func hasWideBreak(text []byte) bool {
	for _, mark := range rareBreaks[len(rareBreaks)-3:] {
		// The last byte is the rarest, and one byte is the quickest to look for.
		if bytes.IndexByte(text, mark[len(mark)-1]) >= 0 && bytes.Contains(text, []byte(mark)) {
			return true
		}
	}
	return false
}

// nextBreak returns where the first line ends, and the size of the break after it.
func nextBreak(text []byte) (end, size int) {
	for at, c := range text {
		if c >= ' ' && c != "\u0085"[0] && c != "\u2028"[0] {
			continue
		}
		if c == '\n' {
			return at, 1
		}
		head := string(text[at:min(at+3, len(text))])
		for _, mark := range rareBreaks {
			if strings.HasPrefix(head, mark) {
				return at, len(mark)
			}
		}
	}
	return len(text), 0
}
