package main

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
	"tokpipe/pkg/mix"
)

const docsFunction = `docs() { seq "$2" "$3" | sed "s/.*/{\"text\":\"$1 &\"}/"; }
`

func decodeJSON[T any](t *testing.T, dir, script string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(clitest.MustShell(t, dir, script)), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// A plan from exact sizes must foresee the mix to within a document or so of each source.
func TestAPlanForeseesTheMix(t *testing.T) {
	dir := t.TempDir()
	clitest.MustShell(t, dir, docsFunction+"docs a 1000 3999 >a; docs b 1000 1499 >b; docs c 1000 1999 | tokenize -q >c")
	const weighted, plain = "a:2=a 'b:1=cmd:hfstream -q b' c:1=c", "a=a 'b=cmd:cat b' c=c"
	for flags, firstDry := range map[string]string{
		weighted:                              "b",
		plain:                                 "b",
		"--optional x a:1=a 'x:1=cmd:exit 3'": "a",
		"--optional x --total 9k a:1=a 'x:1=cmd:cat b; exit 3'": "a",
		"--optional x --total 9k a:1=a x:1=missing":             "a",
		"--total 5k " + weighted:                                "b",
		"--total 15k --on-dry drain " + weighted:                "b",
		"--total 40k --on-dry repeat " + weighted:               "b",
		"--on-dry repeat --max-epochs 2 " + plain:               "b",
		"--budget b=300 --by docs " + weighted:                  "c",
		"--by bytes --total 9k --scale 2 " + plain:              "b",
		"--sequential --total 21k " + plain:                     "a",
		"--sequential --total 6k " + weighted:                   "",
		"--sequential --budget a=1k " + plain:                   "b",
		"--budget a=4k --budget b=0 --budget c=1k " + plain:     "",
	} {
		plan := decodeJSON[mix.Plan](t, dir, "mixjsonl --to stream --plan --stats - "+flags)
		stats := decodeJSON[mix.Stats](t, dir, "mixjsonl --to stream -o out --stats - "+flags)
		for i, source := range plan.Sources {
			if got := stats.Sources[i].Amount; math.Abs(float64(got-*source.Wanted)) > 25 {
				t.Errorf("%s: %s was planned at %d, and gave %d", flags, source.Name, *source.Wanted, got)
			}
			if source.Epochs != nil && int64(math.Ceil(*source.Epochs-1e-9)) > stats.Sources[i].Epochs {
				t.Errorf("%s: %s was planned at %v epochs, and took %d", flags, source.Name, *source.Epochs, stats.Sources[i].Epochs)
			}
		}
		if plan.FirstDry != firstDry {
			t.Errorf("%s: %q runs dry first, want %q", flags, plan.FirstDry, firstDry)
		}
	}
}

func TestAPlanEstimatesAndBuildsNothing(t *testing.T) {
	dir := t.TempDir()
	// The later documents have more tokens to a byte, which a sample of the start would miss.
	clitest.MustShell(t, dir, docsFunction+`{ docs "$(printf 'the %.0s' $(seq 200))" 1 15000; docs "$(printf '1,2;%.0s' $(seq 200))" 1 15000; } >a`)
	const command = "TOKPIPE_CHUNK_SIZE=4MB mixjsonl --cache w --stats - a=a 'b=cmd:hfstream -q a' "
	size := decodeJSON[struct{ Tokens int64 }](t, dir, "tokenize -q --count a").Tokens
	for _, source := range decodeJSON[mix.Plan](t, dir, command+"--plan -o out").Sources {
		if source.Basis != "estimate" || math.Abs(float64(source.Tokens)/float64(size)-1) > 0.03 || source.SampledBytes > 16e6 {
			t.Errorf("%+v, want about %d tokens", source, size)
		}
	}
	if left := clitest.MustShell(t, dir, "find . -type f"); left != "./a\n" {
		t.Errorf("the plan left %s", left)
	}
	clitest.MustShell(t, dir, command+"--fill")
	plan := decodeJSON[mix.Plan](t, dir, command+"--plan")
	for _, source := range plan.Sources {
		if source.Basis != "exact" || source.Tokens != size || source.SampledBytes != 0 || source.ChunksCached != 6 {
			t.Errorf("%+v, want %d tokens", source, size)
		}
	}
	if *plan.CorpusBytes != 4*size || math.Abs(float64(plan.CacheBytes)/float64(plan.CachedBytes)-1) > 0.01 {
		t.Errorf("%d bytes of ids, and %d of cache where there are %d", *plan.CorpusBytes, plan.CacheBytes, plan.CachedBytes)
	}
	table := clitest.MustShell(t, dir, "head -9 a >b; mixjsonl --plan --total 1M b:1=b 'e:1=cmd:synthgen tools -q'")
	for _, want := range []string{"exact", "endless", "b runs dry first", "short of --total"} {
		if !strings.Contains(table, want) {
			t.Errorf("no %q in\n%s", want, table)
		}
	}
}

func TestAPlanRefusesWhatTheMixWould(t *testing.T) {
	dir := t.TempDir()
	other := strings.Replace(clitest.Tokenizer(), "gpt2", "neox", 1)
	clitest.MustShell(t, dir, docsFunction+"docs a 1 9 >a; tokenize -q a >ours; tokenize -q a -t "+other+" >other")
	for flags, want := range map[string]string{
		"ours other":      "different tokenizers",
		"a ours":          "pass --to stream",
		"--to jsonl ours": "takes only records",
		"ours 'cmd:hfstream -q a | tokenize -q -t " + other + "'": "different tokenizers",
	} {
		if r := clitest.Shell(t, dir, "mixjsonl --plan "+flags); r.Status != 1 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: %+v", flags, r)
		}
	}
}

func TestAPlanClaimsNoMoreThanItKnows(t *testing.T) {
	dir := t.TempDir()
	clitest.MustShell(t, dir, docsFunction+"docs a 1 9 >a; docs b 1 9 >b; mixjsonl -q --cache w --fill a b")
	if plan := decodeJSON[mix.Plan](t, dir, "mixjsonl --plan --stats - --cache w --budget b=0 a b"); plan.UnusedBytes != 0 {
		t.Errorf("--prune would remove nothing, not %d bytes", plan.UnusedBytes)
	}
	if plan := decodeJSON[mix.Plan](t, dir, "mixjsonl --plan --stats - --by docs --total 6 a <(cat b)"); *plan.Amount != 6 || plan.Tokens != nil {
		t.Errorf("the tokens of a pipe are not known: %+v", plan)
	}
}
