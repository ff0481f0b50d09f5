package spm

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/charsmap"
)

// Rules are the settings of a normalizer.
type Rules struct {
	Charsmap []byte `json:",omitempty"`
	// Kept are the user-defined pieces, which the Charsmap does not touch.
	Kept []string `json:",omitempty"`
	// DummySpace puts a space before the text, or under Suffix after it.
	DummySpace, Suffix bool
	// RemoveExtra drops the spaces at both ends, and those that follow a space.
	RemoveExtra bool
	// Escape says that spaces then become Marks. That is left to the caller.
	Escape bool
}

// Normalizer applies Rules. It is read-only, and may be shared.
type Normalizer struct {
	Rules
	charsmap *charsmap.Map // nil if there is none
	kept     *added.Cutter
}

// NewNormalizer fails if the Charsmap is damaged.
func NewNormalizer(rules Rules) (_ *Normalizer, err error) {
	n := &Normalizer{Rules: rules, kept: newFinder(rules.Kept)}
	if len(rules.Charsmap) > 0 {
		if n.charsmap, err = charsmap.Parse(rules.Charsmap); err != nil {
			return nil, fmt.Errorf("its normalizer: %w", err)
		}
	}
	return n, nil
}

// newFinder returns a Cutter whose tokens have their places in texts as ids.
func newFinder(texts []string) *added.Cutter {
	var spelled []added.Spelled
	for i, text := range texts {
		if text != "" {
			spelled = append(spelled, added.Spelled{Text: text, Token: &added.Token{Content: text, ID: uint32(i)}})
		}
	}
	return added.NewCutter(spelled, false)
}

// find returns the leftmost of the finder's texts from a place on. Without one, both are len(text).
func find(finder *added.Cutter, text []byte, from int) (start, end int) {
	var cursor added.Cursor
	before, token := finder.Next(&cursor, text[from:], &added.Specials{})
	if token == nil {
		return len(text), len(text)
	}
	return from + len(before), from + cursor.Done()
}

// Append appends the normalized text. It changes places, which are in order, from bytes of text to bytes of that.
func (n *Normalizer) Append(dst, text []byte, places []int) []byte {
	w := spacer{text: dst, removes: n.RemoveExtra, afterSpace: n.RemoveExtra}
	start := len(dst)
	if n.DummySpace && !n.Suffix && len(text) > 0 {
		w.text = append(w.text, ' ')
	}
	ahead := places
	for len(ahead) > 0 && ahead[0] == 0 {
		ahead = ahead[1:]
	}
	keptStart, keptEnd := find(n.kept, text, 0)
	for at := 0; at < len(text); {
		for ; len(ahead) > 0 && ahead[0] <= at; ahead = ahead[1:] {
			ahead[0] = len(w.text) - start
		}
		if at > keptStart {
			keptStart, keptEnd = find(n.kept, text, at)
		}
		if at == keptStart {
			w.addUnit(text[at:keptEnd])
			at = keptEnd
			continue
		}
		stop := keptStart
		if len(ahead) > 0 {
			stop = min(stop, ahead[0])
		}
		at = n.addMapped(&w, text, at, stop)
	}
	dst = n.finish(&w, start)
	for i := range places {
		if i >= len(places)-len(ahead) || places[i] > len(dst)-start {
			places[i] = len(dst) - start
		}
	}
	return dst
}

// addMapped takes the text from at to stop, or to the end of a rule that reaches past it, and returns how far it came.
func (n *Normalizer) addMapped(w *spacer, text []byte, at, stop int) int {
	if n.charsmap == nil {
		w.addChars(text[at:stop])
		return stop
	}
	for at < stop {
		// The last characters before stop may start a rule that only the whole text shows.
		seen := min(len(text), stop+longestRule)
		for seen < len(text) && !utf8.RuneStart(text[seen]) {
			seen++
		}
		end := min(at+n.charsmap.Untouched(text[at:seen]), stop)
		w.addChars(text[at:end])
		if end == stop {
			return stop
		}
		replacement, size := n.charsmap.Longest(text[end:])
		if size == 0 {
			_, size = utf8.DecodeRune(text[end:])
			replacement = text[end : end+size]
		}
		w.addUnit(replacement)
		at = end + size
	}
	return at
}

// longestRule is far more bytes than any rule of a charsmap takes. It keeps a text with many stops from being searched to its end for each.
const longestRule = 256

func (n *Normalizer) finish(w *spacer, start int) []byte {
	text := w.text[start:]
	switch {
	case !w.hasContent:
		return w.text[:start]
	case n.RemoveExtra && n.Escape:
		text = bytes.TrimRight(text, " "+Mark)
	case n.RemoveExtra:
		text = bytes.TrimRight(text, " ")
	}
	w.text = w.text[:start+len(text)]
	if n.DummySpace && n.Suffix {
		return append(w.text, ' ')
	}
	return w.text
}

// spacer gathers a text, and may remove its extra spaces.
type spacer struct {
	text       []byte
	removes    bool
	afterSpace bool
	// hasContent says that there was more than spaces which are removed.
	hasContent bool
}

// addUnit adds what one rule gives. Only the spaces that it starts with can be extra.
func (w *spacer) addUnit(unit []byte) {
	w.hasContent = w.hasContent || !w.removes || string(unit) != " "
	for w.afterSpace && len(unit) > 0 && unit[0] == ' ' {
		unit = unit[1:]
	}
	w.add(unit)
}

// addChars adds characters that are each a unit.
func (w *spacer) addChars(chars []byte) {
	for len(chars) > 0 {
		if w.afterSpace {
			chars = bytes.TrimLeft(chars, " ")
		}
		end := len(chars)
		if w.removes {
			if double := bytes.Index(chars, []byte("  ")); double >= 0 {
				end = double + 1
			}
		}
		w.hasContent = w.hasContent || end > 0
		w.add(chars[:end])
		chars = chars[end:]
	}
}

func (w *spacer) add(text []byte) {
	if len(text) > 0 {
		w.text = append(w.text, text...)
		w.afterSpace = w.removes && text[len(text)-1] == ' '
	}
}
