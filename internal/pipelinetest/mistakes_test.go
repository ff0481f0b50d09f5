package pipelinetest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

var inputDied = regexp.MustCompile(`^\w+: (stdin|/dev/fd/\d+): the stage before this one died, or (wrote nothing|its data is cut off)$|^mixjsonl: \w+: the command failed`)

// wantOneExplanation wants a failure, and one line that says more than that an input died.
func wantOneExplanation(t *testing.T, dir, script, want string) {
	t.Helper()
	r := clitest.Shell(t, dir, script)
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(r.Stderr), "\n"), inputDied.MatchString)
	if r.Status == 0 || len(lines) != 1 || !strings.Contains(lines[0], want) {
		t.Errorf("%s: status %d, and\n%s", script, r.Status, r.Stderr)
	}
}

func TestAMistakeInAnyStageGetsOneExplanation(t *testing.T) {
	dir := folder(t, 128, 50)
	stages := []string{"hfstream -q in.jsonl", "siftjsonl -q --mask-pii", "mixjsonl -q --by docs --dedup -", "hfstream -q", "tokenize -q", "packbin -q --dtype uint16 -o out"}
	for i := range stages {
		wrong := slices.Clone(stages)
		wrong[i] += " --quite"
		wantOneExplanation(t, dir, strings.Join(wrong, " | "), "did you mean --quiet?")
	}
}

func TestEveryReaderSaysOnlyThatItsInputDied(t *testing.T) {
	dir := folder(t, 128, 50)
	clitest.MustShell(t, dir, "{ cat in.jsonl; echo oops; cat in.jsonl; } >bad.jsonl")
	for _, script := range []string{
		"$source | bpetrain",
		"$source | bpetrain audit -",
		"$source | synthgen convert",
		"$source | gzip | tokenize | packbin info",
		"$source | tokenize | tokenize --decode",
		"$source | tokenize | mixjsonl -",
		"$source | tokenize --to jsonl | packbin --dtype uint16 -o out",
		"tokenize <($source)",
		`mixjsonl --to stream "a=cmd:$source | siftjsonl -q --mask-pii" in.jsonl | packbin --dtype uint16 -o out`,
		`mixjsonl --cache work "a=cmd:$source | siftjsonl -q --mask-pii" | packbin --dtype uint16 -o out`,
	} {
		wantOneExplanation(t, dir, "source='hfstream -q bad.jsonl'; "+script, "bad.jsonl:51: bad JSON")
		wantOneExplanation(t, dir, "source='hfstream -q gone.jsonl'; "+script, "gone.jsonl: no such file")
	}
	// A file has no stage before it, so its message keeps the place and the cure.
	wantOneExplanation(t, dir, "head -c 200 in.jsonl >cut.jsonl; tokenize <cut.jsonl", "stdin:2: the input ends in the middle of a record")
	wantOneExplanation(t, dir, "head -c 200 in.jsonl >cut.jsonl; cat in.jsonl | tokenize - cut.jsonl", "cut.jsonl:2: the input ends in the middle of a record")
}

func TestAMistakenNameGetsASuggestion(t *testing.T) {
	dir := folder(t, 128, 3)
	clitest.MustShell(t, dir, `mkdir data; cp in.jsonl data/train.jsonl; cp in.jsonl data/test.jsonl; echo 'min_doc_wrods: 3' >r.yaml`)
	for script, want := range map[string]string{
		"mixjsonl 'web:3=hfstream in.jsonl'":                           "did you mean 'cmd:hfstream ...'",
		"mixjsonl 'hfstream in.jsonl --where n=3'":                     "did you mean 'cmd:hfstream ...'",
		"mixjsonl --cache work 'web=cat *.jsonl'":                      "did you mean 'cmd:cat ...'",
		"mixjsonl 'web:3:cmd:cat in.jsonl'":                            "Write it as 'cmd:COMMAND'",
		"mixjsonl web=owner/pages":                                     "did you mean 'cmd:hfstream owner/pages'",
		"mixjsonl web=cmd:hfstream in.jsonl":                           "put the whole source in quotes",
		"mixjsonl books=in.jsonl --budget boks=1k":                     "did you mean books?",
		"hfstream data -s tarin":                                       "did you mean train?",
		"hfstream in.jsonl --keep txet":                                "did you mean text?",
		"hfstream in.jsonl --encoding utf-88":                          "did you mean utf-8?",
		"hfstream in.jsonl --separator tabs":                           "did you mean tab?",
		"tokenize in.jsonl --field txt":                                "did you mean text?",
		"siftjsonl in.jsonl --rules finewbe":                           "did you mean fineweb?",
		"siftjsonl in.jsonl --rules r.yaml":                            "did you mean min_doc_words?",
		"synthgen -n 3":                                                "name a command first: tools, reasoning",
		"synthgen poems":                                               "the commands are tools, reasoning",
		"synthgen tools --facts f":                                     "it belongs to synthgen rag",
		"packbin help":                                                 "did you mean --help?",
		"packbin --seq_len 8":                                          "did you mean --seq-len?",
		"packbin --shard 8":                                            "did you mean --shard-tokens?",
		"packbin --banana":                                             "unknown flag --banana (see",
		"mixjsonl --total 5x":                                          `"5x" for --total: not a count`,
		"mixjsonl 'web=my pages.jsonl'":                                "my pages.jsonl: no such file or directory",
		"echo x >verfy; packbin verfy -o out; s=$?; rm verfy; exit $s": "verfy:1: bad JSON",
	} {
		wantOneExplanation(t, dir, script, want)
	}
}

func TestMaxTokensThatIsNotReachedWarnsEvenWhenQuiet(t *testing.T) {
	dir := folder(t, 128, 3)
	for flags, want := range map[string]int{"1M -o out": 1, "1M >ids": 1, "5 >ids": 0} {
		r := clitest.Shell(t, dir, "tokenize -q in.jsonl | packbin -q --max-tokens "+flags)
		if r.Status != 0 || strings.Count(r.Stderr, "warning: --max-tokens asks for 1,000,000 tokens") != want {
			t.Errorf("%s: status %d, %s", flags, r.Status, r.Stderr)
		}
	}
}
