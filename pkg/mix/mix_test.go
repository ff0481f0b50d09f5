package mix

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/part"
)

type budgets = map[string]int64

// eitherKind runs a test on JSONL and on token streams.
func eitherKind(t *testing.T, test func(t *testing.T, encode func(...string) string)) {
	t.Run("records", func(t *testing.T) { test(t, records) })
	t.Run("streams", func(t *testing.T) {
		test(t, func(texts ...string) string { return stream(testHeader, texts...) })
	})
}

func TestOrders(t *testing.T) {
	eitherKind(t, func(t *testing.T, encode func(...string) string) {
		inFolder(t, map[string]string{
			"a": encode(numbered("a", 6)...), "b": encode("b0", "b1"), "c": encode(numbered("c", 6)...),
			"none": encode(), "twice": encode("x", "x", "a1", "y"),
		})
		for _, c := range []struct {
			opt        Options
			args, want string
		}{
			{Options{}, "b a", "b0 a0 b1 a1 a2 a3 a4 a5"},
			{Options{}, "b:1=b a:1=a", "b0 a0 b1 a1"},
			{Options{}, "a:2=a b:1=b", "a0 b0 a1 a2 b1 a3 a4"},
			{Options{}, "none", ""},
			{Options{OnDry: Drain}, "n:1=none b:1=b", "b0 b1"},
			{Options{OnDry: Repeat}, "none", ""},
			{Options{OnDry: Repeat, MaxEpochs: 2}, "b:1=b a:1=a", "b0 a0 b1 a1 b0 a2 b1 a3"},
			{Options{By: Bytes, Total: 5}, "a", "a0 a1 a2"},
			{Options{Total: 3, Scale: big.NewRat(1, 2)}, "a", "a0 a1"},
			{Options{Budgets: budgets{"a": 2, "c": 1}, Scale: big.NewRat(2, 1)}, "a c", "a0 c0 a1 a2 c1 a3"},
			{Options{Budgets: budgets{"a": 1}}, "a:9=a b:1=b", "a0 b0 b1"},
			{Options{Budgets: budgets{"b": 5, "a": 2}, Sequential: true}, "b a", "b0 b1 a0 a1"},
			{Options{Total: 6, Sequential: true}, "a:2=a c:1=c", "a0 a1 a2 a3 c0 c1"},
			{Options{Total: 6, Sequential: true, OnDry: Drain}, "b:2=b c:1=c", "b0 b1 c0 c1 c2 c3"},
			{Options{Total: 5, Dedup: true}, "a:1=a t:1=twice", "a0 x a1 y a2"},
			{Options{Dedup: true, OnDry: Repeat, MaxEpochs: 2}, "twice", "x a1 y x a1 y"},
		} {
			if got := mixed(t, c.opt, strings.Fields(c.args)...).texts(t); got != c.want {
				t.Errorf("%s %+v:\n got %s\nwant %s", c.args, c.opt, got, c.want)
			}
		}
	})
}

// In floating point 1/0.1 and 3/0.3 differ, and the last pair is one number.
func TestWeightsAreExact(t *testing.T) {
	inFolder(t, map[string]string{"a": records(numbered("a", 900)...), "b": records(numbered("b", 900)...)})
	want := mixed(t, Options{}, "a:1=a", "b:3=b").output
	for _, w := range [][2]string{{"0.1", "0.3"}, {"25%", "75%"}, {"1/7", "3/7"}, {"7e-40", "21e-40"}, {"1B", "3B"}} {
		if !bytes.Equal(mixed(t, Options{}, "a:"+w[0]+"=a", "b:"+w[1]+"=b").output, want) {
			t.Errorf("%q is not 1 to 3", w)
		}
	}
	if got := mixed(t, Options{Total: 4}, "a:1=a", "b:1.0000000000000000000000001=b").texts(t); got != "a0 b0 b1 a1" {
		t.Errorf("got %s", got)
	}
}

func TestRecordsKeepTheirBytes(t *testing.T) {
	inFolder(t, map[string]string{"in.jsonl": "\xef\xbb\xbf" + `{ "n": 1.50, "text": "\u00e9\/", "m": {"_source": 1} }` + "\r\n\n" +
		`{"_source" : "old", "text":"a"}` + "\n" + `{"\u005fsource":null,"text":""}`})
	for arg, names := range map[string][]any{"in.jsonl": {"in.jsonl", "old"}, `"é\=in.jsonl`: {`\"é\\`, `\"é\\`}} {
		want := fmt.Sprintf(`{ "n": 1.50, "text": "\u00e9\/", "m": {"_source": 1} ,"_source":"%[1]s"}
{"_source" : "%[2]s", "text":"a"}
{"\u005fsource":"%[1]s","text":""}
`, names...)
		if r := mixed(t, Options{}, arg); string(r.output) != want || r.Docs != 2 || r.Empty != 1 {
			t.Errorf("%s: %v\n%s", arg, r.Stats, r.output)
		}
	}
}

func TestDedupComparesTextsAndTheirMarks(t *testing.T) {
	inFolder(t, map[string]string{"in": `{"text":"é","id":1}
{"id":2,"text":"\u00e9"}
{"text":"é","_special":["<s>"]}
{"text":"<s>"}
{"text":"<s>","_special":["<s>"]}
`})
	for ignore, want := range map[bool]string{false: "é <s> <s>", true: "é <s>"} {
		if got := mixed(t, Options{Dedup: true, IgnoreSpecial: ignore}, "in").texts(t); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestStats(t *testing.T) {
	inFolder(t, map[string]string{"a": records("aa", "aa", "ab", "ac", "ad", "ae"), "b": records("b")})
	r := mixed(t, Options{By: Bytes, Dedup: true, OnDry: Repeat, MaxEpochs: 2, Budgets: budgets{"a": 9, "b": 3}}, "a", "b")
	want := `7 documents, 12 bytes
source  documents  bytes   share  wanted  epochs
a               5     10  83.33%  75.00%       1  1 duplicate
b               2      2  16.67%  25.00%       2  ran dry, 1 short of its budget`
	if r.String() != want || !slices.Equal(r.warnings, []string{"b ran dry after 1 byte and starts again (epoch 2)"}) {
		t.Errorf("%s\n%q", r, r.warnings)
	}
}

func TestProgressShowsTheMix(t *testing.T) {
	inFolder(t, map[string]string{"a": records("a0", "a1")})
	var last Progress
	opt := Options{Total: 4, Progress: func(p Progress) { last = p }}
	mixed(t, opt, "a:1=a", "b:1=cmd:head -n 2 a; sleep 0.5; echo; sleep 0.5; tail -n 1 a")
	if want := (Progress{Done: 3, Total: 4, Unit: Docs, Shares: "a 66.7%, b 33.3%"}); last != want {
		t.Errorf("got %+v", last)
	}
}

func TestNothingBeyondTheEndCounts(t *testing.T) {
	inFolder(t, map[string]string{"in": "bad\n" + `{"text":"\ud800"}` + "\nbad\n" + `{"text":"\ud800"}` + "\n" + `{"te`, "good": records("a") + "bad\n{"})
	r := mixed(t, Options{Total: 1, Read: jsonl.ReadOptions{SkipBad: true}}, "in")
	if r.Counts != (jsonl.Counts{Skipped: 1, Surrogates: 1}) {
		t.Errorf("got %+v", r.Counts)
	}
	mixed(t, Options{Total: 1}, "good")
	mixed(t, Options{Budgets: budgets{"cmd1": 1}}, "cmd:head -n 2 good; exit 1")
	attempt(t, Options{Total: 2}, "good").mustFail(t, "good:3: ")
	attempt(t, Options{Read: jsonl.ReadOptions{SkipBad: true}}, "in").mustFail(t, "in:5: the input ends in the middle of a record")
}

func TestShortfallNamesTheCure(t *testing.T) {
	inFolder(t, map[string]string{"a": records("a0", "a1"), "none": records()})
	attempt(t, Options{Total: 3}, "a").mustFail(t, "the sources ended at 2 of 3 documents")
	attempt(t, Options{Total: 3}, "w:1=a").mustFail(t, "w ran dry at 2 of 3 documents")
	attempt(t, Options{Total: 9, OnDry: Repeat, MaxEpochs: 4}, "a").mustFail(t, "at 8 of 9 documents; lower --total, add data, or raise --max-epochs")
	attempt(t, Options{Total: 9, OnDry: Repeat}, "a:1=a", "n:1=none").mustFail(t, "n had nothing to repeat")
}

func TestHugeLineBetweenShortOnes(t *testing.T) {
	huge := strings.Repeat("word ", 4<<20)
	inFolder(t, map[string]string{"in": `{"text":"a"}` + "\n" + `{"text":"` + huge + `"}` + "\n" + `{"text":"b"}`})
	r := mixed(t, Options{By: Bytes, Shuffle: true, Memory: 1 << 20}, "in")
	if r.Docs != 3 || bytes.Count(r.output, []byte("\n")) != 3 || !bytes.Contains(r.output, []byte(huge)) {
		t.Errorf("got %v", r.Stats)
	}
	attempt(t, Options{Read: jsonl.ReadOptions{MaxRecord: 1 << 20}}, "in").mustFail(t, "in:2: the line is longer")
}

func TestPartsHoldEachRecordOnce(t *testing.T) {
	eitherKind(t, func(t *testing.T, encode func(...string) string) {
		texts := numbered("", 10)
		inFolder(t, map[string]string{"all": encode(texts...), "x1": encode(texts[:5]...), "x2": encode(texts[5:]...)})
		for _, count := range []int{3, 16} {
			for _, opt := range []Options{{}, {Shuffle: true}, {Total: 10}, {Budgets: budgets{"s": 10}}} {
				for _, arg := range []string{"s=all", "s=x?"} {
					var got []string
					for index := range count {
						opt.Read.Part = part.Part{Index: index, Count: count}
						got = append(got, strings.Fields(mixed(t, opt, arg).texts(t))...)
					}
					slices.Sort(got)
					if !slices.Equal(got, texts) {
						t.Errorf("%s %+v: %q", arg, opt, got)
					}
				}
			}
		}
		// Part 1 has 5 of the total, but only 2 of each budget.
		for index, want := range []string{"0 5 2 7 4 9", "1 6 3 8"} {
			opt := Options{Total: 10, Budgets: budgets{"x1": 5, "x2": 5}}
			opt.Read.Part = part.Part{Index: index, Count: 2}
			if got := mixed(t, opt, "x1", "x2").texts(t); got != want {
				t.Errorf("part %d: %s", index, got)
			}
		}
		if got := mixed(t, Options{Read: jsonl.ReadOptions{Part: part.Part{Index: 1, Count: 2}}}, "cmd:cat all"); got.Docs != 10 {
			t.Errorf("a command's output was sliced again: %s", got.texts(t))
		}
	})
}

func TestShuffleSpreadsASortedInput(t *testing.T) {
	eitherKind(t, func(t *testing.T, encode func(...string) string) {
		inFolder(t, map[string]string{"in": encode(append(numbered("A", 1000), numbered("B", 1000)...)...)})
		even := func(r result) bool {
			for shard := range slices.Chunk(strings.Fields(r.texts(t)), 500) {
				if n := strings.Count(strings.Join(shard, ""), "A"); n < 210 || n > 290 {
					return false
				}
			}
			return r.Docs == 2000
		}
		small := mixed(t, Options{Shuffle: true, Memory: 100 * 64}, "in")
		if !even(small) || even(mixed(t, Options{ShuffleBuffer: 100}, "in")) {
			t.Error("only the full shuffle should give four even shards")
		}
		if !bytes.Equal(small.output, mixed(t, Options{Shuffle: true, Jobs: 4}, "in").output) {
			t.Error("the order depends on memory or jobs")
		}
		if bytes.Equal(small.output, mixed(t, Options{Shuffle: true, Seed: 1}, "in").output) {
			t.Error("the order does not depend on the seed")
		}
	})
}
