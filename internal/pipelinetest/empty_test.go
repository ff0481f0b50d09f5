package pipelinetest

import (
	"regexp"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

// Each command gets its files as $FILES. a.X and c.X hold the same, and the empty ones are b.X and d.X, which is gzip.
func TestAnEmptyFileAmongSeveralIsCountedAndWarnedOf(t *testing.T) {
	dir := t.TempDir()
	clitest.MustShell(t, dir, `
		echo '{"text":"one two","messages":[{"role":"user","content":"a"},{"role":"assistant","content":"b"}]}' > a.jsonl
		tokenize -q a.jsonl > a.tok
		for x in jsonl tok; do cp a.$x c.$x; : > b.$x; gzip < b.$x > d.$x; done`)
	for command, kind := range map[string]string{
		`tokenize $FILES`:                         "jsonl",
		`tokenize --part 1/2 $FILES`:              "jsonl",
		`tokenize --decode $FILES`:                "tok",
		`mixjsonl --by docs $FILES`:               "jsonl",
		`mixjsonl "all=$FILES"`:                   "tok",
		`mixjsonl --cache cache "all=$FILES"`:     "jsonl",
		`bpetrain --vocab-size 260 $FILES`:        "jsonl",
		`siftjsonl --mask-pii $FILES`:             "jsonl",
		`packbin $FILES`:                          "tok",
		`synthgen convert --from messages $FILES`: "jsonl",
	} {
		run := func(glob, after string) clitest.Result {
			return clitest.Shell(t, dir, "set -e; FILES='"+glob+"."+kind+"'; "+command+" --stats stats.json"+after)
		}
		want := run("[ac]", "")
		got := run("[a-d]", `; grep -q '"empty_files": 2' stats.json`)
		warning := "warning: 2 files are empty, and were passed over: b." + kind + ", d." + kind
		if got.Status != 0 || got.Stdout != want.Stdout || strings.Count(got.Stderr, warning) != 1 || !strings.Contains(got.Stderr, ", 2 empty files") {
			t.Errorf("%s: status %d, %d bytes for %d, and\n%s", command, got.Status, len(got.Stdout), len(want.Stdout), got.Stderr)
		}
		if all := run("[bd]", ""); all.Status != 1 || !strings.Contains(all.Stderr, "b."+kind+": the input is empty") {
			t.Errorf("%s, with only empty files: status %d, and\n%s", command, all.Status, all.Stderr)
		}
	}
	saysEmpty := regexp.MustCompile("(stdin|/dev/fd/.*): the stage before this one died, or wrote nothing|b.jsonl: the input is empty")
	for _, command := range []string{": | tokenize a.jsonl -", "tokenize a.jsonl <(:)", "mixjsonl --by docs a=a.jsonl b=b.jsonl"} {
		if r := clitest.Shell(t, dir, command); r.Status != 1 || !saysEmpty.MatchString(r.Stderr) {
			t.Errorf("%s: %+v", command, r)
		}
	}
}
