package partnote

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tryLeave(t *testing.T, path string, notes ...string) error {
	info, err := os.Stat(path)
	must(t, err)
	b := New()
	b.Add(notes...)
	return b.Leave(info)
}

func wantNotes(t *testing.T, b *Book, path string, want ...string) {
	t.Helper()
	b.Collect(path)
	if got := b.Notes(); !slices.Equal(got, want) {
		t.Errorf("the notes are %q, want %q", got, want)
	}
}

func newFile(t *testing.T) string {
	t.Setenv("TMPDIR", t.TempDir())
	path := filepath.Join(os.TempDir(), "out")
	must(t, os.WriteFile(path, []byte("data"), 0o666))
	return path
}

func TestAFileKeepsItsNotesUntilItIsWrittenAgain(t *testing.T) {
	path := newFile(t)
	must(t, tryLeave(t, path, "b", "a", "b"))
	wantNotes(t, New(), path, "a", "b")
	wantNotes(t, New(), path, "a", "b")
	must(t, tryLeave(t, path))
	wantNotes(t, New(), path)
	must(t, tryLeave(t, path, "a"))
	must(t, os.WriteFile(path, []byte("other data"), 0o666))
	wantNotes(t, New(), path)
}

func TestAPipeGivesTheNotesOfAllItsWritersOnce(t *testing.T) {
	if bootID() == "" {
		t.Skip("only Linux tells pipes apart")
	}
	t.Setenv("TMPDIR", t.TempDir())
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	defer w.Close()
	must(t, tryLeave(t, fmt.Sprint("/dev/fd/", w.Fd()), "a"))
	must(t, tryLeave(t, fmt.Sprint("/dev/fd/", w.Fd()), "b"))
	wantNotes(t, New(), fmt.Sprint("/dev/fd/", r.Fd()), "a", "b")
	wantNotes(t, New(), fmt.Sprint("/dev/fd/", r.Fd()))
}

func TestANamedPipeDoesNotGiveTheNotesOfAnEarlierJob(t *testing.T) {
	path := newFile(t) + ".fifo"
	must(t, syscall.Mkfifo(path, 0o666))
	must(t, tryLeave(t, path, "earlier"))
	reader := New()
	time.Sleep(time.Millisecond)
	must(t, tryLeave(t, path, "ours"))
	wantNotes(t, reader, path, "ours")
}

func TestTheFolderIsPrivateMadeOnDemandAndSwept(t *testing.T) {
	path := newFile(t)
	must(t, tryLeave(t, path))
	f, exists := existingFolder()
	if exists {
		t.Error("a run without notes made the folder")
	}
	must(t, leave("old", []string{"a"}))
	long := time.Now().Add(-lifetime - time.Hour)
	must(t, os.Chtimes(f.paths("old")[0], long, long))
	must(t, tryLeave(t, path, "b"))
	if left := f.paths("old"); len(left) > 0 {
		t.Errorf("%q is still there", left)
	}
	must(t, os.Chmod(string(f), 0o777))
	wantNotes(t, New(), path)
	if tryLeave(t, path, "c") == nil {
		t.Error("notes were left in a folder that is open to all")
	}
}
