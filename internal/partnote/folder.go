package partnote

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"tokpipe/internal/jsonx"
)

// lifetime is how long notes wait for a reader.
const lifetime = 7 * 24 * time.Hour

// folder has a file for each time that notes were left. Its name starts with
// their key, and goes on at random, since several tools may write to one pipe.
type folder string

// letter is the content of such a file.
type letter struct {
	// Left is in nanoseconds since 1970. The file's own time is too coarse to compare with the start of a run.
	Left  int64
	Notes []string
}

// existingFolder reports false unless the folder is there, and nobody else can have written to it.
func existingFolder() (folder, bool) {
	path := filepath.Join(os.TempDir(), fmt.Sprint("tokpipe-notes-", os.Geteuid()))
	info, err := os.Lstat(path)
	if err != nil {
		return folder(path), false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	isOurs := ok && int(stat.Uid) == os.Geteuid()
	return folder(path), isOurs && info.IsDir() && info.Mode().Perm()&0o077 == 0
}

func makeFolder() (folder, error) {
	f, _ := existingFolder()
	err := os.Mkdir(string(f), 0o700)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return f, err
	}
	if _, ok := existingFolder(); !ok {
		return f, fmt.Errorf("%s is not a private folder of this user", f)
	}
	return f, nil
}

// leave touches nothing if there is nothing to say, or no key to say it under.
func leave(key string, notes []string) error {
	if key == "" || len(notes) == 0 {
		return nil
	}
	f, err := makeFolder()
	if err != nil {
		return err
	}
	f.sweep()
	data, err := jsonx.Marshal(letter{Left: time.Now().UnixNano(), Notes: notes})
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(string(f), key+"-")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

func (f folder) paths(prefix string) (paths []string) {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(string(f), entry.Name()))
		}
	}
	return paths
}

// read returns the notes under key, but for those that were left before since.
func (f folder) read(key string, since time.Time) (notes []string) {
	for _, path := range f.paths(key) {
		var l letter
		data, err := os.ReadFile(path)
		if err != nil || jsonx.Unmarshal(data, &l) != nil {
			continue
		}
		left := time.Unix(0, l.Left)
		if left.After(since) && time.Since(left) < lifetime {
			notes = append(notes, l.Notes...)
		}
	}
	return notes
}

func (f folder) take(key string, since time.Time) []string {
	defer f.remove(key)
	return f.read(key, since)
}

func (f folder) remove(key string) {
	for _, path := range f.paths(key + "-") {
		_ = os.Remove(path)
	}
}

func (f folder) sweep() {
	for _, path := range f.paths("") {
		info, err := os.Lstat(path)
		if err == nil && time.Since(info.ModTime()) > lifetime {
			_ = os.Remove(path)
		}
	}
}
