// Package glob expands the patterns that users quote on a command line.
package glob

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Is reports whether s has a wildcard.
func Is(s string) bool { return strings.ContainsAny(s, "*?[") }

// Expand returns the matches of pattern in byte order. It follows the shell where
// filepath.Glob does not: ** spans folders, [!a] negates, a wildcard passes over
// hidden names, and a folder that cannot be read is an error.
func Expand(pattern string) ([]string, error) {
	var found []string
	root := ""
	if filepath.IsAbs(pattern) {
		root = "/"
	}
	steps := strings.FieldsFunc(strings.ReplaceAll(pattern, "[!", "[^"), func(c rune) bool { return c == '/' })
	if err := descend(root, steps, &found); err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errors.New("no file matches")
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
	if !Is(step) {
		return take(step)
	}
	entries, err := os.ReadDir(cmp.Or(dir, "."))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if err == nil && step == "**" && !last {
		err = descend(dir, steps[1:], found)
	}
	for _, entry := range entries {
		matches := false
		switch name := entry.Name(); {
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
