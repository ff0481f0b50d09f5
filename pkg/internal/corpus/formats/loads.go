package formats

import (
	"os"
	"path"
	"path/filepath"
)

// maskFolder keeps mask files from the loaders, which take shards by a glob or by a word in their names.
const maskFolder = "masks"

// MaskPath names the mask file of a shard, or of all those that a glob matches.
func MaskPath(shard string) string { return path.Join(path.Dir(shard), maskFolder, path.Base(shard)) }

// Loads reports whether the trainer would take a file of that name for a shard of either split, for its mask, or for its Extra.
func Loads(f Format, l Layout, name string) bool {
	for _, split := range []string{Train, Val} {
		shards := f.Path(l, split, Any)
		if matches(shards, name) || f.AlsoLoads(l, split, name) || l.MaskFiles && matches(MaskPath(shards), name) {
			return true
		}
	}
	return name == l.Extra
}

// Strays lists the files in dir that the trainer would load, and that are not among known.
func Strays(dir string, f Format, l Layout, known []string) (strays []string, err error) {
	skip := map[string]bool{}
	for _, name := range known {
		skip[name], skip[path.Dir(name)] = true, true
	}
	folders := []string{"", Train, Val}
	if l.MaskFiles {
		folders = append(folders, maskFolder, path.Join(Train, maskFolder), path.Join(Val, maskFolder))
	}
	for _, sub := range folders {
		entries, err := os.ReadDir(filepath.Join(dir, sub))
		if err != nil && sub == "" {
			return nil, err
		}
		for _, entry := range entries {
			name := path.Join(sub, entry.Name())
			if !skip[name] && Loads(f, l, name) {
				strays = append(strays, name)
			}
		}
	}
	return strays, nil
}
