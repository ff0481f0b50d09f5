// Package trainers knows the programs that load a corpus: where each looks for
// documents, what it assumes of a vocabulary, and how it is pointed at the files.
// Package formats knows the files themselves. docs/formats.md is the manual of both.
package trainers

import (
	"slices"

	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/tokstream"
)

// Trainer is one program that loads a corpus.
type Trainer interface {
	Facts() Facts
	// Check refuses a layout that its format allows and that it cannot load. The Dtype may still be empty.
	Check(l formats.Layout) error
	// Delimit returns the header of documents that it would find, and says why if it would miss those of h.
	// If other delimiters cannot help, it returns h with the reason. The id configuredEOS may be None.
	Delimit(h tokstream.Header, configuredEOS int64) (want tokstream.Header, why string)
	// Doubt is a warning about the tokenizer, or "". l is as the user gave it. named says that --format named this trainer.
	Doubt(l formats.Layout, h tokstream.Header, named bool) string
	// Extra is the content of the file that its Facts name, or nil if these documents need none.
	Extra(h tokstream.Header) []byte
	// Review returns warnings about a finished corpus.
	Review(c *Corpus) []string
	// Paste returns the lines that point it at c, and a sentence that says where they go.
	Paste(c *Corpus) (where string, lines []string)
}

// Facts are what holds of a trainer whatever the corpus.
type Facts struct {
	// Name is its name under --format, and Format that of its files.
	Name, Format string
	// NeedsVal says that it does not start without a validation split.
	NeedsVal bool
	// IgnoresMasks says that it would train on every token, though its format keeps masks.
	IgnoresMasks bool
	// LoadsTokenizer says that it loads the tokenizer by name, and takes the EOS from its tokenizer_config.json.
	LoadsTokenizer bool
	// NotInPath is what its loader takes for syntax in a folder's path, however that is quoted.
	NotInPath string
	// Extra names a file that it reads beside the shards, if that is there.
	Extra string
}

// all has the trainers of each format together, and first the one that the format is named for.
var all = []Trainer{nanoGPT{}, llmC{}, modded{}, buildNanoGPT{}, olmoCore{}, megatron{}, nanotron{}, trl{}, axolotl{}}

// Names lists the trainers whose names are not those of formats too.
func Names() (names []string) {
	for _, t := range all {
		if name := t.Facts().Name; formats.ByName[name] == nil {
			names = append(names, name)
		}
	}
	return names
}

// ByName returns the trainer that has one of Names, or nil.
func ByName(name string) Trainer {
	i := slices.IndexFunc(all, func(t Trainer) bool { return t.Facts().Name == name })
	if i < 0 || formats.ByName[name] != nil {
		return nil
	}
	return all[i]
}

// Of returns the trainers that load a format.
func Of(format string) []Trainer {
	return slices.DeleteFunc(slices.Clone(all), func(t Trainer) bool { return t.Facts().Format != format })
}

// easy is the part of a Trainer that takes whatever its format allows.
type easy struct{}

func (easy) Check(formats.Layout) error                          { return nil }
func (easy) Doubt(formats.Layout, tokstream.Header, bool) string { return "" }
func (easy) Extra(tokstream.Header) []byte                       { return nil }
func (easy) Review(*Corpus) []string                             { return nil }

func (easy) Delimit(h tokstream.Header, _ int64) (tokstream.Header, string) { return h, "" }
