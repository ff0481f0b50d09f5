package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// IsGlob reports whether s has a wildcard.
func IsGlob(s string) bool { return strings.ContainsAny(s, "*?[") }

// Glob returns the matches of pattern in byte order. It follows the shell where
// filepath.Glob does not: ** spans folders, [!a] negates, a wildcard passes over
// hidden names, and a folder that cannot be read is an error.
func Glob(pattern string) ([]string, error) {
	var found []string
	root := ""
	if filepath.IsAbs(pattern) {
		root = "/"
	}
	steps := strings.FieldsFunc(strings.ReplaceAll(pattern, "[!", "[^"), func(c rune) bool { return c == '/' })
	if err := descend(root, steps, &found); err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s: no file matches", pattern)
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

// descend matches steps below dir, which is empty or ends in a slash.
func descend(dir string, steps []string, found *[]string) error {
	step, last := steps[0], len(steps) == 1
	take := func(name string) error {
		if !last {
			return descend(dir+name+"/", steps[1:], found)
		}
		if _, err := os.Lstat(dir + name); err == nil {
			*found = append(*found, dir+name)
		}
		return nil
	}
	if !IsGlob(step) {
		return take(step)
	}
	entries, err := readFolder(cmp.Or(dir, "."))
	if err == nil && step == "**" && !last {
		err = descend(dir, steps[1:], found)
	}
	for _, entry := range entries {
		name, matches := entry.Name(), false
		switch {
		case err != nil || name[0] == '.' && step[0] != '.':
		case step == "**" && entry.IsDir():
			err = descend(dir+name+"/", steps, found)
		case step != "**" || last:
			if matches, err = filepath.Match(step, name); matches {
				err = take(name)
			}
		}
	}
	return err
}

// readFolder takes a folder that is not there for an empty one.
func readFolder(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return entries, err
}

// Walk visits the files in a folder of root, or with deep all under it but for
// hidden folders. It follows links, of which the Hub's cache is made. A broken
// link is visited too, so that it is an error once it is chosen.
func Walk(root, folder string, deep bool, visit func(name string, size int64)) error {
	var walk func(folder string, parents []fs.FileInfo) error
	walk = func(folder string, parents []fs.FileInfo) error {
		entries, err := readFolder(filepath.Join(root, folder))
		for _, entry := range entries {
			name := path.Join(folder, entry.Name())
			info, statErr := os.Stat(filepath.Join(root, name))
			circles := slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) })
			switch {
			case err != nil:
			case statErr != nil:
				visit(name, 0)
			case info.Mode().IsRegular():
				visit(name, info.Size())
			case deep && info.IsDir() && entry.Name()[0] != '.' && !circles:
				err = walk(name, append(parents, info))
			}
		}
		return err
	}
	return walk(folder, nil)
}
