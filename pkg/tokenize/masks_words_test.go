package tokenize_test

import (
	"slices"
	"testing"

	"tokpipe/pkg/internal/mask"
	"tokpipe/pkg/jsonl"
)

// The answers are those of the reference's offsets.
func TestSpansFindTokensThatHaveNoFixedWidth(t *testing.T) {
	const bert = `{"normalizer": {"type": "BertNormalizer"}, "pre_tokenizer": {"type": "BertPreTokenizer"}, "model": {"unk_token": "?",
		"continuing_subword_prefix": "##", "max_input_chars_per_word": 9, "vocab": {"?": 0, "a": 1, "ae": 2, "##b": 3, "中": 4, ".": 5}}}`
	const suffixed = `{"pre_tokenizer": {"type": "WhitespaceSplit"}, "model": {"end_of_word_suffix": "_",
		"vocab": {"a": 0, "b": 1, "b_": 2, "ab_": 3}, "merges": ["a b_"]}}`
	for _, c := range []struct {
		file, before, trained, after string
		want                         []int
	}{
		{bert, "a AÉ", "B", "b.", []int{2}},
		{bert, "a\x00", "e", "b", []int{0}},
		{bert, "a x", "y", "z a", []int{1}},
		{bert, "a中", "中", "a", []int{2}},
		{bert, "a", " \u0301 .", "a", []int{1}},
		{suffixed, "ab aa", "b b", "b", []int{2, 3}},
	} {
		_, s := mustScheme(t, []byte(c.file))
		span := jsonl.Span{Start: len(c.before), End: len(c.before + c.trained)}
		d := encodeOne(t, s.NewEncoder(), jsonl.Record{Text: []byte(c.before + c.trained + c.after), Loss: []jsonl.Span{span}})
		var got []int
		for i := range d.AppendIDs(nil) {
			if mask.Has(d.Loss, i) {
				got = append(got, i)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+q in %+q: the tokens %v are trained, want %v", c.trained, c.before+c.trained+c.after, got, c.want)
		}
	}
}
