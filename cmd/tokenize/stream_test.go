package main

import (
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

const streamFiles = `records() { seq $2 $3 | sed 's/.*/{"text":"document &","_source":"'$1'"}/' > $1.jsonl; tokenize -q $1.jsonl -o $1.tok; }
	records a 1 20000; records b 20001 20004; records c 20005 20011
	same() { cmp <(eval "$1" || echo failed) <(eval "$2"); }
`

func TestAStreamGivesWhatItsRecordsWould(t *testing.T) {
	clitest.MustShell(t, t.TempDir(), streamFiles+`
		mixjsonl -q --to stream --total 5000 x:3=a.jsonl y:1=a.tok > mix.tok
		cat mix.tok | tokenize -q | cmp - mix.tok
		tokenize -q b.jsonl --dtype uint32 -o wide.tok.zst
		for flags in '-j 1' '-j 5' '--dtype uint32' '--to raw' '--to raw --dtype uint32' --count; do
			same "cat c.tok b.tok | tokenize -q $flags a.tok c.jsonl wide.tok.zst - <(cat b.jsonl)" "tokenize -q $flags {a,c,b,c,b,b}.jsonl"
		done`)
}

func TestPartsDealStreamFilesAndNoPipes(t *testing.T) {
	clitest.MustShell(t, t.TempDir(), streamFiles+`
		for i in 0 1 2; do
			same "tokenize -q --part $i/3 a.tok b.tok c.tok" "tokenize -q --part $i/3 a.jsonl b.jsonl c.jsonl"
			cat b.tok | tokenize -q --part $i/3 | cmp - b.tok
			# What stands between JSONL files does not change which records a part gets.
			same "cat b.jsonl | tokenize -q --part $i/3 a.jsonl - c.jsonl b.tok c.jsonl | tokenize -q --decode | grep -v '\"b\"'" \
				"tokenize -q --part $i/3 a.jsonl c.jsonl c.jsonl | tokenize -q --decode"
		done`)
}

func TestAForeignOrCutStreamIsRefusedAndLeavesNothingFinished(t *testing.T) {
	dir := t.TempDir()
	clitest.MustShell(t, dir, streamFiles)
	for script, want := range map[string]string{
		`tokenize -q -t "${TOKPIPE_TOKENIZER%/*}/llama2.json" b.jsonl | tokenize`: "different tokenizers",
		`tokenize --no-eos b.jsonl b.tok`:                                         "different delimiters",
		`tokenize --to jsonl b.tok`:                                               "put tokenize --decode in front",
		`tokenize --pieces b.tok`:                                                 "put tokenize --decode in front",
		`head -c 200000 a.tok | tokenize`:                                         "the stage before this one died",
		`head -c $(($(wc -c < a.tok) - 36)) a.tok | tokenize - b.jsonl`:           "the stage before this one died",
	} {
		r := clitest.Shell(t, dir, script+" > out; echo $?; packbin -q out > /dev/null 2>&1; echo $?")
		if r.Stdout != "1\n1\n" || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: %+v, want %q", script, r, want)
		}
	}
}

func TestAFileReadByOffsetGivesWhatAPipeDoes(t *testing.T) {
	dir := t.TempDir()
	clitest.MustShell(t, dir, streamFiles+`
		cat a.jsonl b.jsonl a.jsonl c.jsonl > all.jsonl
		same "tokenize -q -j 7 all.jsonl --stats /dev/fd/3 3> file.json" "cat all.jsonl | tokenize -q -j 1 --stats /dev/fd/3 3> pipe.json"
		cmp file.json pipe.json
		same "tokenize -q -j 7 --part 2/3 all.jsonl" "awk 'NR % 3 == 0' all.jsonl | tokenize -q -j 1"`)
	r := clitest.Shell(t, dir, `sed '30001s/{/oops/; 39000s/{/oops/' all.jsonl > bad.jsonl; tokenize -j 7 bad.jsonl > /dev/null`)
	if r.Status != 1 || !strings.HasPrefix(r.Stderr, "tokenize: bad.jsonl:30001: ") {
		t.Errorf("%+v", r)
	}
}
