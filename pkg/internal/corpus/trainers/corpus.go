package trainers

import (
	"path"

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
