package tokenizer

import (
	"fmt"
	"testing"
)

// The first two scores are neighbouring floats, but tokenizers reads both as the lower. So "ab" ties
// with "a" and "b", and the longer token wins. Read exactly, the two short ones would.
func TestUnigramScoresAreReadAsInTheReference(t *testing.T) {
	const file = `{"model": {"type": "Unigram", "unk_id": 0, "vocab": [["?", 0], ["a", %s], ["b", 0e0], ["ab", %s]]}}`
	for _, c := range []struct{ a, ab, want string }{
		{"-2.0122928619384766", "-2.012292861938477", "3"},
		{"-2.01229286193847", "-2.012292861938477", "1 2"},
		{"-1.5E-3", "-0.00150000000000000000000001", "3"},
		{"-1e-320", "-2e-320", "1 2"},
		{"25e2", "2499", "1 2"},
	} {
		tok, err := Parse(fmt.Appendf(nil, file, c.a, c.ab), Options{Engine: "native"})
		if err != nil {
			t.Fatal(err)
		}
		e := tok.NewEncoder()
		if err := e.Add([]byte("ab"), Specials{}); err != nil {
			t.Fatal(err)
		}
		if got := spell(e.Flush()[0]); got != c.want {
			t.Errorf("with the scores %s and %s: got [%s], want [%s]", c.a, c.ab, got, c.want)
		}
	}
}
