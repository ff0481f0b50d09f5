package sift_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"tokpipe/pkg/sift/internal/quality"
)

func newChecker(t testing.TB, file string) *quality.Checker {
	t.Helper()
	settings, err := quality.Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return quality.NewChecker(settings)
}

// check returns the reason, the edited text and the measures. A run that stops at the first failure must agree.
func check(t *testing.T, c *quality.Checker, text string) (reason, edited string, measures map[string]float64) {
	t.Helper()
	apply := func(reason string, edits []quality.Edit) (string, string) {
		var out strings.Builder
		done := 0
		for _, e := range edits {
			out.WriteString(text[done:e.From] + e.With)
			done = e.To
		}
		return reason, out.String() + text[done:]
	}
	measures = map[string]float64{}
	reason, edited = apply(c.Check([]byte(text), func(name string, x float64) { measures[name] = x }))
	if quickReason, quickText := apply(c.Check([]byte(text), nil)); quickReason != reason || quickText != edited {
		t.Errorf("%q gives %q %q, but when measured %q %q", text, quickReason, quickText, reason, edited)
	}
	return reason, edited, measures
}

// The answers follow from the definitions. Conformance holds them to datatrove.
func TestMeasures(t *testing.T) {
	c := newChecker(t, "{base: fineweb, tables: [gopher_repetition, gopher_quality, fineweb_quality, c4_quality]}")
	for _, example := range []struct {
		text, rule string
		want       float64
	}{
		{"é\n\n\né\n\nb \n\n", "dup_para_frac", 1.0 / 3},
		{"é\n\n\né\n\nb \n\n", "dup_para_char_frac", 1.0 / 11},
		{"\nab\n\nab\n", "dup_line_frac", 2.0 / 4},
		{"\nab\n\nab\n", "dup_line_char_frac", 2.0 / 8},
		{"Don't stop, £ !", "gopher_short_doc", 4},
		{"Don't stop, £ !", "gopher_below_avg_threshold", 10.0 / 4},
		{"Don't stop, £ !", "gopher_below_alpha_threshold", 3.0 / 6},
		{"#a b", "gopher_too_many_hashes", 1.0 / 3},
		{"a.... b…", "gopher_too_many_ellipsis", 2.0 / 4},
		{" -a\r\n•b\u2028\x1cc\n", "gopher_too_many_bullets", 2.0 / 4},
		{"a... \nb…\nc", "gopher_too_many_end_ellipsis", 2.0 / 3},
		{"The the the (of)", "gopher_enough_stop_words", 2},
		{"a.\nb. \n \nc。\nd\"", "line_punct_ratio", 2.0 / 4},
		{strings.Repeat("é", 30) + "\n" + strings.Repeat("a", 31), "short_line_ratio", 1.0 / 2},
		{"ab\nab\n \n ", "char_dup_ratio", 2.0 / 6},
		{"a,\n\nb", "list_ratio", 2.0 / 3},
		{"One is here. Mr. Two is?! (Three.)\nFour has no end\nNo.", "too_few_sentences", 4},
	} {
		if _, _, measures := check(t, c, example.text); measures[example.rule] != example.want {
			t.Errorf("%s of %q is %v, want %v", example.rule, example.text, measures[example.rule], example.want)
		}
	}
}

// The text is searched in spans of 4,096 bytes and blocks of 64.
func TestALineBreakIsFoundAtAnyPlace(t *testing.T) {
	c := newChecker(t, "base: gopher")
	for _, mark := range []string{"\n", "\r\n", "\r", "\v", "\f", "\x1c", "\x1d", "\x1e", "\u0085", "\u2028", "\u2029"} {
		for _, at := range []int{1, 62, 63, 64, 4094, 4095, 4096, 8191} {
			_, _, measures := check(t, c, strings.Repeat("a", at)+mark+"-b")
			if got := measures["gopher_too_many_bullets"]; got != 0.5 {
				t.Errorf("with %q at %d, bullets start %v of the lines, want 0.5", mark, at, got)
			}
		}
	}
}

func TestRunsOfWordsAreCountedAsDefined(t *testing.T) {
	c := newChecker(t, "base: gopher")
	random := rand.New(rand.NewPCG(2, 2))
	for i := range 300 {
		text := randomText(random, []string{"x ", "yy ", "zzé ", "wwww "}[:2+i%3], 80)
		all := strings.Fields(text)
		_, _, measures := check(t, c, text)
		for n := 2; n <= 10 && text != ""; n++ {
			name, chars := fmt.Sprintf("top_%d_gram", n), commonestRun(all, n)
			if n > 4 {
				name, chars = fmt.Sprintf("duplicated_%d_n_grams", n), repeatedRuns(all, n)
			}
			if want := float64(chars) / float64(utf8.RuneCountInString(text)); measures[name] != want {
				t.Fatalf("%s of %q is %v, want %v", name, text, measures[name], want)
			}
		}
	}
}

func commonestRun(all []string, n int) (chars int) {
	counts := map[string]int{}
	var runs []string
	for i := 0; i+n <= len(all); i++ {
		runs = append(runs, strings.Join(all[i:i+n], " "))
		counts[runs[i]]++
	}
	most := 0
	for _, run := range runs {
		if counts[run] > most {
			most = counts[run]
			chars = most * utf8.RuneCountInString(run)
		}
	}
	return chars
}

func repeatedRuns(all []string, n int) (chars int) {
	seen := map[string]bool{}
	for i := 0; i+n <= len(all); i++ {
		run := strings.Join(all[i:i+n], "")
		if seen[run] {
			chars += utf8.RuneCountInString(run)
			i += n - 1
		}
		seen[run] = true
	}
	return chars
}

func TestC4sEditsGiveItsText(t *testing.T) {
	c := newChecker(t, "{base: c4, filter_no_terminal_punct: false, min_num_sentences: -1, min_words_per_line: 2, max_word_length: 9}")
	citation := regexp.MustCompile(`\[\d*]|\[edit]`)
	lineBreak := regexp.MustCompile("\r\n|[\r\n\u2028]")
	tooLong := regexp.MustCompile(`[^ \x{a0}]{10}`)
	random := rand.New(rand.NewPCG(3, 3))
	pieces := strings.Split("a|é| | | |\u00a0|[1]|[edit]|[|]|\n|\n|\r|\u2028|Use Cookies", "|")
	for range 2000 {
		text := randomText(random, pieces, 25)
		var kept []string
		for _, line := range lineBreak.Split(text, -1) {
			clean := citation.ReplaceAllString(strings.TrimSpace(line), "")
			if len(strings.Fields(line)) >= 2 && !tooLong.MatchString(line) && !strings.Contains(clean, "Use Cookies") {
				kept = append(kept, clean)
			}
		}
		want := strings.TrimSpace(strings.Join(kept, "\n"))
		if reason, got, _ := check(t, c, text); reason != "" || got != want {
			t.Fatalf("%q gives %q %q, want %q", text, reason, got, want)
		}
	}
}

func TestTheFirstFatalLineNamesTheReason(t *testing.T) {
	c := newChecker(t, "{base: c4, min_num_sentences: 1}")
	for text, want := range map[string]string{
		"a { b.\nLOREM ipsum dolor.":     "curly_bracket",
		"lorem[2] Ipsum { dolor.\na { b": "lorem_ipsum",
		"a { JavaScript.\nIt is fine.":   "",
		"a { b...":                       "too_few_sentences",
	} {
		if got, _, _ := check(t, c, text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestAFileChangesOnlyWhatItNames(t *testing.T) {
	got, err := quality.Parse([]byte("\ufeffmin_doc_words: 2e1\r\nbase: fineweb\r\nstop_words: [no, null, \"p\\xE5\", no]\r\ntop_n_grams:\r\n- - 2\r\n  - .5\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	want, _ := quality.Load(t.Context(), "fineweb", nil)
	want.Digest = got.Digest
	want.MinDocWords = 20
	want.StopWords = []string{"no", "null", "på"}
	want.TopNGrams = []quality.GramLimit{{N: 2, Most: 0.5}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

var damagedRules = map[string]string{
	"":                                      "has none",
	"- a":                                   "has none",
	"a: [":                                  "mend the file",
	"base: web":                             `line 1: "base" must be`,
	"\nmin_words: 3":                        `line 2: "min_words" is no setting`,
	"min_doc_words: 1\nmin_doc_words: 2":    "set twice",
	"min_doc_words: 1\n---\nbase: c4":       "second YAML document",
	"min_doc_words:":                        "must be a number",
	"dup_line_frac: 0,3":                    "must be a number",
	"dup_line_frac: .nan":                   "must be a number",
	"short_line_length: 1.5":                "whole number",
	"min_num_sentences: 3":                  "add base: fineweb",
	"{base: c4, filter_policy: 2}":          "true or false",
	"language_score: 65":                    "from 0 to 1",
	"tables: [c4]":                          "must list some of",
	"tables: [c4_quality, c4_quality]":      "each once",
	"stopwords: the":                        "list of words",
	"stopwords: &a [*a]":                    "list of words",
	"top_n_grams: [2, 0.2]":                 "list of pairs",
	"dup_n_grams: [[1000000000, 0.2]]":      "from 2 to 100",
	"dup_n_grams: [[5, 0.2], [5.0, 0.001]]": "another number",
}

func TestADamagedFileOfRulesGetsAMessage(t *testing.T) {
	for file, want := range damagedRules {
		if _, err := quality.Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", file, err, want)
		}
	}
}

func FuzzRules(f *testing.F) {
	f.Add("tables: [c4_quality, gopher_quality, gopher_repetition]\nmin_words_per_line: 0\ndup_n_grams: [[2, 1]]", "a [1] b.\r\n\n- a b a b…")
	f.Add("base: fineweb", "\n")
	f.Fuzz(func(t *testing.T, file, text string) {
		if settings, err := quality.Parse([]byte(file)); err == nil && utf8.ValidString(text) {
			if _, edited, _ := check(t, quality.NewChecker(settings), text); !utf8.ValidString(edited) {
				t.Errorf("%q became %q", text, edited)
			}
		}
	})
}
