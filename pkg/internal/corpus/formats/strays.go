package formats

import (
	"os"
	"path"
	"path/filepath"
)

// Strays lists the files in dir that the trainer would load, and that are not among known.
func Strays(dir string, f Format, l Layout, known []string) (strays []string, err error) {
	skip := map[string]bool{}
	for _, name := range known {
		skip[name], skip[path.Dir(name)] = true, true
	}
	for _, sub := range []string{"", Train, Val} {
		entries, err := os.ReadDir(filepath.Join(dir, sub))
		if err != nil && sub == "" {
			return nil, err
		}
		for _, entry := range entries {
			name := path.Join(sub, entry.Name())
			if !skip[name] && (f.Loads(l, Train, name) || f.Loads(l, Val, name)) {
				strays = append(strays, name)
			}
		}
	}
	return strays, nil
}
