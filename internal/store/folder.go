package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MakeParents makes the folders above a file that Create is to write.
func MakeParents(path string) error {
	if !IsReplaced(path) {
		return nil
	}
	if err := RefuseURL(path, "write it to a disk, and copy it from there"); err != nil {
		return err
	}
	return WriteError(path, os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o777))
}

// FolderFile is a small file of a folder. Its Name may hold slashes.
type FolderFile struct {
	Name string
	Data []byte
}

// CheckFolder makes the folders above dir, and finds out now whether WriteFolder will be able to write there.
func CheckFolder(dir string) error {
	if err := MakeParents(dir); err != nil {
		return err
	}
	place := filepath.Clean(dir)
	switch info, err := os.Stat(place); {
	case errors.Is(err, fs.ErrNotExist):
		place = filepath.Dir(place)
	case err != nil:
		return WriteError(dir, err)
	case !info.IsDir():
		return fmt.Errorf("cannot write the folder %s: a file has that name", dir)
	}
	clearLeftovers(place)
	probe, err := createLocked(place)
	if err != nil {
		return WriteError(dir, err)
	}
	return errors.Join(os.Remove(probe.Name()), probe.Close())
}

// WriteFolder puts files in dir. A new folder gets its name when it is whole. In one that exists, other files
// stay but for those named in stale, and the last of files is absent for as long as old and new ones are mixed.
func WriteFolder(dir string, files []FolderFile, stale []string) error {
	dir = filepath.Clean(dir)
	if _, err := os.Stat(dir); err == nil {
		return replaceFiles(dir, files, stale)
	}
	claim, err := createLocked(filepath.Dir(dir))
	if err != nil {
		return WriteError(dir, err)
	}
	hidden := stagedFolder(claim.Name())
	defer func() {
		_ = os.RemoveAll(hidden)
		_ = os.Remove(claim.Name())
		_ = claim.Close()
	}()
	err = replaceFiles(hidden, files, nil)
	if err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), hidden, dir))
	}
	if err := os.Rename(hidden, dir); err != nil {
		return WriteError(dir, err)
	}
	return SyncDir(filepath.Dir(dir))
}

// stagedFolder is the hidden folder that goes with a locked file, by which a later run can tell that it was left over.
func stagedFolder(claim string) string { return strings.TrimSuffix(claim, ".tmp") + ".dir" }

func replaceFiles(dir string, files []FolderFile, stale []string) error {
	var staged []*Staged
	defer func() {
		for _, f := range staged {
			f.Abort()
		}
	}()
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if err := MakeParents(path); err != nil {
			return err
		}
		// A link is replaced and not followed, since in a copy of a Hub snapshot it leads into the cache.
		f, err := createLocked(filepath.Dir(path))
		if err != nil {
			return WriteError(path, err)
		}
		staged = append(staged, &Staged{File: f, path: path})
		if _, err := staged[len(staged)-1].Write(file.Data); err != nil {
			return err
		}
		if err := f.Sync(); err != nil { // A full disk must show before an old file goes.
			return WriteError(path, err)
		}
	}
	for _, name := range slices.Concat([]string{files[len(files)-1].Name}, stale) {
		path := filepath.Join(dir, name)
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return WriteError(path, err)
		}
	}
	for _, f := range staged {
		if err := f.Commit(); err != nil {
			return err
		}
	}
	return nil
}
