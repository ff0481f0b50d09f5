package charsmap

import (
	"bytes"
	"unicode/utf8"
)

// tokenizers replaces a whole grapheme cluster of up to this many bytes by the shortest rule
// that it starts with, and so may lose the rest of it. A longer one goes character by character.
const shortCluster = 5

// nextChange finds the first text[start:end], from a place on, that tokenizers replaces. Without one, start is len(text).
func (m *Map) nextChange(text []byte, from int) (start, end int, replacement []byte) {
	for start = from; ; start = end {
		start += m.Untouched(text[start:])
		if start == len(text) {
			return start, start, nil
		}
		rule, size := m.shortest(text[start:])
		end = reach(text, start)
		if start+size <= end {
			return start, end, m.replacement(rule)
		}
		end = start + charSize(text[start:])
	}
}

// reach returns the end of the short cluster that starts at a place, or else that of the character.
func reach(text []byte, start int) int {
	alone := start + charSize(text[start:])
	end := alone
	for end < len(text) {
		next := end + charSize(text[end:])
		if end == alone && next-start > shortCluster || !joined(text, end) {
			break
		}
		if next-start > shortCluster {
			return alone
		}
		end = next
	}
	if end > alone && start > 0 && joined(text, start) {
		return alone
	}
	return end
}

func charSize(text []byte) int {
	_, size := utf8.DecodeRune(text)
	return size
}

// ByClusters is the Precompiled normalizer of tokenizers, as a norm.Step.
func (m *Map) ByClusters(dst, src []byte) (out []byte, changed bool) {
	done := 0
	for {
		start, end, replacement := m.nextChange(src, done)
		if start == len(src) {
			break
		}
		dst = append(append(dst, src[done:start]...), replacement...)
		done = end
	}
	if done == 0 {
		return dst, false
	}
	return append(dst, src[done:]...), true
}

// AlignByClusters is the norm.Aligner of ByClusters.
func (m *Map) AlignByClusters(src []byte, places []int) {
	a := aligner{src: src, places: places}
	for done := 0; done < len(src) && len(a.places) > 0; {
		start, end, replacement := m.nextChange(src, done)
		a.replace(src[done:start], src[done:start])
		a.replace(src[start:end], replacement)
		done = end
	}
	a.settle()
	for i := range a.places {
		a.places[i] = a.written
	}
}

// aligner traces characters as the reference does: by how many of the source each uses up, and not by
// where they were. What is removed is charged to the character before it, and to none at the very start.
type aligner struct {
	src    []byte
	places []int
	// last is where the character that was last used up starts, and next is where the one after it does.
	last, next int
	// written is the size of the result, without its latest character, which has these two numbers.
	written    int
	size, uses int
}

func (a *aligner) replace(old, replacement []byte) {
	unused := utf8.RuneCount(old)
	for _, c := range string(replacement) {
		a.settle()
		a.size = utf8.RuneLen(c)
		a.uses = min(unused, 1)
		unused -= a.uses
	}
	a.uses += unused
}

// settle moves the places up to the latest character's source to before that character.
func (a *aligner) settle() {
	if a.size == 0 {
		return
	}
	source := a.last
	if a.uses > 0 {
		source = a.next
	}
	for range a.uses {
		a.last = a.next
		a.next += charSize(a.src[a.next:])
	}
	for ; len(a.places) > 0 && a.places[0] <= source; a.places = a.places[1:] {
		a.places[0] = a.written
	}
	a.written += a.size
}

// KeepsBlanks reports whether ByClusters gives the same words if a text is first cut before each space, and around each tab and line break.
func (m *Map) KeepsBlanks() bool {
	const blanks = " \t\r\n"
	for _, b := range []byte(blanks) {
		children, endsRule, found := m.child(m.top(), b)
		if !found {
			continue
		}
		// A rule for the space would take with it the marks that follow, or not, by what stands before.
		if !endsRule || b == ' ' {
			return false
		}
		replacement := m.replacement(children)
		if len(replacement) == 0 || len(bytes.Trim(replacement, blanks)) > 0 {
			return false
		}
	}
	// A character that joins the next one could take a space into a cluster that a rule replaces.
	for _, r := range prepend {
		for c := r.Lo; c <= r.Hi; c++ {
			if m.startsRule(utf8.AppendRune(nil, c)) {
				return false
			}
		}
	}
	return true
}

// startsRule reports whether some rule starts with text, or text with a rule.
func (m *Map) startsRule(text []byte) bool {
	at := m.top()
	for _, b := range text {
		children, endsRule, found := m.child(at, b)
		if endsRule || !found {
			return found
		}
		at = children
	}
	return true
}
