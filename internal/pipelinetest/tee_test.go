package pipelinetest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

// These tests are the rows of the tables in docs/pipes.md, under "A dead stage fails the pipe".

// dyingTee passes on the first $1 bytes, through a real tee that is then killed while it waits for more.
const dyingTee = `dying_tee() {
	: >copy
	{
		head -c "$1"
		until [ "$(wc -c <copy)" -eq "$1" ]; do sleep 0.01; done
		kill -9 "$(cat pid)"
	} | sh -c 'echo $$ >pid; exec tee copy'
}
`

func wantShortCorpus(t *testing.T, dir, script string) {
	t.Helper()
	r := clitest.Shell(t, dir, dyingTee+script+" && packbin verify -q out && packbin cat -q out | tokenize -q --decode | wc -l")
	if r.Status != 0 || r.Stdout != "8\n" {
		t.Errorf("%s: %+v", script, r)
	}
}

func TestTeePassesOnTheDeathOfTheStageBefore(t *testing.T) {
	dir := folder(t, 128, 5000)
	r := clitest.Shell(t, dir, `{ cat in.jsonl; kill -9 $(cat pid); } | sh -c 'echo $$ >pid; exec hfstream' | tee copy | tokenize | packbin -o out`)
	wantFailure(t, dir, r, "tokenize: stdin: the stage before this one died")
}

func TestTheDeathOfTeeIsMissedOnlyAtTheEndOfARecord(t *testing.T) {
	dir := folder(t, 128, 100)
	wantFailure(t, dir, clitest.Shell(t, dir, dyingTee+"hfstream in.jsonl | dying_tee 1000 | tokenize | packbin -o out"), "the stage before this one died")
	wantShortCorpus(t, dir, "hfstream in.jsonl | dying_tee 1024 | tokenize | packbin -o out")

	// pipefail changes the status, and not what is written.
	r := clitest.Shell(t, dir, dyingTee+"rm -r out; set -o pipefail; hfstream in.jsonl | dying_tee 1024 | tokenize | packbin -o out || packbin verify out")
	if r.Status != 0 || !strings.Contains(r.Stderr, "verified") {
		t.Errorf("%+v", r)
	}
}

func TestTheSafeWaysCatchTheDeathOfTee(t *testing.T) {
	dir := folder(t, 128, 100)
	clitest.MustShell(t, dir, "tokenize -q in.jsonl -o in.tok; hfstream -q in.jsonl -o in.zst")
	for _, script := range []string{
		// The end record of a stream has 36 bytes, so this cut is between two frames.
		"tokenize in.jsonl | dying_tee $(($(wc -c <in.tok) - 36)) | packbin -o out",
		"dying_tee $(($(wc -c <in.zst) - 1)) <in.zst | tokenize | packbin -o out",
		"export -f dying_tee; mixjsonl 'cmd:hfstream in.jsonl | dying_tee 1024' | tokenize | packbin -o out",
	} {
		wantFailure(t, dir, clitest.Shell(t, dir, dyingTee+script), "packbin: stdin: the stage before this one died")
	}
}

// A limit of 1 KiB on the size of files fails a write as a full disk does, after exactly 8 records.
func TestOnlyARedirectOfJSONLHidesAFullDisk(t *testing.T) {
	dir := folder(t, 128, 100)
	wantFailure(t, dir, clitest.Shell(t, dir, "(ulimit -f 1; hfstream in.jsonl -o x.jsonl); tokenize x.jsonl | packbin -o out"), "x.jsonl: no such file")
	wantFailure(t, dir, clitest.Shell(t, dir, "(ulimit -f 1; tokenize in.jsonl >x.tok); packbin x.tok -o out"), "no end record")
	wantShortCorpus(t, dir, "! (ulimit -f 1; hfstream in.jsonl >x.jsonl) && tokenize x.jsonl | packbin -o out")
}

func TestEveryExampleIsSafe(t *testing.T) {
	const tool = `\b(hfstream|synthgen|siftjsonl|mixjsonl|tokenize|packbin|bpetrain)\b`
	quoted := regexp.MustCompile(`'[^']*'|"[^"]*"`) // A cmd: source is in quotes.
	onStream := regexp.MustCompile(`(tokenize|--to stream)[^|]*\| tee \S+\.tok `)
	unsafe := regexp.MustCompile(tool + `[^|;&]*[^2]> ?\S+\.jsonl` +
		`|(^|[|;&(]) *(tee|cat|zcat|zstdcat|pv|ssh|curl|jq|awk|sed|grep|head|sort|shuf) [^|;&]*\| *` + tool)
	isUnsafe := func(line string) bool {
		return unsafe.MatchString(onStream.ReplaceAllString(quoted.ReplaceAllString(line, "Q"), "tokenize "))
	}
	for _, line := range []string{"hfstream a > b.jsonl", "hfstream a | tee b | tokenize", "zcat a.gz | tokenize", "hfstream a | jq -c '. | .a' | tokenize"} {
		if !isUnsafe(line) {
			t.Errorf("this test would let through: %s", line)
		}
	}
	for _, pattern := range []string{"README.md", "docs/*.md", "scripts/*.sh", "scripts/make/*.sh"} {
		files, _ := filepath.Glob(filepath.Join(clitest.Root(), pattern))
		for _, file := range files {
			for _, line := range commandLines(t, file) {
				if isUnsafe(line) {
					t.Errorf("%s: a cut at a record's end would go unnoticed in: %s", filepath.Base(file), line)
				}
			}
		}
	}
}

// commandLines are those of a script, or of a page's blocks of code, with each pipeline on one line.
func commandLines(t *testing.T, file string) (lines []string) {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	inCode := strings.HasSuffix(file, ".sh")
	for line := range strings.Lines(strings.NewReplacer("|\n", "|", "\\\n", "").Replace(string(data))) {
		if strings.Contains(line, "```") {
			inCode = !inCode
		} else if inCode {
			lines = append(lines, line)
		}
	}
	return lines
}
