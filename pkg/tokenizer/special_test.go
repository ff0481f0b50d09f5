package tokenizer_test

import (
	"slices"
	"testing"

	"tokpipe/pkg/tokenizer"
)

func TestEncodeSpecial(t *testing.T) {
	file := `{"added_tokens": [{"content": "<a>", "special": true}, {"content": "<b>", "special": true}],
		"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "<": 2, ">": 3}, "merges": []}}`
	tok, err := tokenizer.Parse([]byte(file), tokenizer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		specials tokenizer.Specials
		want     []uint32
	}{
		{tokenizer.Specials{All: true}, []uint32{9, 4, 5}},
		{tokenizer.Specials{Tokens: []string{"<b>"}}, []uint32{9, 2, 0, 3, 5}},
		{tokenizer.Specials{}, []uint32{9, 2, 0, 3, 2, 1, 3}},
	} {
		got, err := tok.EncodeSpecial([]uint32{9}, "<a><b>", c.specials)
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("with %+v: got %v, %v; want %v", c.specials, got, err, c.want)
		}
	}
	if got, err := tok.EncodeSpecial([]uint32{9}, "<a>\xff", tokenizer.Specials{All: true}); err == nil || len(got) != 1 {
		t.Errorf("invalid UTF-8 gave %v, %v; want dst as it was, and an error", got, err)
	}
}
