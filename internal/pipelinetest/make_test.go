package pipelinetest

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

// makeStart gives each script these commands:
//
//	docs WORD N        prints N records
//	makefile LINE...   writes a Makefile of those settings
//	count [ARG...]     runs make, and prints the corpus's number of documents
//	built [ARG...]     runs make, and prints how many chunks that built
//	same_as FOLDER     compares the corpus's shard and index with those of FOLDER
//	spy TOOL           has each later run of TOOL add its arguments to TOOL.log
const makeStart = `docs() { printf "{\"text\":\"$1 %s\"}\n" $(seq "$2"); }
makefile() { printf '%s\n' "TOKENIZER = $TOKPIPE_TOKENIZER" "$@" 'include scripts/corpus.mk' >Makefile; }
run() { make -s "$@" 2>log || { cat log >&2; return 1; }; }
count() { run "$@" && sed -n 's/^  "total_docs": \(.*\),/\1/p' corpus/manifest.json; }
built() { run "$@" && sed -n 's/.* \([0-9]*\) chunks* built.*/\1/p' log | awk '{ n += $1 } END { print n + 0 }'; }
same_as() { cmp corpus/train.bin "$1/train.bin" && cmp corpus/docs.index "$1/docs.index"; }
spy() {
	mkdir -p spies; PATH=$PWD/spies:$PATH
	printf '#!/bin/sh\necho "$*" >>%s.log\nexec %s "$@"\n' "$1" "$(command -v "$1")" >"spies/$1"; chmod +x "spies/$1"; hash -r
}
# The scripts are copied, or they would prefer the checkout's bin to the hfstream, synthgen, tokenize, mixjsonl and packbin under test.
mkdir scripts; cp -R "$SCRIPTS"/{corpus.mk,make,slurm} scripts
`

type makeCases map[string]struct{ script, want string }

// run wants each script to print those words, besides what corpus.mk says when it pins.
func (cases makeCases) run(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("there is no make")
	}
	scripts := "SCRIPTS='" + filepath.Join(clitest.Root(), "scripts") + "'\n"
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := clitest.MustShell(t, t.TempDir(), scripts+makeStart+c.script)
			out = strings.ReplaceAll(out, "pinning the datasets in corpus.lock", "")
			if got := strings.Join(strings.Fields(out), " "); got != c.want {
				t.Errorf("%s\ngot  %s\nwant %s", c.script, got, c.want)
			}
		})
	}
}

func TestPartsDoNotChangeTheCorpus(t *testing.T) {
	const uneven = `docs a0 1000 >a0.jsonl; docs a1 10 >a1.jsonl; docs b0 10 >b0.jsonl; docs b1 1000 >b1.jsonl
		export TOKPIPE_CHUNK_SIZE=4kB
		agree() { makefile "$@"; count PARTS=1; mv corpus one; rm -r corpus.parts; run -j2 PARTS=2; diff -r one corpus; }
		`
	unsliced := func(command string) string {
		return `docs a 1000 >a.jsonl; docs b 10 >b.jsonl
			makefile 'SOURCES = a b' 'a.command = ` + command + `' 'b.command = hfstream -q b.jsonl'; count PARTS=4`
	}
	makeCases{
		"uneven files with weights": {uneven + `agree 'SOURCES = a b' "a.command = hfstream -q 'a?.jsonl'" "b.command = hfstream -q 'b?.jsonl'" \
			'a.weight = 1' 'b.weight = 1' 'MIX_FLAGS = --by docs'`, "2020"},
		"uneven files with a limit": {uneven + `agree 'SOURCES = a' "a.command = hfstream -q 'a?.jsonl' -n 1000"`, "1000"},
		"uneven files with a total": {uneven + `agree 'SOURCES = a' "a.command = hfstream -q 'a?.jsonl'" 'TOTAL = 3k' >/dev/null
			hfstream -q 'a?.jsonl' | tokenize -q | mixjsonl -q --total 3k a=- | packbin -q -o pipe; same_as pipe`, ""},
		"duplicates in two parts": {`docs a 100 >0.jsonl; docs a 100 >1.jsonl
			makefile 'SOURCES = a' "a.command = hfstream -q '?.jsonl'" 'MIX_FLAGS = --dedup'; TOKPIPE_CHUNK_SIZE=1kB count PARTS=2`, "100"},
		"a source that never slices":       {unsliced(`cat a.jsonl`), "1010"},
		"a source that reads a descriptor": {unsliced(`hfstream -q <(cat a.jsonl)`), "1010"},
		"a source that reads a pipe":       {unsliced(`cat a.jsonl | hfstream -q`), "1010"},
		"a source that would slice twice":  {unsliced(`t=$$(mktemp ./XXXXXX) && hfstream -q a.jsonl -o $$t && hfstream -q --format jsonl $$t`), "1010"},
		"a source that slices by itself":   {unsliced(`awk "NR % $${TOKPIPE_PART\#*/} == $${TOKPIPE_PART%/*}" a.jsonl`), "1010"},
		"a mix that packbin cuts short": {`docs a 30000 >a.jsonl; makefile 'SOURCES = a' 'a.command = hfstream -q a.jsonl' 'PACK_FLAGS = --max-tokens 100'
			run; mv corpus one; run PARTS=3; diff -r one corpus; wc -c <corpus/train.bin; grep -c '"docs": 30000' corpus/meta.json`, "200 2"},
	}.run(t)
}

func TestMakeNoticesChanges(t *testing.T) {
	const two = `mkdir d; docs a 100 >d/a.jsonl; docs b 10 >d/b.jsonl
		`
	const glob = two + `makefile 'SOURCES = a' "a.command = hfstream -q 'd/*.jsonl'" 'INPUTS = $(wildcard d/*.jsonl)'; run
		`
	const hidden = two + `echo 'cat d/*' >read.sh; docs c 5 >c.jsonl
		with() { makefile 'SOURCES = a c' 'a.command = bash read.sh' 'c.command = hfstream -q c.jsonl' "$@"; run; }
		`
	makeCases{
		"nothing":         {glob + `make -q; make -q PARTS=5; make -s 2>&1`, ""},
		"a deleted input": {glob + `rm d/b.jsonl; count`, "100"},
		"a deleted shard": {glob + `rm corpus/train.bin; built; packbin verify -q corpus`, "0"},
		"a cut shard":     {glob + `: >corpus/train.bin; built; packbin verify -q corpus`, "0"},
		"a deleted cache": {glob + `rm -r corpus.parts/cache; make -q; built FORMAT=npy`, "1"},
		"an older input":  {glob + `docs b 20 >d/b.jsonl; touch -t 200001010000 d/b.jsonl; count`, "120"},
		"an input that no command names": {hidden + `with 'INPUTS = d/a.jsonl d/b.jsonl'
			touch d/b.jsonl; built; docs b 20 >d/b.jsonl; built; count`, "0 1 125"},
		"a glob among the inputs":   {hidden + `with 'INPUTS = d/*.jsonl'; rm d/b.jsonl; count`, "105"},
		"a folder among the inputs": {hidden + `with 'INPUTS = d'; docs b 20 >d/b.jsonl; count`, "125"},
		"an input with a space":     {hidden + `docs e 1 >'d/e f'; with 'INPUTS = d/e\ f'; make -q; docs e 2 >'d/e f'; count`, "117"},
		"an input in VPATH":         {hidden + `with 'VPATH = d' 'INPUTS = b.jsonl'; make -q; docs b 20 >d/b.jsonl; count`, "125"},
		"an input that make builds": {`docs a 3 >raw; makefile 'SOURCES = a' 'a.command = cat a.jsonl' 'INPUTS = a.jsonl' 'a.jsonl: raw; cp raw $@'
			count corpus; make -q corpus; docs a 4 >raw; touch -t 200001010000 a.jsonl; count corpus; make -q corpus`, "3 4"},
		"a comment": {two + `makefile 'SOURCES = a' 'a.command = hfstream -q d/a.jsonl' 'a.weight = 1' 'TOTAL = 50' 'PARTS = 2' 'CORPUS = corpus' \
			'WORK = w' 'LOCK = corpus.lock' 'FORMAT = bin' 'MIX_FLAGS = --dedup' 'PACK_FLAGS = --seed 1' 'TOKENIZE_FLAGS = --no-eos' 'INPUTS = d/a.jsonl'
			run; sed 's/$/  # why/' Makefile >commented; make -qf commented; rm -r corpus w/job-*; built -f commented; make -q`, "0"},
	}.run(t)
}

func TestMakeTakesTheFlagsOfEachTool(t *testing.T) {
	const start = `docs a 101 | sed 's/text/body/; 50s/.*/not JSON/' >a.jsonl
		makefile 'SOURCES = a' 'a.command = cat a.jsonl'
		`
	makeCases{
		"the ids are those of tokenize": {start + `flags="--field body --skip-bad --bos '<|endoftext|>' --dtype=uint32 -j2 -q --to stream"
			run TOKENIZE_FLAGS="$flags" MIX_FLAGS='--no-eos -t nothing --field=other --jobs 1 --shuffle'; grep -c 'no effect' log
			eval tokenize a.jsonl "$flags" 2>/dev/null | mixjsonl -q --shuffle a=- | packbin -q -o pipe; same_as pipe`, "3"},
		"each writes its own stats": {start + `run PARTS=2 TOKENIZE_FLAGS='--field body --skip-bad --stats t.json' MIX_FLAGS=--stats=m.json \
			PACK_FLAGS='--stats p.json --meta own=@m.json'
			grep -l '"docs": 100' t.json m.json p.json; grep -c share_wanted corpus/meta.json`, "t.json m.json p.json 2"},
		"stats on a descriptor": {start + `run TOKENIZE_FLAGS='--field body --skip-bad' MIX_FLAGS='--stats /dev/fd/7' 7>seven
			grep -c epochs seven corpus/meta.json`, "seven:1 corpus/meta.json:1"},
		"a part of the mix": {`makefile 'SOURCES = a' 'a.command = synthgen tools -q -n 10'; count MIX_FLAGS='--part 0/2'`, "5"},
	}.run(t)
}

func TestMakeTargets(t *testing.T) {
	const start = `docs a 100 >a.jsonl; docs b 10 >b.jsonl
		makefile 'SOURCES = a b' 'a.command = hfstream -q a.jsonl' 'b.command = hfstream -q b.jsonl' 'clean: ; @echo mine'
		`
	makeCases{
		"a plan builds and undoes nothing": {start + `run corpus-plan >plan; test -s plan; find . -name '*.tok'
			run corpus; run corpus-plan TOTAL=50 >plan; make -q corpus`, ""},
		"pruning": {start + `run corpus; run corpus SOURCES=a; mkdir corpus.parts/part-0; run corpus-prune SOURCES=a
			find . -name '*.tok' -o -name 'part-*' | wc -l; make -q corpus SOURCES=a`, "1"},
		"cleaning": {start + `run corpus FORMAT=nanotron; touch corpus/notes; make -s clean corpus-clean; find corpus*`, "mine corpus corpus/notes corpus.lock"},
		"parts share the cores": {start + `spy mixjsonl; export GOMAXPROCS=12
			cores() { rm -rf mixjsonl.log corpus.parts; run "$@"; sed 's/.* -j \([0-9]*\) .*/\1/; s/.*cache.*/all/' mixjsonl.log | sort -n | sed -n '1p; $p'; }
			cores corpus-part-0 PARTS=6; cores corpus-part-0 -j3 PARTS=6; cores corpus-part-0 -j PARTS=6; cores corpus-part-0 -j8 PARTS=2
			cores corpus -j4 PARTS=4; cores corpus-part-0 -j3 PARTS=6 MIX_FLAGS=-j5; SLURM_CPUS_ON_NODE=7 cores corpus`,
			"12 12 4 4 2 2 6 6 all 3 5 5 7 7"},
	}.run(t)
}

func TestNoCommandLineGrowsWithTheJob(t *testing.T) {
	// This sbatch numbers its jobs from 1, and this scontrol knows no MaxArraySize.
	const slurm = `docs a 10 >a.jsonl; makefile 'SOURCES = a' 'a.command = hfstream -q a.jsonl' 'PARTS = 10000'
		mkdir slurm; PATH=$PWD/slurm:$PATH
		printf '#!/bin/sh\necho "$*" >>sbatch.log; grep -c "" sbatch.log\n' >slurm/sbatch; echo '#!/bin/sh' >slurm/scontrol; chmod +x slurm/*
		run corpus-part-1; parts=$(echo corpus.parts/job-*/parts-10000)
		finish() { (cd "$parts" && seq "$@" | xargs touch); }
		submit() { : >sbatch.log; scripts/slurm/submit.sh "$@" 2>log; }
		`
	makeCases{
		"10,000 parts": {slurm + `finish 0 9998; count`, "10"},
		"10,000 parts under Slurm": {slurm + `submit --throttle 50; grep -o -- '--array [^ ]*\|--first [0-9]*\|after[a-z]*[0-9:]*' sbatch.log | sed -n '1,5p; 27,$p'
			finish 1 2 9999; submit -- -a %7; grep -c -- '--array [0-9,]*%7 ' sbatch.log; tail -1 sbatch.log | grep -c '%\|array' || true`,
			"11 --array 0,2-1000%50 --first 0 --array 0-1000%50 afterany:1 --first 1001 --array 0-990%50 afterany:9 --first 9009 " +
				"afterok:1:2:3:4:5:6:7:8:9:10 11 10 0"},
		"5,000 inputs": {`d=$(printf 'folder%.0s' $(seq 10)); mkdir "$d"; (cd "$d" && seq 5000 | xargs touch && docs a 3 >4321)
			echo "find $d -type f -exec cat {} +" >read.sh; makefile 'SOURCES = a' 'a.command = bash read.sh' "INPUTS := \$(wildcard $d/*)"
			count; make -q; docs a 4 >"$d/4321"; count`, "3 4"},
	}.run(t)
}
