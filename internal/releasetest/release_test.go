// Package releasetest holds today's tree to what each release promised.
// docs/compatibility.md describes the records under testdata/releases.
package releasetest

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
	"tokpipe/internal/store"
)

var recordFrom = flag.String("record", "", "record the release that is built in this folder, under the folder's name")

// TestRecord is the second half of scripts/dev/record-release.sh.
func TestRecord(t *testing.T) {
	if *recordFrom == "" {
		t.Skip("scripts/dev/record-release.sh runs this")
	}
	release := filepath.Join(releasesDir(), filepath.Base(*recordFrom))
	must(t, os.Mkdir(release, 0o777))
	t.Cleanup(func() {
		if t.Failed() {
			must(t, os.RemoveAll(release))
		}
	})
	b := newBuild(t, *recordFrom)
	b.path = filepath.Join(*recordFrom, "bin") + string(os.PathListSeparator) + os.Getenv("PATH")

	write(t, filepath.Join(release, "api.txtar"), outline(t, *recordFrom))
	write(t, filepath.Join(release, "flags.txt"), strings.Join(b.flags(t), "\n")+"\n")
	b.recordStored(t, release)
	b.recordSamples(t, release)
}

func testdata() string { return filepath.Join(clitest.Root(), "internal", "releasetest", "testdata") }

func releasesDir() string { return filepath.Join(testdata(), "releases") }

// eachRelease runs check on the folder of each recorded release.
func eachRelease(t *testing.T, check func(t *testing.T, release string)) {
	names := namesIn(t, releasesDir())
	if len(names) == 0 {
		t.Fatal("no release is recorded")
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) { check(t, filepath.Join(releasesDir(), name)) })
	}
}

// build is the tools and scripts of one commit.
type build struct {
	// path replaces the PATH that has today's tools, unless it is empty.
	path    string
	tools   []string
	scripts string
	hub     string
}

// newBuild copies the scripts of the tree at root, since in place they would prefer a stale bin/ to the PATH.
func newBuild(t *testing.T, root string) build {
	scripts := filepath.Join(t.TempDir(), "share", "scripts")
	must(t, os.CopyFS(scripts, os.DirFS(filepath.Join(root, "scripts"))))
	return build{tools: namesIn(t, filepath.Join(root, "cmd")), scripts: scripts, hub: startHub(t)}
}

func today(t *testing.T) build {
	b := newBuild(t, clitest.Root())
	// A recipe runs tools that its command line does not mention.
	for _, name := range b.tools {
		clitest.Tool(t, name)
	}
	return b
}

func namesIn(t *testing.T, dir string) []string {
	entries, err := os.ReadDir(dir)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// run runs a script that has to succeed, and returns its stdout.
func (b build) run(t *testing.T, dir, script string) string {
	t.Helper()
	setup := "export TOKPIPE_TOKENIZER=in/gpt2.json HF_HUB_OFFLINE=0 HF_ENDPOINT=" + b.hub + " SCRIPTS=" + quote(b.scripts)
	if b.path != "" {
		setup += " PATH=" + quote(b.path)
	}
	return clitest.MustShell(t, dir, setup+"\n"+script)
}

// without returns the lines of a that b lacks.
func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(line string) bool { return slices.Contains(b, line) })
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == '\n' })
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, store.WriteFile(path, []byte(text)))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
