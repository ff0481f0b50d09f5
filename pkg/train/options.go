package train

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/regex"
	"tokpipe/pkg/internal/split"
	"tokpipe/pkg/internal/wordcache"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/tokenizer"
)

const (
	defaultVocabSize    = 32768
	defaultMinFrequency = 2
	defaultSpecial      = "<|endoftext|>"
)

// Options say what to learn, and from how much. The zero value has the defaults.
type Options struct {
	// VocabSize counts specials, words and the 256 bytes too, or all ids of Base. 0 means 32,768.
	VocabSize int
	// MinFrequency is the lowest count of a pair that is merged. 0 means 2.
	MinFrequency int64
	// MaxTokenLength, unless 0, is strict as in Hugging Face's trainer: tokens
	// are shorter than this many bytes, but two single bytes may always merge.
	MaxTokenLength int

	// Base, if not nil, is a BPE tokenizer to go on from. It keeps its ids, its normalizer, and
	// its split unless another is given. The Specials and Words that it lacks take the next ids.
	Base *tokenizer.Tokenizer
	// KeepASCII adds no merge to Base that would change the ids of ASCII text.
	KeepASCII bool
	// NewTokens, if not nil, is where Train lists the tokens that Base lacks, a JSON object a line.
	NewTokens io.Writer

	// Split names a pattern, and SplitRegex spells one in the dialect of
	// tokenizer.json. With neither, it is gpt2.
	Split, SplitRegex string
	// Normalize lists steps in order: "nfc" or "lowercase".
	Normalize []string

	// Specials take the first ids. With none, and no Base or EOS, there is <|endoftext|>.
	Specials []string
	// Unknown is the model's unknown token. It is added to Specials if they lack it.
	Unknown string
	// Words take the ids after Specials, and are each one id in any text.
	Words []string

	// EOS, BOS and Pad are for TrainFolder, and are added to Specials if they lack them.
	// One that is empty is what Base names, or else is known by its spelling.
	EOS, BOS, Pad string
	// ChatTemplate is for TrainFolder. It names a file, or is SynthgenTemplate.
	ChatTemplate string

	// MaxDocs and MaxBytes, unless 0, end the input with the document that reaches them.
	MaxDocs, MaxBytes int64
	// MaxPieceLength, unless 0, drops and counts each piece of more bytes.
	MaxPieceLength int
	// ByLine trains on each line by itself, ending included, as Hugging Face does with text files.
	ByLine bool

	// Field is where a record's document is. Empty means "text".
	Field string
	Read  jsonl.ReadOptions
	Jobs  int
	// Progress is told what Train sends to package progress, which is the general way to listen.
	Progress func(Progress)
	Warn     func(string)
}

// Progress is how far training has come: first in bytes of input, and once
// Merging in entries of the vocabulary. Total is 0 if it is not known.
type Progress struct {
	Merging     bool
	Done, Total int64
}

// Check reports options that Train would refuse.
func (o Options) Check() error {
	_, err := newTraining(o)
	return err
}

// training is Options that have been checked, with the defaults filled in.
type training struct {
	Options
	// added are the finished tokenizer's added tokens. Without a base they are the specials and words, by id.
	added       []added.Token
	normalizers []engine.Component

	// prepare sets the rest.
	base   *base // nil without Options.Base
	pieces *engine.Pieces
	// lastSplitter takes the pieces that come with no splitter.
	lastSplitter wordcache.Splitter
}

// normalizerTypes are the names of Options.Normalize, as a tokenizer.json spells them.
var normalizerTypes = map[string]string{"nfc": "NFC", "lowercase": "Lowercase"}

func newTraining(o Options) (*training, error) {
	p := &training{Options: o}
	p.VocabSize = cmp.Or(o.VocabSize, defaultVocabSize)
	p.MinFrequency = cmp.Or(o.MinFrequency, defaultMinFrequency)
	p.Jobs = max(o.Jobs, 1)
	if p.Warn == nil {
		p.Warn = func(string) {}
	}
	if min(o.MinFrequency, o.MaxDocs, o.MaxBytes, int64(o.MaxTokenLength), int64(o.MaxPieceLength)) < 0 {
		return nil, errors.New("a limit cannot be negative")
	}
	if p.VocabSize > bpe.NoID {
		return nil, fmt.Errorf("--vocab-size takes at most %s", human.Exact(bpe.NoID))
	}
	if err := p.reserve(); err != nil {
		return nil, err
	}
	if o.Base != nil {
		return p, p.checkForBase()
	}
	return p, p.checkForScratch()
}

func (p *training) checkForBase() error {
	if len(p.Normalize) > 0 || p.Unknown != "" {
		return errors.New("--base keeps its own normalizer and unknown token; leave out --normalize and --unk")
	}
	if taken := int(p.Base.MaxID()) + 1; p.VocabSize <= taken {
		return fmt.Errorf("--vocab-size counts the %s ids of %s too; for 8,000 more, write --vocab-size %d or +8k",
			human.Exact(int64(taken)), p.Base.Name(), taken+8000)
	}
	if p.Split == "" && p.SplitRegex == "" {
		return nil
	}
	return p.chooseSplit()
}

func (p *training) checkForScratch() error {
	if p.KeepASCII {
		return errors.New("--keep-ascii needs --base")
	}
	for _, name := range p.Normalize {
		if normalizerTypes[name] == "" {
			return fmt.Errorf("--normalize takes nfc or lowercase, once for each, not %q%s",
				name, human.Suggest(name, slices.Sorted(maps.Keys(normalizerTypes))))
		}
		p.normalizers = append(p.normalizers, engine.Component{Type: normalizerTypes[name]})
	}
	for _, token := range p.added {
		if err := checkDecodes(token); err != nil {
			return err
		}
	}
	if least := len(p.firstTokens()); p.VocabSize < least {
		return fmt.Errorf("--vocab-size %d is too small: the 256 bytes and the reserved tokens take %d", p.VocabSize, least)
	}
	return p.chooseSplit()
}

func (p *training) chooseSplit() error {
	if p.SplitRegex == "" {
		pattern := split.ByName(cmp.Or(p.Split, split.GPT2.Name))
		if pattern == nil {
			advice := cmp.Or(human.Suggest(p.Split, Splits()), "; a pattern of your own goes in --split-regex")
			return fmt.Errorf("--split takes %s, not %q%s", strings.Join(Splits(), "|"), p.Split, advice)
		}
		p.SplitRegex = pattern.Regex
		return nil
	}
	if p.Split != "" {
		return errors.New("give --split or --split-regex, not both")
	}
	if split.ByRegex(p.SplitRegex) != nil {
		return nil
	}
	if _, err := regex.Compile(p.SplitRegex, regex.Oniguruma); err != nil {
		return fmt.Errorf("--split-regex: %w", err)
	}
	return nil
}

// Splits lists the names that Options.Split takes.
func Splits() (names []string) { return split.Names() }
