package layout

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"tokpipe/internal/store"
)

// mostListings is how many folders are listed one by one, before their common parent is listed whole.
const mostListings = 6

var metadataFiles = []string{"README.md", "config.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json", "dummy_data.zip"}

// list returns the files in a folder, or with deep all under it, and perhaps more. It asks for nothing twice.
func (d *Dataset) list(folder string, deep bool) ([]File, error) {
	for parent := folder; ; parent = dirOf(parent) {
		if files, ok := d.listed[listing{parent, true}]; ok {
			return files, nil
		} else if parent == "" {
			break
		}
	}
	if files, ok := d.listed[listing{folder, deep}]; ok {
		return files, nil
	}
	files, err := d.tree.List(folder, deep)
	if err == nil {
		d.listed[listing{folder, deep}] = files
	}
	return files, err
}

type listing struct {
	folder string
	deep   bool
}

func dirOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 0)] }

// listingFor returns the smallest listing that holds all matches of pattern.
func listingFor(pattern string) listing {
	folder := dirOf(pattern)
	for store.IsGlob(folder) {
		folder = dirOf(folder)
	}
	return listing{folder, folder != dirOf(pattern) || path.Base(pattern) == "**"}
}

// prepare lists the common parent of many folders, in place of a request for each.
func (d *Dataset) prepare(patterns []string) error {
	folders := map[string]bool{}
	var common string
	for i, pattern := range patterns {
		folder := listingFor(pattern).folder
		folders[folder] = true
		if i == 0 {
			common = folder
		}
		for common != "" && !strings.HasPrefix(folder+"/", common+"/") {
			common = dirOf(common)
		}
	}
	if len(folders) <= mostListings {
		return nil
	}
	_, err := d.list(common, true)
	return err
}

// find returns the matches of each pattern in turn, each file once, and the patterns that have none.
func (d *Dataset) find(base string, patterns []string) (found []File, unmatched []string, err error) {
	patterns = slices.Clone(patterns)
	for i := range patterns {
		if slices.Contains(strings.Split(base+"/"+patterns[i], "/"), "..") {
			return nil, nil, fmt.Errorf("%s leads out of the dataset", patterns[i])
		}
		patterns[i] = path.Join("/", base, patterns[i])[1:]
	}
	if err := d.prepare(patterns); err != nil {
		return nil, nil, err
	}
	seen := map[string]bool{}
	for _, pattern := range patterns {
		at := listingFor(pattern)
		files, err := d.list(at.folder, at.deep)
		if err != nil {
			return nil, nil, err
		}
		steps, matched := strings.Split(strings.ReplaceAll(pattern, "[!", "[^"), "/"), false
		for _, f := range files {
			if f.Path == pattern || match(steps, strings.Split(f.Path, "/")) {
				matched = true
				if !seen[f.Path] {
					found, seen[f.Path] = append(found, f), true
				}
			}
		}
		if !matched && !store.IsGlob(pattern) {
			return nil, nil, fmt.Errorf("there is no file %s (for all in a folder, write '%s/*')", pattern, pattern)
		} else if !matched {
			unmatched = append(unmatched, pattern)
		}
	}
	return found, unmatched, nil
}

// match compares a pattern with a path, step by step. No wildcard finds
// metadata, a hidden name or a folder such as __pycache__.
func match(pattern, name []string) bool {
	if len(pattern) == 0 || len(name) == 0 {
		return len(pattern) == len(name)
	}
	step, isFile := pattern[0], len(name) == 1
	if step == "**" && len(pattern) > 1 && match(pattern[1:], name) {
		return true
	}
	hides := func(prefix string) bool {
		return strings.HasPrefix(name[0], prefix) && !strings.HasPrefix(step, prefix)
	}
	isMetadata := isFile && step != name[0] && slices.Contains(metadataFiles, name[0])
	if hides(".") || !isFile && hides("__") || isMetadata {
		return false
	}
	if step == "**" {
		return isFile && len(pattern) == 1 || match(pattern, name[1:])
	}
	ok, _ := path.Match(step, name[0])
	return (ok || step == name[0]) && match(pattern[1:], name[1:])
}
