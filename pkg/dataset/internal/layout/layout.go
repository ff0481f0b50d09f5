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
	"tokpipe/pkg/dataset/internal/card"
)

// File is a file of a Tree.
type File struct {
	Path string `json:"path"`
	Size int64  `json:"bytes"`
	// Format, if set, is what the files around this one show it to hold, or for a zip its members.
	Format string `json:"-"`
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
	// DataDir is the folder that the files are looked for in, whatever the card says.
	DataDir string
	// Folder is the part of a repo that a URL names. Its files are the split train, unless it is a saved dataset.
	Folder string
	// Format and SampleBy are the user's flags.
	Format, SampleBy string
	// ZipNames lists the files in a zip.
	ZipNames func(store.File) ([]string, error)
	Warn     func(string)
}

// Split is a named list of files.
type Split struct {
	Name  string
	Files []File

	// A split that is not yet chosen has a card's patterns, or a function, in place of Files.
	patterns []string
	files    func() ([]File, error)
}

// Dataset is a Tree whose card has been read.
type Dataset struct {
	// Configs has at least one.
	Configs []Config
	// SplitNames are those that the latest call of Splits had to choose from.
	SplitNames []string
	// LeftOut is how many files Splits has warned of.
	LeftOut int

	ctx       context.Context
	documents bool // every file is to be accounted for
	opt       Options
	tree      Tree
	listed    map[listing][]File
}

// Open reads a dataset's card.
func Open(ctx context.Context, tree Tree, opt Options) (*Dataset, error) {
	d := &Dataset{ctx: ctx, documents: opt.SampleBy == "document", opt: opt, tree: tree, listed: map[listing][]File{}}
	var err error
	if opt.Converted {
		d.Configs, err = d.convertedConfigs()
	} else if opt.DataFiles == nil && opt.Folder == "" {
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
	var written *card.Value
	var names []string
	for _, name := range []string{d.opt.Script, ".huggingface.yaml", "README.md"} {
		i := slices.IndexFunc(top, func(f File) bool { return f.Path == name })
		switch {
		case i < 0:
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
		more, err := card.Parse(name, data)
		if err != nil {
			return badCard(name, err)
		}
		written = written.Over(more)
		names = append(names, name)
	}
	if d.Configs, err = configsOf(written); err != nil {
		return badCard(strings.Join(names, " and "), err)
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
	case len(found) == 1:
		return found[0], nil
	case name == "" && d.opt.DataDir != "":
		return &Config{Name: "default"}, nil
	case name == "":
		return nil, fmt.Errorf("%w: %s", ErrChoose, human.Some(names, 30))
	}
	return nil, fmt.Errorf("there is no config %q; -c takes %s%s", name, human.Some(names, 30), human.Suggest(name, names))
}
