package trainers

import (
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/tokstream"
)

// Corpus is what a trainer's lines and warnings follow from.
type Corpus struct {
	// Dir is absolute, since a trainer runs in its own folder.
	Dir    string
	Format string
	Layout formats.Layout
	Header tokstream.Header
	// Trainers may load it. Named says that --format named the only one.
	Trainers []Trainer
	Named    bool
	// Shards are those of each split.
	Shards map[string][]Shard
	// Longest is the tokens of the longest document.
	Longest  int64
	Crowding *Crowding
}

// Shard is a file of ids.
type Shard struct {
	// Path is within the folder.
	Path   string
	Tokens int64
}

// Paste is the text that points a trainer at a corpus.
type Paste struct {
	// Trainer is its name under --format, or "python" for a loop of one's own.
	Trainer string `json:"trainer"`
	// Where says in words where Text goes, and what else the trainer needs.
	Where string `json:"where"`
	Text  string `json:"text"`
}

// loaders are those of c's Trainers that can load it as it is.
func (c *Corpus) loaders() (able []Trainer) {
	for _, t := range c.Trainers {
		losesMasks := c.Layout.MaskFiles && t.Facts().IgnoresMasks
		if t.Check(c.Layout) == nil && !losesMasks {
			able = append(able, t)
		}
	}
	return able
}

// Warnings are what the trainers have against a finished corpus.
func (c *Corpus) Warnings() (warnings []string) {
	for _, t := range c.loaders() {
		warnings = append(warnings, t.Review(c)...)
	}
	return warnings
}

// Pastes has one for each trainer that can load c, or else one for a loop of one's own.
// It is empty if the folder's name is not UTF-8, which neither YAML nor JSON can spell.
func (c *Corpus) Pastes() (pastes []Paste) {
	if !utf8.ValidString(c.Dir) || len(c.Shards[formats.Train]) == 0 {
		return nil
	}
	for _, t := range c.loaders() {
		where, lines := t.Paste(c)
		if t.Facts().NeedsVal && len(c.Shards[formats.Val]) == 0 {
			where += " It needs a validation split: pack with --val-fraction."
		}
		pastes = append(pastes, Paste{Trainer: t.Facts().Name, Where: where, Text: strings.Join(lines, "\n") + "\n"})
	}
	if pastes == nil {
		pastes = []Paste{{Trainer: "python", Where: "For a training loop of your own, these are the shards.", Text: ownLoop(c)}}
	}
	return pastes
}

// ownLoop opens the shards of bin, npy or pt. Every other format has a trainer that loads all its layouts.
func ownLoop(c *Corpus) string {
	module := "numpy"
	open := func(dtype formats.Dtype) string { return fmt.Sprintf(`numpy.memmap(path, "%s", "r")`, dtype) }
	switch c.Format {
	case "npy":
		open = func(formats.Dtype) string { return `numpy.load(path, mmap_mode="r")` }
	case "pt":
		module = "torch"
		open = func(formats.Dtype) string { return "torch.load(path, weights_only=True, mmap=True)" }
	}
	text := "from glob import glob\nimport " + module + "\n"
	list := func(name string, dtype formats.Dtype, glob string) {
		text += fmt.Sprintf("%s = [%s for path in sorted(glob(%s))]\n", name, open(dtype), literal(glob))
	}
	for _, split := range []string{formats.Train, formats.Val} {
		if len(c.Shards[split]) == 0 {
			continue
		}
		list(split, c.Layout.Dtype, c.glob(split))
		if c.Layout.MaskFiles {
			list(split+"_masks", formats.Bool, formats.MaskPath(c.glob(split)))
		}
	}
	return text
}

// glob matches the shards of a split.
func (c *Corpus) glob(split string) string {
	return path.Join(escapeGlob(c.Dir), formats.ByName[c.Format].Path(c.Layout, split, formats.Any))
}

func (c *Corpus) paths(split string) (paths []string) {
	for _, shard := range c.Shards[split] {
		paths = append(paths, path.Join(c.Dir, shard.Path))
	}
	return paths
}
