package trainers

import (
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/internal/corpus/formats"
)

// Paste is the text that points a trainer at a corpus.
type Paste struct {
	// Trainer is its name under --format, or "python" for a loop of one's own.
	Trainer string `json:"trainer"`
	// Where says in words where Text goes, and what else the trainer needs.
	Where string `json:"where"`
	Text  string `json:"text"`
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
		if bad := t.Facts().NotInPath; bad != "" && strings.Contains(c.Dir, bad) {
			where += " It cannot open a path with " + bad + " in it: move the folder."
		}
		pastes = append(pastes, Paste{Trainer: t.Facts().Name, Where: where, Text: strings.Join(lines, "\n") + "\n"})
	}
	if pastes == nil {
		pastes = []Paste{{Trainer: "python", Where: "For a training loop of your own, these are the shards.", Text: ownLoop(c)}}
	}
	return pastes
}
