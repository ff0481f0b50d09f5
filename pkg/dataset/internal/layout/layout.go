// Package layout finds the files of a dataset's configs and splits, by the
// rules of the datasets library, in a Hub repo or a folder.
package layout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
)

// File is a file of a Tree.
type File struct {
	Path string `json:"path"`
	Size int64  `json:"bytes"`
}

// Tree is a repo or a folder. Its paths have slashes, and start at its top.
type Tree interface {
	// List returns the files in a folder, or with deep all under it, sorted by path.
	List(folder string, deep bool) ([]File, error)
	File(File) store.File
}

// Options say what a Tree is and how to read it.
type Options struct {
	// Script is the file that would make this a script dataset.
	Script string
	// Converted is true of the Hub's branch of Parquet conversions.
	Converted bool
	// DataFiles, if any, take the place of the card's patterns, as the split train.
	DataFiles []string
	// AnyName takes files whatever their extension, because the user has named the format.
	AnyName bool
	Warn    func(string)
}

// Split is a named list of files.
type Split struct {
	Name  string
	Files []File

	patterns []string // that a card gives in place of Files
}

// Dataset is a Tree whose card has been read.
type Dataset struct {
	// Configs has at least one.
	Configs []Config
	// SplitNames are those that the latest call of Splits had to choose from.
	SplitNames []string

	opt    Options
	tree   Tree
	listed map[listing][]File
}

// Open reads a dataset's card.
func Open(ctx context.Context, tree Tree, opt Options) (*Dataset, error) {
	d := &Dataset{opt: opt, tree: tree, listed: map[listing][]File{}}
	var err error
	if opt.Converted {
		d.Configs, err = d.convertedConfigs()
	} else if opt.DataFiles == nil {
		err = d.readCard(ctx)
	}
	if len(d.Configs) == 0 {
		d.Configs = []Config{{Name: "default"}}
	}
	return d, err
}

func (d *Dataset) readCard(ctx context.Context) error {
	top, err := d.list("", false)
	if err != nil {
		return err
	}
	for _, name := range []string{d.opt.Script, ".huggingface.yaml", "README.md"} {
		i := slices.IndexFunc(top, func(f File) bool { return f.Path == name })
		switch {
		case i < 0 || d.Configs != nil:
			continue
		case name == "wikipedia.py":
			return errors.New("this dataset is a Python script, which is never run; use its successor: hfstream wikimedia/wikipedia -c 20231101.en")
		case name == d.opt.Script:
			return fmt.Errorf("this dataset is a Python script (%s), which is never run; try the Hub's conversion with --revision refs/convert/parquet, or name its files with --data-files", name)
		}
		data, err := d.tree.File(top[i]).ReadText(ctx)
		if err != nil {
			return err
		}
		if d.Configs, err = parseCard(name, data); err != nil {
			return err
		}
	}
	return nil
}

// ErrChoose matches the error for a dataset that has several configs and no default.
var ErrChoose = errors.New("choose a config with -c")

// Config returns the config of that name, or for "" the default one.
func (d *Dataset) Config(name string) (*Config, error) {
	if d.opt.DataFiles != nil {
		return &Config{Name: cmp.Or(name, "default"), DataFiles: splitList{{Name: "train", patterns: d.opt.DataFiles}}}, nil
	}
	var names []string
	var found []*Config
	for i, c := range d.Configs {
		names = append(names, c.Name)
		isDefault := len(d.Configs) == 1 || c.Default || c.Name == "default"
		if c.Name == name || name == "" && isDefault {
			found = append(found, &d.Configs[i])
		}
	}
	switch {
	case len(found) == 1 || len(found) > 1 && name != "":
		return found[len(found)-1], nil
	case name == "":
		return nil, fmt.Errorf("%w: %s", ErrChoose, human.Some(names, 30))
	}
	return nil, fmt.Errorf("there is no config %q; -c takes %s", name, human.Some(names, 30))
}

// Splits returns the splits that choice names: one, several joined by +, or all.
func (d *Dataset) Splits(c *Config, choice string) (splits []Split, err error) {
	splits = slices.Clone(c.DataFiles)
	if c.DataFiles == nil {
		if splits, err = d.defaultSplits(c.DataDir); err != nil {
			return nil, err
		}
	}
	if splits, err = d.choose(splits, choice); err != nil {
		return nil, err
	}
	// Only the chosen splits are listed, because a listing may cost requests.
	for i, s := range splits {
		if c.DataFiles == nil {
			splits[i].Files = d.oneFormat(s.Files)
		} else if splits[i].Files, err = d.named(c.DataDir, s.patterns); err != nil {
			return nil, err
		}
	}
	return splits, nil
}

func (d *Dataset) choose(splits []Split, choice string) (chosen []Split, err error) {
	var names []string
	for _, s := range splits {
		names = append(names, s.Name)
	}
	d.SplitNames = names
	if choice == "all" && !slices.Contains(names, choice) {
		return splits, nil
	}
	for name := range strings.SplitSeq(choice, "+") {
		i := slices.Index(names, strings.TrimSpace(name))
		if i < 0 && strings.Contains(name, "[") {
			return nil, fmt.Errorf("%q is a slice; name the split alone, and use --skip and --limit", name)
		} else if i < 0 {
			return nil, fmt.Errorf("there is no split %q; -s takes %s", name, human.Some(names, 30))
		}
		chosen = append(chosen, splits[i])
	}
	return chosen, nil
}

// named returns the data files that a card's or a user's patterns match.
func (d *Dataset) named(base string, patterns []string) ([]File, error) {
	matches, unmatched, err := d.find(base, patterns)
	if err != nil {
		return nil, err
	}
	files := d.dataFiles(matches)
	switch {
	case len(matches) == 0:
		return nil, fmt.Errorf("no file matches %s", human.Some(unmatched, 5))
	case len(files) == 0:
		return nil, fmt.Errorf("the name of %s does not show its format; pass --format", matches[0].Path)
	case d.opt.DataFiles != nil && unmatched != nil:
		d.opt.Warn("no file matches " + human.Some(unmatched, 5))
	}
	d.warnOfRest(matches, []Split{{Files: files}}, "the name shows no format (see --format)")
	return files, nil
}

func (d *Dataset) dataFiles(files []File) []File {
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool { return FormatOf(f.Path) == "" && !d.opt.AnyName })
}

// oneFormat keeps the files of the commonest format, so that a stray notes.txt does not become rows.
func (d *Dataset) oneFormat(files []File) []File {
	if d.opt.AnyName {
		return files
	}
	format := commonest(files)
	kept := slices.DeleteFunc(slices.Clone(files), func(f File) bool { return FormatOf(f.Path) != format })
	d.warnOfRest(files, []Split{{Files: kept}}, "most files have another format")
	return kept
}

func (d *Dataset) warnOfRest(all []File, splits []Split, why string) {
	taken := map[File]bool{}
	for _, s := range splits {
		for _, f := range s.Files {
			taken[f] = true
		}
	}
	var rest []string
	for _, f := range all {
		if !taken[f] {
			rest = append(rest, f.Path)
		}
	}
	if rest != nil {
		d.opt.Warn(fmt.Sprintf("%s left out, because %s: %s; --data-files chooses others", human.Plural(int64(len(rest)), "file"), why, human.Some(rest, 3)))
	}
}
