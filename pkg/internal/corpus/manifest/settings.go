package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/trainers"
)

// The ways to fill rows.
const (
	Concat  = "concat"
	BestFit = "best-fit"
)

// What becomes of a document that is longer than a row.
const (
	Split    = "split"
	Drop     = "drop"
	Truncate = "truncate"
)

// Whose delimiters the documents get.
const (
	InputDelimiters   = "input"
	TrainerDelimiters = "trainer"
)

// maxSeqLen is a guard against --seq-len 2B: rows are filled in memory.
const maxSeqLen = 1 << 24

// Settings shape a corpus. They are recorded as they were given, so that merge
// can apply them again. A zero field leaves the choice to the format.
type Settings struct {
	// Format may be the name of a trainer, which WithDefaults moves to Trainer.
	Format      string `json:"format,omitempty"`
	Name        string `json:"name,omitempty"`
	Dtype       string `json:"dtype,omitempty"`
	ShardTokens int64  `json:"shard_tokens,omitempty"`
	SeqLen      int64  `json:"seq_len,omitempty"`
	// Pack is "concat" or "best-fit".
	Pack string `json:"pack,omitempty"`
	Pad  bool   `json:"pad,omitempty"`
	// ValFraction of the documents go to validation, by a hash under Seed.
	ValFraction float64 `json:"val_fraction,omitempty"`
	Seed        int64   `json:"seed,omitempty"`
	// TokenizerName is what nanotron or Megatron-LM will load its tokenizer by.
	TokenizerName string `json:"tokenizer_name,omitempty"`
	// Overlong is "split", "drop" or "truncate". Empty drops a document that has a mask, and splits any other.
	Overlong string `json:"overlong,omitempty"`
	// Trainer is the one that the files have to be right for. Another Format than its own overrules it.
	Trainer string `json:"trainer,omitempty"`
	// Delimiters is "input" or "trainer". Empty is "trainer" if there is a Trainer, and else "input" with warnings.
	Delimiters string `json:"delimiters,omitempty"`
}

// WithDefaults spells out the format, the trainer and the way to fill rows.
func (s Settings) WithDefaults() Settings {
	if trainers.ByName(s.Format) != nil {
		s.Trainer = s.Format
		s.Format = ""
	}
	if t := trainers.ByName(s.Trainer); t != nil {
		s.Format = cmp.Or(s.Format, t.Facts().Format)
		if s.Format != t.Facts().Format {
			s.Trainer = ""
		}
	}
	s.Format, s.Pack = cmp.Or(s.Format, formats.Names[0]), cmp.Or(s.Pack, Concat)
	if format := formats.ByName[s.Format]; s.Pack == BestFit && (format == nil || !format.Rules().Table) {
		s.Pad = true
	}
	return s
}

var validName = regexp.MustCompile(`^([\pL\pN_][\pL\pM\pN_.+=-]*)?$`)

// Check refuses settings that are wrong whatever the input.
func (s Settings) Check() error {
	s = s.WithDefaults()
	format := formats.ByName[s.Format]
	switch {
	case format == nil:
		names := slices.Concat(formats.Names, trainers.Names())
		return fmt.Errorf("--format takes %s, not %q%s", strings.Join(names, "|"), s.Format, human.Suggest(s.Format, names))
	case s.Trainer != "" && trainers.ByName(s.Trainer) == nil:
		return fmt.Errorf("there is no trainer %q", s.Trainer)
	case !slices.Contains([]string{"", InputDelimiters, TrainerDelimiters}, s.Delimiters):
		return fmt.Errorf("--delimiters takes %s|%s, not %q", InputDelimiters, TrainerDelimiters, s.Delimiters)
	case s.Pack != Concat && s.Pack != BestFit:
		return fmt.Errorf("--pack takes %s|%s, not %q", Concat, BestFit, s.Pack)
	case s.Dtype != "" && !slices.Contains(format.Rules().Dtypes, formats.Dtype(s.Dtype)):
		return fmt.Errorf("the loader of --format %s reads %v, not --dtype %s", s.Format, format.Rules().Dtypes, s.Dtype)
	case !validName.MatchString(s.Name) || len(s.Name) > 200:
		return fmt.Errorf("--name is the start of a file's name: use up to 200 letters, digits and _.+=- for it, not %q", s.Name)
	case !(s.ValFraction >= 0 && s.ValFraction < 1):
		return fmt.Errorf("--val-fraction takes a number from 0 to below 1, such as 0.002 or 0.2%%, not %v", s.ValFraction)
	case s.SeqLen < 0 || s.SeqLen > maxSeqLen:
		return fmt.Errorf("--seq-len takes at most %d", maxSeqLen)
	case !slices.Contains([]string{"", Split, Drop, Truncate}, s.Overlong):
		return fmt.Errorf("--overlong takes %s|%s|%s, not %q", Split, Drop, Truncate, s.Overlong)
	case s.Overlong != "" && s.SeqLen == 0:
		return errors.New("--overlong is about documents longer than a row: give its length with --seq-len")
	case (s.Pad || s.Pack == BestFit) && s.SeqLen == 0:
		return errors.New("--pad and --pack best-fit fill rows: give their length with --seq-len")
	case s.ShardTokens < 0 || s.ShardTokens > 0 && s.ShardTokens < s.Row():
		return fmt.Errorf("--shard-tokens must hold a row of %d tokens", s.Row())
	case s.TokenizerName != "" && !slices.ContainsFunc(s.Trainers(), loadsTokenizer):
		return errors.New("--tokenizer-name is for --format nanotron, megatron and megatron-lm")
	case s.Trainer != "":
		return cmp.Or(trainers.ByName(s.Trainer).Check(s.Layout()), format.Check(s.Layout()))
	}
	return format.Check(s.Layout())
}

func loadsTokenizer(t trainers.Trainer) bool { return t.Facts().LoadsTokenizer }

// Trainers is the Trainer, or else all that load the Format.
func (s Settings) Trainers() []trainers.Trainer {
	if t := trainers.ByName(s.Trainer); t != nil {
		return []trainers.Trainer{t}
	}
	return trainers.Of(s.Format)
}

// TrainerFacts are those of the Trainer, and zero without one.
func (s Settings) TrainerFacts() trainers.Facts {
	if t := trainers.ByName(s.Trainer); t != nil {
		return t.Facts()
	}
	return trainers.Facts{}
}

// FitsDelimiters reports whether documents get the delimiters that the first of Trainers looks for.
func (s Settings) FitsDelimiters() bool {
	return s.Delimiters == TrainerDelimiters || s.Delimiters == "" && s.Trainer != ""
}

// Row is the tokens in a row, or 0.
func (s Settings) Row() int64 {
	if s.SeqLen == 0 {
		return 0
	}
	return s.SeqLen + formats.ByName[s.Format].Rules().RowExtra
}

// Layout is what the format needs to know, before the tokenizer is.
func (s Settings) Layout() formats.Layout {
	return formats.Layout{
		Name: s.Name, Dtype: formats.Dtype(s.Dtype), SeqLen: s.SeqLen, HasVal: s.ValFraction > 0, Tokenizer: s.TokenizerName,
		ShardTokens: cmp.Or(s.ShardTokens, formats.ByName[s.Format].Rules().ShardTokens), Extra: s.TrainerFacts().Extra,
	}
}
