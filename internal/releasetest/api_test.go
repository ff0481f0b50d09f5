package releasetest

import (
	"flag"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"tokpipe/internal/clitest"
)

var apidiff = flag.String("apidiff", "", "the path of golang.org/x/exp/cmd/apidiff")

func needApidiff(t *testing.T) {
	if *apidiff == "" {
		t.Skip("make api runs this")
	}
}

func TestAPI(t *testing.T) {
	needApidiff(t)
	now := outline(t, clitest.Root())
	eachRelease(t, func(t *testing.T, release string) {
		if changes := incompatible(t, read(t, filepath.Join(release, "api.txtar")), now); changes != "" {
			t.Errorf("incompatible changes:\n%s", changes)
		}
	})
}

func TestAPIGuard(t *testing.T) {
	needApidiff(t)
	const module = `
-- go.mod --
module tokpipe
go 1.26
-- pkg/a/a.go --
package a
import "tokpipe/internal/b"
type Count = b.Count
type Member struct{ Key []byte }
func Sum(Count, Member) b.Hidden { return b.Hidden{} }
-- pkg/c/c.go --
package c
const Limit = 1
-- internal/b/b.go --
package b
type Count struct{ Docs int64; spare int }
func (Count) Add() {}
type Member struct{ Key []byte }
type Hidden struct{ Size int }
`
	then := outline(t, unpack(t, module))
	for _, c := range []struct{ from, to, complaint string }{
		{"internal/b", "pkg/internal/b", ""},
		{"type Member struct{ Key []byte }\nfunc", "type Member = b.Member\nfunc", ""},
		{"Docs int64;", "Docs, Tokens int64;", ""},
		{"Docs int64", "Docs int32", "Count.Docs: changed"},
		{"spare int", "spare []int", "comparable"},
		{"(Count) Add", "(*Count) Add", "Add: removed"},
		{"Size int", "Length int", "Size: removed"},
		{"Sum(Count, Member)", "Sum(Count)", "Sum: changed"},
		{"Limit = 1", "Limit = 2", "Limit: value changed"},
		{"pkg/c/", "pkg/internal/c/", "pkg/c: removed"},
	} {
		now := outline(t, unpack(t, strings.ReplaceAll(module, c.from, c.to)))
		changes := incompatible(t, then, now)
		if (changes == "") != (c.complaint == "") || !strings.Contains(changes, c.complaint) {
			t.Errorf("%q to %q: got %q, want %q", c.from, c.to, changes, c.complaint)
		}
	}
}

// incompatible returns what apidiff has against two outlines. Its status is 0 whatever it finds.
func incompatible(t *testing.T, then, now string) string {
	exported := filepath.Join(t.TempDir(), "api")
	output(t, unpack(t, then), nil, *apidiff, "-m", "-w", exported, "tokpipe")
	return output(t, unpack(t, now), nil, *apidiff, "-m", "-incompatible", exported, "tokpipe")
}

func unpack(t *testing.T, archive string) string {
	dir := t.TempDir()
	must(t, txtar.Write(txtar.Parse([]byte(archive)), dir))
	return dir
}

// output runs a program with the caller's Go caches, which the empty home of clitest.Shell would hide.
func output(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(stdout)
}
