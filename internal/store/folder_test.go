package store

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAFolderIsWholeOrAbsent(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "out")
	// The second file cannot be written, since the first is in the place of its folder.
	broken := []FolderFile{{"a", []byte("new")}, {"a/b", []byte("new")}, {"last", []byte("new")}}
	if WriteFolder(dir, broken, nil) == nil {
		t.Fatal("a file took the place of a folder")
	}
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("a failed write left %v", left)
	}

	if err := WriteFolder(dir, []FolderFile{{"a", []byte("old")}, {"last", []byte("old")}}, nil); err != nil {
		t.Fatal(err)
	}
	if WriteFolder(dir, broken, nil) == nil {
		t.Fatal("a file took the place of a folder")
	}
	for _, name := range []string{"a", "last"} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); string(data) != "old" {
			t.Errorf("after a failed write, %s has %q: %v", name, data, err)
		}
	}
}

func TestTheFolderOfAKilledRunIsCleared(t *testing.T) {
	parent := t.TempDir()
	claim, err := createLocked(parent)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(filepath.Join(stagedFolder(claim.Name()), "half"), 0o777); err != nil {
		t.Fatal(err)
	}
	for _, want := range []int{2, 0} { // while its run lives, and afterwards
		if err := CheckFolder(filepath.Join(parent, "out")); err != nil {
			t.Fatal(err)
		}
		if left, _ := os.ReadDir(parent); len(left) != want {
			t.Errorf("got %v, want %d names", left, want)
		}
		_ = claim.Close()
	}
}
