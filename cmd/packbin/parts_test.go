package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
	"tokpipe/pkg/shard"
)

func TestWhatAPartLacksReachesTheMergedManifest(t *testing.T) {
	const (
		source = "hfstream -q big.jsonl small.jsonl -n 100"
		short  = "part 1/2: hfstream found 10 records for its share of -n, which is 50"
	)
	for name, c := range map[string]struct{ script, packFlags, want string }{
		"pipe":         {source + " | tokenize -q", "", short},
		"flag":         {source + " --part $i/2 | TOKPIPE_PART= tokenize -q", "", short},
		"file":         {source + " -o f.zst; tokenize -q < f.zst", "", short},
		"redirect":     {source + " > f; tokenize -q < f", "", short},
		"named pipe":   {"mkfifo f$i; " + source + " > f$i & tokenize -q f$i", "", short},
		"substitution": {"mixjsonl -q --to stream a=<(" + source + ")", "", short},
		"command":      {"mixjsonl -q 'cmd:" + source + " | cat' | tokenize -q", "", short},
		"budget": {"mixjsonl -q --by docs --budget a=30 a=small.jsonl | tokenize -q", "",
			"part 0/2: a gave 5 documents for its share of --budget, which is 15|part 1/2: a gave 5 documents"},
		"dry": {"mixjsonl -q --to stream --by docs a:1=small.jsonl b:1=big.jsonl", "",
			"part 0/2: a ran dry and ended the mix at 10 documents|part 1/2: a ran dry"},
		"max-tokens": {"hfstream -q big.jsonl small.jsonl | tokenize -q", "--max-tokens 1000", "tokens for its share of --max-tokens, which is 500"},
		"copy":       {"mixjsonl -q --to stream --shuffle a=big.jsonl 'b=cmd:cat small.jsonl'", "", "same documents of b (first 0/2 and 1/2)"},

		"enough":        {"hfstream -q big.jsonl small.jsonl -n 20 | tokenize -q", "", ""},
		"not used up":   {"mixjsonl -q --to stream --by docs --total 10 'cmd:" + source + "'", "", ""},
		"total first":   {"mixjsonl -q --to stream --by docs --total 10 --budget a=30 a=big.jsonl", "", ""},
		"another job's": {source + " | cat > f; tokenize -q big.jsonl", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			clitest.MustShell(t, dir, `export TMPDIR=$PWD
				seq 1000 | sed 's/.*/{"text":"big &"}/' > big.jsonl
				seq 10 | sed 's/.*/{"text":"small &"}/' > small.jsonl
				for i in 0 1; do
					(export TOKPIPE_PART=$i/2; { `+c.script+`; } | packbin -q -o p$i `+c.packFlags+`) 2>> parts.log
				done
				packbin merge -q -o all p0 p1 2> merge.log
				packbin verify -q all
				packbin info all > info.log`)
			info, err := shard.Describe(t.Context(), filepath.Join(dir, "all"), 0, nil)
			if err != nil {
				t.Fatal(err)
			}
			wants := strings.FieldsFunc(c.want, func(r rune) bool { return r == '|' })
			if len(info.Warnings) != len(wants) {
				t.Fatalf("the manifest has %q, want %q", info.Warnings, wants)
			}
			logs := []string{"merge.log", "info.log", "parts.log"}
			if name == "copy" { // Only merge can see it.
				logs = logs[:2]
			}
			for _, log := range logs {
				text, _ := os.ReadFile(filepath.Join(dir, log))
				for _, want := range wants {
					if !strings.Contains(string(text), want) || !strings.Contains(string(text), "mixjsonl --cache") {
						t.Errorf("%s has %q, want %q and the cure", log, text, want)
					}
				}
			}
		})
	}
}

func TestAPartShortOfItsTotalFailsAndNamesTheCure(t *testing.T) {
	r := clitest.Shell(t, t.TempDir(), `seq 10 | sed 's/.*/{"text":"&"}/' > a.jsonl
		mixjsonl --part 1/2 --to stream --by docs --total 12 a.jsonl | packbin --part 1/2 -o p`)
	want := "at 5 of 6 documents, which is the share of --total that falls to part 1/2"
	if r.Status == 0 || !strings.Contains(r.Stderr, want) || !strings.Contains(r.Stderr, "--cache") {
		t.Errorf("%+v", r)
	}
}
