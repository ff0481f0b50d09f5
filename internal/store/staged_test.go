package store

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOldContentStaysUntilCommit(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	if err := WriteFile(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"old", "new"} {
		f, err := Stage(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := f.Write([]byte("new")); err != nil {
			t.Fatal(err)
		}
		if want == "old" {
			f.Abort()
		} else if err := f.Commit(); err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(dir)
		if string(got) != want || len(entries) != 1 {
			t.Errorf("got %q among %d files, want %q alone", got, len(entries), want)
		}
	}
}

func TestScratchHasNoName(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	for _, create := range []func() (*os.File, error){Scratch, createUnlinked} {
		file, err := create()
		if err != nil {
			t.Fatal(err)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("found %v", left)
		}
		file.Close()
	}
}
