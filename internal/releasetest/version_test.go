package releasetest

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

// TestVersion installs from a repository of its own, since the tree under test may be shallow or dirty.
func TestVersion(t *testing.T) {
	skipIfShort(t)
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("it needs git")
	}
	if !strings.Contains(read(t, filepath.Join(clitest.Root(), "internal", "tool", "version.go")), "$Format:") {
		t.Skip("this tree is an unpacked archive, whose version is fixed")
	}
	dir := t.TempDir()
	commit := strings.TrimSpace(clitest.MustShell(t, dir, `
		mkdir clone
		tar -cf - -C `+quote(clitest.Root())+` --exclude testdata .gitattributes go.mod go.sum cmd internal pkg | tar -xf - -C clone
		cd clone
		git init -q
		git add .
		git -c user.name=test -c user.email=test@example.com commit -qm test
		git rev-parse --short HEAD`))

	// All tools share one function, so the smallest stands for them. With -trimpath the folders share a build cache.
	installed := func(folder, buildvcs string) string {
		env := append([]string{"GOBIN=" + dir, "GOFLAGS=-trimpath -buildvcs=" + buildvcs}, offline...)
		output(t, filepath.Join(dir, folder), env, "go", "install", "./cmd/synthgen")
		return strings.Fields(clitest.MustShell(t, dir, "./synthgen --version"))[2]
	}
	if got := installed("clone", "auto"); !strings.Contains(got, commit) {
		t.Errorf("a clone of %s reports %s", commit, got)
	}
	got := installed("clone", "false")
	if !slices.Contains(namesIn(t, releasesDir()), strings.TrimSuffix(got, "+dev")) {
		t.Errorf("a build without Go's stamp reports %s, which is no recorded release", got)
	}

	clitest.MustShell(t, dir, `
		git -C clone archive --prefix untagged/ HEAD | tar -xf -
		git -C clone tag v1.2.3
		git -C clone archive --prefix tagged/ HEAD | tar -xf -`)
	for folder, want := range map[string]string{"untagged": commit, "tagged": "v1.2.3"} {
		if got := installed(folder, "auto"); got != want {
			t.Errorf("the %s archive reports %s, want %s", folder, got, want)
		}
	}
}
