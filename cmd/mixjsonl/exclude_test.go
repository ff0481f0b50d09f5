package main

import (
	"strings"
	"testing"

	"tokpipe/internal/clitest"
	"tokpipe/pkg/mix"
)

func TestExcludeLeavesOutWhatWasSeen(t *testing.T) {
	dir := t.TempDir()
	clitest.MustShell(t, dir, docsFunction+`docs a 1 100 >a; docs b 1 100 >b; docs a 1 30 >seen.jsonl; docs b 1 10 >>seen.jsonl
		tokenize -q a -o a.tok; tokenize -q b -o b.tok
		tokenize -q seen.jsonl -o seen.tok.zst
		tokenize -q seen.jsonl --no-eos --bos '<|endoftext|>' --dtype uint32 -o other.tok
		packbin -q seen.tok.zst -o corpus --format llmc --val-fraction 0.3 --seq-len 16 --pack best-fit
		docs a 31 100 >a2; docs b 11 100 >b2
		mixjsonl -q --by docs --total 80 a:3=a2 b:1=b2 | tokenize -q >want`)
	for _, seen := range []string{"seen.jsonl", "seen.tok.zst", "other.tok", "corpus", "'corpu?'", "'seen.json?'", "<(cat seen.jsonl)", "<(head -30 seen.jsonl) --exclude <(tail -10 seen.jsonl | tokenize -q)"} {
		for _, rest := range []string{"a:3=a b:1=b | tokenize -q", "a:3=a.tok b:1=b.tok", "--to stream a:3=a b:1=b.tok", "--cache w a:3=a b:1=b"} {
			script := "mixjsonl -q --by docs --total 80 --stats s --exclude " + seen + " " + rest + " | cmp - want; cat s"
			if stats := decodeJSON[mix.Stats](t, dir, script); stats.Excluded != 40 || stats.Sources[0].Excluded != 30 {
				t.Errorf("%s: %+v", script, stats)
			}
		}
	}
	if r := clitest.Shell(t, dir, "mixjsonl --by docs --total 80 --exclude seen.jsonl a"); !strings.Contains(r.Stderr, "--exclude left out 30 documents, and the sources ended at 70 of 80") {
		t.Errorf("a mix that falls short: %+v", r)
	}
	other := "-t " + strings.Replace(clitest.Tokenizer(), "gpt2", "neox", 1)
	if r := clitest.Shell(t, dir, "mixjsonl --to stream --exclude corpus a "+other); r.Status != 1 || !strings.Contains(r.Stderr, "use one -t") {
		t.Errorf("another tokenizer: %+v", r)
	}
	if r := clitest.Shell(t, dir, "mixjsonl --exclude corpus/*train* a"); r.Status != 1 || !strings.Contains(r.Stderr, "name its folder") {
		t.Errorf("a shard: %+v", r)
	}
	if r := clitest.Shell(t, dir, "printf x | dd of=$(ls corpus/*train*) bs=1 seek=1030 conv=notrunc; mixjsonl --exclude corpus a"); r.Status != 1 || r.Stdout != "" {
		t.Errorf("a damaged corpus: %+v", r)
	}
}
