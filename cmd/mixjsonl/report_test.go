package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

func TestADrySourceTellsWhatIsLeftOfTheOthers(t *testing.T) {
	dir := t.TempDir()
	// The source is too long to be read to its end for the warning, and its lines are of one length.
	clitest.MustShell(t, dir, docsFunction+`docs "$(printf 'the %.0s' $(seq 250))" 10000 21999 >a; head -6000 a >seen; docs b 1 10 >b`)
	figure := regexp.MustCompile(`leaves (?:about )?([\d,]+) documents of a \(50%\); --on-dry drain or repeat`)
	for _, how := range []string{"", "--cache w"} {
		r := clitest.Shell(t, dir, "TOKPIPE_CHUNK_SIZE=1MB mixjsonl -q --by docs --exclude seen -o out a:1=a b:1=b "+how)
		found := figure.FindStringSubmatch(r.Stderr)
		if found == nil {
			t.Fatalf("%s: %+v", how, r)
		}
		if left, _ := strconv.Atoi(strings.ReplaceAll(found[1], ",", "")); left < 5950 || left > 6030 {
			t.Errorf("%s: %d documents are said to be left, want about 5,989", how, left)
		}
	}
	r := clitest.Shell(t, dir, "head -99 a >c; mixjsonl -q --by docs --on-dry repeat --max-epochs 2 -o out c:1=c b:1=b")
	if !strings.Contains(r.Stderr, "leaves 78 documents of c (79%); a higher --max-epochs would go on") {
		t.Errorf("%+v", r)
	}
}

func TestADTypeIsUsedOrRefused(t *testing.T) {
	dir := t.TempDir()
	clitest.MustShell(t, dir, docsFunction+`docs a 1 9 | tokenize -q >a
		mixjsonl -q --to stream --dtype uint32 a | packbin info | grep uint32`)
	if r := clitest.Shell(t, dir, "mixjsonl --dtype uint32 a"); r.Status != 2 || !strings.Contains(r.Stderr, "add --to stream") {
		t.Errorf("%+v", r)
	}
}

func TestAnUnnamedTokenizerIsNamed(t *testing.T) {
	dir := t.TempDir()
	clitest.MustShell(t, dir, docsFunction+`docs a 1 9 >a; docs b 1 9 >b; cp "$TOKPIPE_TOKENIZER" gpt2`)
	for flags, lines := range map[string]int{"a b": 1, "a": 0, "-t gpt2 a b": 0, "--by docs a b": 0, "--to stream a b": 0} {
		r := clitest.Shell(t, dir, "unset TOKPIPE_TOKENIZER; mixjsonl -q "+flags)
		if r.Status != 0 || strings.Count(r.Stderr, "\n") != lines || strings.Count(r.Stderr, "counted with gpt2") != lines {
			t.Errorf("%s: %+v", flags, r)
		}
	}
}

func TestANamedSourceMayKeepItsDocumentsNames(t *testing.T) {
	script := `echo '{"text":"a","_source":"inner"}
		{"text":"b"}' >a
		mixjsonl -q --keep-source outer outer=a | tee records
		mixjsonl -q --keep-source outer --to stream outer=a | tokenize -q --decode | cmp - records`
	if got := clitest.MustShell(t, t.TempDir(), script); got != `{"text":"a","_source":"inner"}`+"\n"+`{"text":"b","_source":"outer"}`+"\n" {
		t.Error(got)
	}
}

func TestCharactersWithoutATokenAreCounted(t *testing.T) {
	dir := t.TempDir()
	clitest.MustShell(t, dir, `echo '{"model":{"type":"BPE","vocab":{"a":0},"merges":[]}}' >t.json
		echo '{"text":"aéa xx"}' >odd; echo '{"text":"aa"}' >plain`)
	for flags, warns := range map[string]bool{"--to stream odd": true, "--cache w --fill odd": true, "--to stream plain": false} {
		r := clitest.Shell(t, dir, "mixjsonl -q -t t.json --no-eos >out "+flags)
		if r.Status != 0 || strings.Contains(r.Stderr, "left out 4 characters") != warns || (r.Stderr != "") != warns {
			t.Errorf("%s: %+v", flags, r)
		}
	}
}
