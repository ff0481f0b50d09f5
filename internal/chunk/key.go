package chunk

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tokpipe/internal/filelock"
	"tokpipe/internal/jsonx"
	"tokpipe/internal/store"
)

// Key is a name that differs whenever its parts do. They must hold no pointers.
func Key(parts ...any) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}

// Stamp is a regular file's name, size and time, or else empty.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil || !store.IsFile(path) {
		return ""
	}
	return fmt.Sprintf("%q %d %d", path, info.Size(), info.ModTime().UnixNano())
}

// CheckStamp reports a file that is no longer as it was when its chunks were cut.
func CheckStamp(path, stamp string) error {
	if Stamp(path) != stamp {
		return fmt.Errorf("%s changed while its source was being read; run again", path)
	}
	return nil
}

// Named returns the files that a word of a command line may name: itself, what
// follows an equals sign in it, or the matches of either as a glob.
func Named(word string) (files []string) {
	for found := true; found; _, word, found = strings.Cut(word, "=") {
		// A bare * or .* is far more likely to be part of a jq filter or a regular expression.
		likelyGlob := store.IsGlob(word) && strings.Trim(word, "*?./[]") != ""
		if store.IsFile(word) {
			files = append(files, word)
		} else if likelyGlob {
			matches, _ := store.Glob(word)
			files = append(files, matches...)
		}
	}
	return files
}

// Keep writes v to path with a checksum, for Recall. It does not sync, since what is damaged is made again.
func Keep(path string, v any) error {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return err
	}
	return store.WriteError(path, os.WriteFile(path, append(data, seal(path, data)...), 0o666))
}

// Recall fills v from path, and reports whether Keep had put it there whole.
func Recall(path string, v any) bool {
	file, _ := os.ReadFile(path)
	data, _, _ := bytes.Cut(file, []byte("\n"))
	return string(file[len(data):]) == seal(path, data) && jsonx.Unmarshal(data, v) == nil
}

func seal(path string, data []byte) string {
	return "\n\"" + Key(filepath.Base(path), string(data)) + "\"\n"
}

// Once fills v from the folder's file of that name, or else by find, which one process at a time may run.
func Once(ctx context.Context, folder, name string, v any, find func() error) error {
	path := filepath.Join(folder, name)
	if Recall(path, v) {
		return nil
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return store.WriteError(folder, err)
	}
	if lock, err := filelock.Lock(ctx, path); err == nil { // Without locks, each process finds it for itself.
		defer lock.Close()
	}
	if Recall(path, v) {
		return nil
	}
	if err := find(); err != nil {
		return err
	}
	return Keep(path, v)
}
