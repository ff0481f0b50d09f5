package build

import (
	"fmt"

	"tokpipe/pkg/internal/corpus/manifest"
	"tokpipe/pkg/internal/corpus/trainers"
	"tokpipe/pkg/tokstream"
)

// fitTrainers returns the header under which documents made under h are to be stored.
// It warns of what the trainers would miss in them, and refuses what a trainer that was named cannot load.
func (b *Builder) fitTrainers(h tokstream.Header, warn func(string)) (tokstream.Header, error) {
	s := b.Manifest.Settings
	candidates := s.Trainers()
	if b.dir == nil || len(candidates) == 0 {
		return h, nil
	}
	first := candidates[0]
	settled := s.Layout()
	b.Manifest.FileFormat().Settle(&settled, h, func(string) {})
	if err := first.Check(settled); err != nil && s.Trainer != "" {
		return h, err
	}
	doubt := first.Doubt(s.Layout(), h, s.Trainer != "")
	if s.Trainer == "" && first.Facts().IgnoresMasks {
		b.doubtUnlessMasked = doubt
	} else if doubt != "" {
		warn(doubt)
	}
	if s.Delimiters == manifest.InputDelimiters {
		return h, nil
	}
	eos, err := b.configuredEOS(first, h, warn)
	if err != nil {
		return h, err
	}
	if s.FitsDelimiters() {
		want, why := first.Delimit(h, eos)
		if why != "" && want == h {
			return h, fmt.Errorf("%s; to write the documents as they are, pass --delimiters input", why)
		}
		h = want
	}
	for _, t := range candidates {
		want, why := t.Delimit(h, eos)
		if why == "" || t != first && t.Check(settled) != nil {
			continue
		}
		switch {
		case want == h:
		case t == first:
			why += ": pass --delimiters trainer"
		default:
			why += ": pass --format " + t.Facts().Name
		}
		warn(why + " (--delimiters input silences this)")
		break
	}
	return h, nil
}

// warnOfTrainers says what the trainers have against the finished corpus.
func (b *Builder) warnOfTrainers() {
	if b.doubtUnlessMasked != "" && !b.Manifest.Masked {
		b.cfg.Warn(b.doubtUnlessMasked)
	}
	loaded := b.Manifest.AsLoaded()
	loaded.Crowding = b.crowding
	for _, warning := range loaded.Warnings() {
		b.cfg.Warn(warning)
	}
}

// configuredEOS returns the EOS that t will take from the tokenizer's config, or None if that is unknown.
// Where the answer decides the bytes, a lookup that fails is an error.
func (b *Builder) configuredEOS(t trainers.Trainer, h tokstream.Header, warn func(string)) (int64, error) {
	s := b.Manifest.Settings
	isOfUse := s.FitsDelimiters() || b.Manifest.Part == nil
	if !t.Facts().LoadsTokenizer || !isOfUse || b.unknown {
		return tokstream.None, nil
	}
	eos, err := b.cfg.FindEOS(h, warn)
	const cure = "give its Hub id or folder with --tokenizer-name, or pass --delimiters input"
	switch {
	case err != nil && s.FitsDelimiters():
		return eos, fmt.Errorf("cannot learn which EOS the trainer will look for: %w; %s", err, cure)
	case err != nil:
		warn(fmt.Sprintf("cannot check which EOS the trainer will look for: %v (--delimiters input silences this)", err))
	case eos != tokstream.None || s.Delimiters != manifest.TrainerDelimiters:
	case s.TokenizerName != "":
		return eos, fmt.Errorf("%s has no tokenizer_config.json with an eos_token: add one, or pass --delimiters input", s.TokenizerName)
	default:
		return eos, fmt.Errorf("no tokenizer_config.json with an eos_token is known for %q: %s", h.Tokenizer, cure)
	}
	return eos, nil
}
