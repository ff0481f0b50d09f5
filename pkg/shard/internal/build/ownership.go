package build

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"tokpipe/internal/human"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/index"
	"tokpipe/pkg/internal/corpus/manifest"
)

// oldFiles names the files of the corpus in dir, the manifest first. Only the
// manifest, or failing that the index, can show that a file is ours.
func oldFiles(dir string, replace bool) ([]string, error) {
	var names []string
	data, err := os.ReadFile(filepath.Join(dir, manifest.Name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if m, err := manifest.Decode(data); err == nil {
		names = m.Paths()
	} else if names, err = index.ReadFile(filepath.Join(dir, manifest.IndexName), func(*index.Entry) error { return nil }); err != nil {
		return nil, nil //nolint:nilerr // nothing here is known to be ours
	}
	if !replace {
		return nil, fmt.Errorf("%s already holds a corpus: replace it with --force, or choose another folder", dir)
	}
	// What has become a folder, or lies behind a link to one, is no longer what we wrote.
	names = slices.DeleteFunc(names, func(name string) bool {
		info, err := os.Lstat(filepath.Join(dir, name))
		return !fs.ValidPath(name) || err != nil || info.IsDir() || parentIsInTheWay(dir, name)
	})
	return append([]string{manifest.Name}, names...), nil
}

func parentIsInTheWay(dir, name string) bool {
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		if info, err := os.Lstat(filepath.Join(dir, parent)); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

// checkRoom refuses a folder where someone else's file has one of names, or would be loaded with them.
func (d *directory) checkRoom(names []string) error {
	blockers, err := formats.Strays(d.path, d.m.FileFormat(), d.m.Layout(), d.old)
	if err != nil {
		return err
	}
	ours := map[string]bool{}
	for _, name := range d.old {
		ours[name] = true
	}
	for _, name := range names {
		if parentIsInTheWay(d.path, name) {
			blockers = append(blockers, path.Dir(name))
		} else if _, err := os.Lstat(filepath.Join(d.path, name)); err == nil && !ours[name] {
			blockers = append(blockers, name)
		}
	}
	if len(blockers) == 0 {
		return nil
	}
	slices.Sort(blockers)

	return fmt.Errorf("%s holds files that packbin cannot tell are its own, and that the new corpus would overwrite or be loaded with (%s): "+
		"move them away, or choose another folder", d.path, human.Some(slices.Compact(blockers), 5))
}
