package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// ours matches the paths that a cache writes, so that nothing else in its folder is counted or removed.
// Its groups are the source and the key.
var ours = regexp.MustCompile(`^([0-9a-f]{24})/(?:\.work/)?([0-9a-f]{24})(?:\.tok|\.json|\.lock|-[0-9a-f]+)$`)

// Usage is the bytes in a cache.
type Usage struct{ Used, Unused int64 }

// Measure adds up the cache at root. keys has, for each Folder in use, the keys in use. With prune it removes the rest.
func Measure(root string, keys map[Folder]map[string]bool, prune bool) (u Usage, err error) {
	emptied := map[string]bool{}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		m := ours.FindStringSubmatch(path)
		if m == nil || err != nil {
			return unlessGone(err)
		}
		info, err := entry.Info()
		if err != nil {
			return unlessGone(err)
		}
		folder := filepath.Join(root, m[1])
		if keys[Folder(folder)][m[2]] {
			u.Used += info.Size()
			return nil
		}
		u.Unused += info.Size()
		if !prune {
			return nil
		}
		emptied[folder] = true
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
