package quality

import (
	"bytes"

	"tokpipe/pkg/sift/internal/words"
)

// Gopher are the thresholds of Gopher's rules of quality. One of 0 turns its rule off.
type Gopher struct {
	MinDocWords           float64 `yaml:"min_doc_words"`
	MaxDocWords           float64 `yaml:"max_doc_words"`
	MinAvgWordLength      float64 `yaml:"min_avg_word_length"`
	MaxAvgWordLength      float64 `yaml:"max_avg_word_length"`
	MaxSymbolWordRatio    float64 `yaml:"max_symbol_word_ratio"`
	MaxBulletLinesRatio   float64 `yaml:"max_bullet_lines_ratio"`
	MaxEllipsisLinesRatio float64 `yaml:"max_ellipsis_lines_ratio"`
	// MinAlphaWordsRatio has a key that says the opposite, as in datatrove and FineWeb-2's files.
	MinAlphaWordsRatio float64  `yaml:"max_non_alpha_words_ratio"`
	MinStopWords       float64  `yaml:"min_stop_words"`
	StopWords          []string `yaml:"stopwords"`
}

func gopherTable(s *Settings) table {
	return table{rules: []rule{
		{"gopher_short_doc", realWords, atLeastUnlessZero(s.MinDocWords)},
		{"gopher_long_doc", realWords, atMostUnlessZero(s.MaxDocWords)},
		{"gopher_below_avg_threshold", meanWordLength, atLeastUnlessZero(s.MinAvgWordLength)},
		{"gopher_above_avg_threshold", meanWordLength, atMostUnlessZero(s.MaxAvgWordLength)},
		{"gopher_too_many_hashes", hashesPerWord, atMostUnlessZero(s.MaxSymbolWordRatio)},
		{"gopher_too_many_ellipsis", ellipsesPerWord, atMostUnlessZero(s.MaxSymbolWordRatio)},
		{"gopher_too_many_bullets", bulletLines, atMostUnlessZero(s.MaxBulletLinesRatio)},
		{"gopher_too_many_end_ellipsis", ellipsisLines, atMostUnlessZero(s.MaxEllipsisLinesRatio)},
		{"gopher_below_alpha_threshold", wordsWithLetters, atLeastUnlessZero(s.MinAlphaWordsRatio)},
		{"gopher_enough_stop_words", distinctStopWords, atLeastUnlessZero(s.MinStopWords)},
	}}
}

func realWords(p *page) float64 { return float64(p.wordKinds().real) }

func meanWordLength(p *page) float64 { return ratio(p.wordKinds().realChars, p.wordKinds().real) }

func hashesPerWord(p *page) float64 { return ratio(bytes.Count(p.text, []byte("#")), p.wordCount()) }

func ellipsesPerWord(p *page) float64 {
	return ratio(bytes.Count(p.text, []byte("..."))+bytes.Count(p.text, []byte("…")), p.wordCount())
}

// bulletLines and ellipsisLines compare in place, since a call of HasPrefix for each line shows in the time of the rules.
func bulletLines(p *page) float64 {
	return p.shareOfLines(func(line []byte) bool {
		return len(line) > 0 && line[0] == '-' || string(line[:min(len(line), len("•"))]) == "•"
	})
}

func ellipsisLines(p *page) float64 {
	return p.shareOfLines(func(line []byte) bool {
		end := line[max(len(line)-len("…"), 0):] // Both spellings have three bytes.
		return string(end) == "..." || string(end) == "…"
	})
}

func wordsWithLetters(p *page) float64 { return ratio(p.wordKinds().withLetter, p.wordCount()) }

func distinctStopWords(p *page) float64 {
	p.stops.turn++
	found := 0.0
	for _, w := range p.allWords() {
		if p.stops.isNew(w.Hash) {
			found++
			if found >= p.settings.MinStopWords && !p.thorough {
				break
			}
		}
	}
	return found
}

// stopWords knows which of them a page has had.
type stopWords struct {
	// lastSeen has, by hash, the turn in which each was last found. A page is a turn.
	lastSeen map[uint64]int
	turn     int
}

func newStopWords(list []string, splitter *words.Splitter) stopWords {
	s := stopWords{lastSeen: map[uint64]int{}}
	for _, word := range list {
		s.lastSeen[splitter.Hash([]byte(word))] = 0
	}
	return s
}

func (s *stopWords) isNew(hash uint64) bool {
	turn, isStop := s.lastSeen[hash]
	if !isStop || turn == s.turn {
		return false
	}
	s.lastSeen[hash] = s.turn
	return true
}

func (p *page) shareOfLines(counts func(line []byte) bool) float64 {
	found := 0
	for _, l := range p.allLines() {
		if counts(p.textOf(l)) {
			found++
		}
	}
	return ratio(found, len(p.lines))
}

// wordTally counts words by their kind.
type wordTally struct{ real, realChars, withLetter int }

func (p *page) wordKinds() *wordTally {
	if !p.known.tally {
		var t wordTally
		for _, w := range p.allWords() {
			// These are 0 or 1, since branches on them would often be mispredicted.
			isReal := int(w.Is & words.Real / words.Real)
			hasLetter := int(w.Is & words.HasLetter / words.HasLetter)
			t.real += isReal
			t.realChars += isReal * int(w.Chars)
			t.withLetter += hasLetter
		}
		p.tally, p.known.tally = t, true
	}
	return &p.tally
}
