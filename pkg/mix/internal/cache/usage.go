package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"tokpipe/internal/filelock"
)

var (
	// These match the paths that a cache writes, so that nothing else in its folder is counted or removed.
	// The groups of a file are its source and its key.
	ourFolder  = regexp.MustCompile(`^(?:\.|[0-9a-f]{24}(?:/\.work)?)$`)
	finished   = regexp.MustCompile(`^([0-9a-f]{24})/([0-9a-f]{24})\.(?:tok|json)$`)
	unfinished = regexp.MustCompile(`^([0-9a-f]{24})/\.work/([0-9a-f]{24})(?:\.lock|-[0-9a-f]+)$`)
)

// Usage is the bytes in a cache.
type Usage struct{ Used, Unused int64 }

// Measure adds up the cache at root. keys has, for each Folder in use, the keys
// in use. With prune it removes the rest, and what dead builders left.
func Measure(root string, keys map[Folder]map[string]bool, prune bool) (u Usage, err error) {
	emptied := map[string]bool{}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return unlessGone(err)
		}
		if entry.IsDir() && !ourFolder.MatchString(path) {
			return fs.SkipDir
		}
		m, isWork := finished.FindStringSubmatch(path), unfinished.MatchString(path)
		if isWork {
			m = unfinished.FindStringSubmatch(path)
		}
		if m == nil {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return unlessGone(err)
		}
		folder, key := Folder(filepath.Join(root, m[1])), m[2]
		isUsed := !isWork && keys[folder][key]
		if isWork && prune {
			unlock, err := folder.Lock(context.Background(), key, false)
			if err == nil {
				defer unlock()
			}
			isUsed = errors.Is(err, filelock.ErrHeld)
		}
		if isUsed {
			u.Used += info.Size()
			return nil
		}
		u.Unused += info.Size()
		if !prune {
			return nil
		}
		emptied[string(folder)] = true
		return unlessGone(os.Remove(filepath.Join(root, path)))
	})
	for folder := range emptied { // Both fail, as they should, if anything is left.
		_ = os.Remove(filepath.Join(folder, workFolder))
		_ = os.Remove(folder)
	}
	return u, err
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
