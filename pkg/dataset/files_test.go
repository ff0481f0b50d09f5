package dataset_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"tokpipe/internal/clitest"
	"tokpipe/pkg/dataset"
	"tokpipe/pkg/jsonl"
)

func write(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t testing.TB, name, content string, opt dataset.Options) result {
	opt.Sources = []string{write(t, name, content)}
	return stream(opt)
}

func utf16LE(s string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = `{"text":"café, \"x\"\ny","id":"007"}` + "\n" + `{"text":"b","id":"8"}` + "\n"
	const table = "text,id\n\"café, \"\"x\"\"\ny\",007\nb,8\n"
	rows := strings.Split(want, "\n")
	for name, content := range map[string]string{
		"clean.csv": table, "UPPER.CSV": table, "bom.csv": "\ufeff" + table, "wide.csv": utf16LE("\ufeff" + table), "nomark.csv": utf16LE(table),
		"crlf.csv":      "text,id\r\n\"café, \"\"x\"\"\ny\",007\r\nb,8",
		"mac.csv":       "text,id\r\"café, \"\"x\"\"\ny\",007\rb,8\r",
		"semicolon.csv": "text;id\n\"café, \"\"x\"\"\ny\";007\nb;8\n",
		"hint.csv":      "sep=|\ntext|id\n\"café, \"\"x\"\"\ny\"|007\nb|8\n",
		"tabs.tsv":      "text\tid\n\"café, \"\"x\"\"\ny\"\t007\nb\t8\n",
		"title.csv":     "Export of May\n\n" + table, "padded.csv": "Export,\n,\n" + table + ",\n",
		"header.csv":  " Text ,ID,," + table[len("text,id"):],
		"clean.jsonl": want, "crlf.JSONL": "\ufeff" + rows[0] + "\r\n\r\n\ufeff" + rows[1], "wide.jsonl": utf16LE("\ufeff" + want), "noextension": want,
		"array.json": "[" + rows[0] + ",\n " + rows[1] + "]", "joined.json": rows[0] + rows[1], "commas.json": rows[0] + ",\n" + rows[1],
		"pretty.jsonl": strings.NewReplacer("{", "{\n  ", `,"id`, ",\n  \"id", "}", "\n}").Replace(want),
	} {
		t.Run(name, func(t *testing.T) {
			read(t, name, content, dataset.Options{Fields: []string{"text"}, Keep: []string{"id"}}).want(t, want)
		})
	}
	latin := strings.ReplaceAll(table, "é", "\xe9")
	read(t, "a.csv", latin, dataset.Options{Encoding: "cp1252"}).want(t, want)
	read(t, "a.csv", latin, dataset.Options{}).wantError(t, "a.csv:2", "--encoding windows-1252")
}

func TestBadInputNamesThePlaceAndTheCure(t *testing.T) {
	for _, c := range []struct {
		name, content, message string
		skippable              bool
	}{
		{"a.jsonl", "{}\n{x}\n{}\n", "a.jsonl:2: bad JSON", true},
		{"a.jsonl", "{\"a\":\n{}\n{}\n", "a.jsonl:1: bad JSON", true},
		{"a.jsonl", "{}\n{\"a\":1", "a.jsonl:2: the input ends in the middle", false},
		{"a.jsonl", "{}\n{\"a\":1\n\n", "a.jsonl:2", false},
		{"a.jsonl", "", "empty", false},
		{"a.jsonl", "{}\n{\"a\":\"" + strings.Repeat("x", 2<<20) + "\"}\n{}\n", "--max-record", true},
		{"a.json", "[{},\n{}", "closing bracket", false},
		{"a.json", "[{},\n3,{}]", "a.json:2", true},
		{"a.csv", "a,b\n1,2\n1,2,3\n1,2\n", "a.csv:3: the row has 3 cells", true},
		{"a.csv", "text\nfine\nnot, quoted\nnor, this\nfine\n", "a.csv:3: the row has 2 cells", true},
		{"a.csv", "a,b\n1,2\n1,\"2\n", "a.csv:3: a quote", false},
		{"a.csv", "a,b\n1,2\n1", "cut off", false},
		{"a.txt", "\ufeffa\nb\xff\nc", "a.txt:2: invalid UTF-8 at byte 2", true},
		{"a.parquet", "PAR1\x15 and no more", "cut off", false},
		{"a.xlsx", "PK\x03\x04....", "save it as CSV", false},
		{"a.md", "# A heading\n", "--format", false},
	} {
		t.Run(c.message, func(t *testing.T) {
			opt := dataset.Options{Read: jsonl.ReadOptions{MaxRecord: 1 << 20}}
			read(t, c.name, c.content, opt).wantError(t, c.message)
			opt.Read.SkipBad = true
			if r := read(t, c.name, c.content, opt); c.skippable != (r.err == nil) || c.skippable && (r.stats.Records != 2 || r.stats.Skipped == 0) {
				t.Errorf("with --skip-bad: %+v, %v", r.stats, r.err)
			}
		})
	}
}

func TestSelection(t *testing.T) {
	const rows = `{"q":" hi ","n":3,"m":{"z":[1,{"é":null}],"a":"\u00e9"}}
{"q":null,"n":10,"m":null}
{"q":"longer","n":NaN,"m":{"z":[],"a":"b"}}
`
	texts := func(all ...string) (out string) {
		for _, text := range all {
			out += `{"text":` + string(jsonl.AppendString(nil, text)) + "}\n"
		}
		return out
	}
	fields := func(names ...string) []string { return names }
	for i, c := range []struct {
		opt           dataset.Options
		want, summary string
	}{
		{dataset.Options{Fields: fields("q")}, texts(" hi ", "longer"), "2 records from 3 rows, 1 dropped as null"},
		{dataset.Options{Fields: fields("q"), Strip: true, MinChars: 3}, texts("longer"), "1 dropped as too short"},
		{dataset.Options{Fields: fields("q", "m.a"), Limit: new(int64(3))}, texts(" hi ", "é", "longer"), "3 records from 3 rows, 2 dropped as null"},
		{dataset.Options{Fields: fields("m"), Limit: new(int64(1))}, texts(`{"z":[1,{"é":null}],"a":"é"}`), "1 record from 1 row"},
		{dataset.Options{Fields: fields("m.z"), PythonJSON: true}, texts(`[1, {"é": null}]`, "[]"), ""},
		{dataset.Options{Template: `{q}\n{{{m.z[0]}}}`}, texts(" hi \n{1}", "longer\n{}"), ""},
		{dataset.Options{Keep: fields("n"), Where: fields("n>=3", "n<10")}, `{"n":3}` + "\n", "2 left out by --where"},
		{dataset.Options{Fields: fields("q"), Skip: 9}, "\n", "0 records"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if summary := read(t, "a.jsonl", rows, c.opt).want(t, c.want).stats.String(); !strings.Contains(summary, c.summary) {
				t.Error(summary)
			}
		})
	}
	read(t, "a.jsonl", rows, dataset.Options{Fields: fields("text"), Read: jsonl.ReadOptions{SkipBad: true}}).wantError(t, `no column "text" among ["q", "n", "m"]`)
}

// The files are long enough for rows to straddle reads, and some rows are longer than a read.
func TestLongFilesAgreeWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"word", " ", ",", `"`, "\n", "é", `\`, "]", "}", ";"}
	var want []byte
	var objects []map[string]string
	table := [][]string{{"a", "b"}}
	for i := range 4000 {
		var text strings.Builder
		for range random.IntN(300) + 400_000*(i%1500/1499) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		want = fmt.Appendf(want, `{"a":"%d","b":%s}`+"\n", i, jsonl.AppendString(nil, text.String()))
		objects, table = append(objects, map[string]string{"a": fmt.Sprint(i), "b": text.String()}), append(table, []string{fmt.Sprint(i), text.String()})
	}
	var asCSV bytes.Buffer
	_ = csv.NewWriter(&asCSV).WriteAll(table)
	asArray, _ := json.MarshalIndent(objects, "", " ")
	for name, content := range map[string][]byte{"a.csv": asCSV.Bytes(), "a.json": asArray, "a.jsonl": want} {
		for _, skipBad := range []bool{false, true} {
			read(t, name, string(content), dataset.Options{Read: jsonl.ReadOptions{SkipBad: skipBad}}).want(t, string(want))
		}
	}
}

func TestCompressionAndPipes(t *testing.T) {
	rows := pages(0, 3000, 20)
	dir := filepath.Dir(write(t, "a.jsonl", string(jsonlOf(rows))))
	if err := os.WriteFile(filepath.Join(dir, "a.parquet"), parquetOf(t, rows, 700), 0o666); err != nil {
		t.Fatal(err)
	}
	clitest.MustShell(t, dir, `
		hfstream -q a.jsonl -o a.zst; hfstream -q a.jsonl -o a.gz
		for tool in bzip2 xz; do if command -v $tool; then $tool -c a.jsonl > packed.$tool; fi; done
		shopt -s nullglob
		for f in a.zst a.gz packed.* a.parquet; do
			hfstream -q $f | cmp - a.jsonl
			cat $f | hfstream -q --part 1/2 | cmp - a.jsonl
			for keep in 10 500 $(($(wc -c < $f) - 1)); do
				if head -c $keep $f | hfstream -q --skip-bad > /dev/null 2> log; then echo "$f passed at $keep bytes" >&2; exit 1; fi
				grep -q 'stdin' log
			done
		done
		for f in a.zst a.gz packed.*; do cat $f $f | hfstream -q | cmp - <(cat a.jsonl a.jsonl); done`)
}

func TestShuffleFilesDependsOnTheSeedAlone(t *testing.T) {
	out := clitest.MustShell(t, t.TempDir(), `for i in 0 1 2 3 4 5 6 7; do echo $i > $i.txt; done
		for seed in 1 1 2; do hfstream -q '*.txt' --shuffle-files --seed $seed | tr -dc 0-9; echo; done`)
	if orders := strings.Fields(out); orders[0] != orders[1] || orders[0] == orders[2] || len(orders[2]) != 8 {
		t.Error(orders)
	}
}

// FuzzFiles checks that any bytes give valid records or an error, in each format.
func FuzzFiles(f *testing.F) {
	type nested struct {
		Text *string           `parquet:"text,optional,dict,snappy"`
		List [][]int32         `parquet:"list,list"`
		Map  map[string]string `parquet:"map"`
	}
	for _, seed := range []string{`{"a":1}` + "\n", `[{"a":[1,"]"]},"b"]`, "{\n\"a\":NaN}", "t\n\na;b\n\"1\"\"\";2\r\n", "\xff\xfea\x00",
		string(parquetOf(f, pages(0, 9, 2), 4)), string(parquetOf(f, []nested{{new("a"), [][]int32{{1}, {}}, map[string]string{"k": "v"}}, {}}, 4))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		path := write(t, "file", content)
		for _, format := range []string{"", "json", "csv", "text"} {
			r := stream(dataset.Options{Sources: []string{path}, Format: format, Limit: new(int64(1000)), Read: jsonl.ReadOptions{SkipBad: true}})
			for line := range strings.Lines(r.out) {
				if r.err == nil && line != "\n" && (!json.Valid([]byte(line)) || strings.ToValidUTF8(line, "") != line) {
					t.Fatalf("%q as %q gives %q", content, format, line)
				}
			}
		}
	})
}
