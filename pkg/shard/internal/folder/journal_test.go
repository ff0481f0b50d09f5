package folder

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// A kill seldom lands inside the commit, so this stops it after each of its steps.
func TestACommitCutAnywhereIsFinishedByTheNextRun(t *testing.T) {
	old, fresh := []string{"manifest", "a", "sub/b", "c"}, []string{"a", "sub/d", "e", "manifest"}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	stage := func(dir string, names []string, content string) *Folder {
		f, err := Open(dir, false, nil)
		check(err)
		for _, name := range names {
			file, err := f.Create(name, nil)
			check(err)
			_, err = file.Write([]byte(content))
			check(err)
			check(file.Close(nil))
		}
		return f
	}
	look := func(dir string) map[string]int {
		found := map[string]int{}
		for _, name := range slices.Concat(old, []string{"sub/d", "e"}) {
			if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
				found[string(data)]++
			}
		}
		return found
	}
	for done, more := 0, true; more; done++ {
		dir := t.TempDir()
		f := stage(dir, old, "old")
		check(f.Commit(nil))
		f.Close()

		f = stage(dir, fresh, "new")
		j, err := f.writeJournal(old)
		check(err)
		steps := f.steps(j)
		for _, step := range steps[:done] {
			check(step())
		}
		check(f.lock.Close())
		more = done < len(steps)
		_, err = os.Stat(filepath.Join(dir, "manifest"))
		if found := look(dir); len(found) > 1 || err == nil && found["old"]+found["new"] != 4 {
			t.Fatalf("after %d steps: %v", done, found)
		}
		stage(dir, nil, "").Close()
		if found := look(dir); !maps.Equal(found, map[string]int{"new": 4}) {
			t.Fatalf("after %d steps and a rerun: %v", done, found)
		}
	}
}
