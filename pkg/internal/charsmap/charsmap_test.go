package charsmap

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// blobOf gives each node a block of its own for its children.
func blobOf(rules map[string]string) []byte {
	const block = 256
	units := make([]uint32, 2*block)
	units[0] = block << 10
	var replacements []byte
	for _, from := range slices.Sorted(maps.Keys(rules)) {
		place, children := uint32(0), uint32(block)
		for _, b := range []byte(from) {
			place = children ^ uint32(b)
			if units[place] == 0 {
				units[place] = uint32(b) | (place^uint32(len(units)))<<10
				units = append(units, make([]uint32, block)...)
			}
			children = place ^ units[place]>>10
		}
		units[place] |= 1 << 8
		units[children] = 1<<31 | uint32(len(replacements))
		replacements = append(append(replacements, rules[from]...), 0)
	}
	blob, _ := binary.Append(binary.LittleEndian.AppendUint32(nil, uint32(4*len(units))), binary.LittleEndian, units)
	return append(blob, replacements...)
}

func someRules() []byte {
	return blobOf(map[string]string{"\n": " ", "\r": " ", "\x01": "", "e\u0301": "é", "ª": "a", "ª\u0301": "á", "™": "TM"})
}

func parse(t *testing.T, blob []byte) *Map {
	t.Helper()
	m, err := Parse(blob)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func byLongest(m *Map, text []byte) (out []byte) {
	for len(text) > 0 {
		n := m.Untouched(text)
		replacement, size := m.Longest(text[n:])
		if size == 0 && n < len(text) { // Only a damaged rule ends inside a character.
			size = charSize(text[n:])
		}
		out = append(append(out, text[:n]...), replacement...)
		text = text[n+size:]
	}
	return out
}

func byClusters(m *Map, text []byte) []byte {
	if out, changed := m.ByClusters(nil, text); changed {
		return out
	}
	return text
}

func TestBothWaysToApplyRules(t *testing.T) {
	m := parse(t, someRules())
	for _, c := range []struct{ text, longest, clusters string }{
		{"a plain run of words, and a cafe\u0301\x01", "a plain run of words, and a café", "a plain run of words, and a café"},
		{"a\r\nb", "a  b", "a b"},
		{"ª\u0301", "á", "a"},
		{"e\u0301\u0302", "é\u0302", "é"},
		{"e\u0301\u0302\u0303", "é\u0302\u0303", "e\u0301\u0302\u0303"},
		{"\u0600e\u0301", "\u0600é", "\u0600e\u0301"},
		{"™\u0301", "TM\u0301", "TM"},
		{"©\u200d™\u0301", "©\u200dTM\u0301", "©\u200dTM\u0301"},
	} {
		if got := string(byLongest(m, []byte(c.text))); got != c.longest {
			t.Errorf("%+q by the longest rule is %+q, want %+q", c.text, got, c.longest)
		}
		if got := string(byClusters(m, []byte(c.text))); got != c.clusters {
			t.Errorf("%+q by clusters is %+q, want %+q", c.text, got, c.clusters)
		}
	}
}

func TestKeepsBlanks(t *testing.T) {
	if !parse(t, someRules()).KeepsBlanks() {
		t.Error("rules that turn line breaks into spaces keep the blanks")
	}
	for from, to := range map[string]string{"\n": "", "\t": "x", " ": " ", " \u0301": "´", "\u0600": "x"} {
		if parse(t, blobOf(map[string]string{from: to})).KeepsBlanks() {
			t.Errorf("%+q to %+q does not keep the blanks", from, to)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	whole := blobOf(map[string]string{"a": "é"})
	far := slices.Clone(whole)
	far[4+4*(256+'a')+3] = 0x7f
	for want, blob := range map[string][]byte{
		"cut off":         whole[:3],
		"gives its trie":  whole[:100],
		"no replacement":  whole[:len(whole)-1],
		"not valid UTF-8": whole[:len(whole)-2],
		"out of the trie": far,
	} {
		if _, err := Parse(blob); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(blobOf(map[string]string{"\n": " ", "é": "", "e": "中a"}), "\ne\u0301é")
	f.Add([]byte("\x08\x00\x00\x00\x00\x00\x00\x00\x01\x05\x00\x00x\x00"), "\x01\x01\x01é")
	f.Fuzz(func(t *testing.T, blob []byte, written string) {
		m, err := Parse(blob)
		if err != nil {
			return
		}
		text := []byte(strings.ToValidUTF8(written, "\u0301"))
		out := byClusters(m, text)
		if !utf8.Valid(out) || !utf8.Valid(byLongest(m, text)) {
			t.Fatal("the result is not valid UTF-8")
		}
		places := []int{0, len(text)}
		m.AlignByClusters(text, places)
		if !slices.Equal(places, []int{0, len(out)}) {
			t.Fatalf("the ends moved to %v in %d bytes", places, len(out))
		}
		m.KeepsBlanks()
	})
}
