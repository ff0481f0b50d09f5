package tokenize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tokpipe/pkg/internal/tokconfig"
	"tokpipe/pkg/tokstream"
)

// separator ends the texts of BERT and its like, which have no EOS.
const separator = "[SEP]"

// findDelimiters sets the EOS and the pad token of the header. It goes by the usual spellings first.
// Only if they do not settle the EOS does the configuration count, which may then be downloaded. So a
// header does not depend on what a cache happens to hold, and is the one that earlier releases wrote.
func (s *Scheme) findDelimiters(ctx context.Context) (err error) {
	if id, ok := s.t.PadID(); ok {
		s.header.Pad = int64(id)
	}
	spelled := slices.DeleteFunc(tokconfig.Usual("eos_token"), func(spelling string) bool { return !s.added[spelling].Special })
	switch {
	case s.rules.EOS != "" && s.rules.NoEOS:
		return errors.New("--eos and --no-eos exclude each other")
	case s.rules.EOS != "":
		s.header.EOS, err = s.find("--eos", s.rules.EOS)
		return err
	case len(spelled) == 1:
		s.header.EOS = int64(s.added[spelled[0]].ID)
		return nil
	case s.rules.NoEOS:
		return nil
	}
	if err := s.useConfig(ctx, len(spelled) == 0); err != nil {
		return fmt.Errorf("%s: %w; or name the token that ends a document with --eos, or pass --no-eos", s.t.Name(), err)
	}
	switch {
	case s.header.EOS != tokstream.None:
		return nil
	case len(spelled) > 1:
		return fmt.Errorf("%s could end a document with %s; choose with --eos, or pass --no-eos (%s)",
			s.t.Name(), strings.Join(spelled, " or "), s.listSpecials())
	}
	return fmt.Errorf("%s has no usual token to end a document, and no %s names one; name one with --eos, or pass --no-eos (%s)",
		s.t.Name(), tokconfig.File, s.listSpecials())
}

// useConfig sets the EOS, and the pad token if there is none yet, as far as a file names them.
func (s *Scheme) useConfig(ctx context.Context, orSeparator bool) error {
	config, err := tokconfig.Read(func(name string) ([]byte, error) { return s.t.ReadBeside(ctx, name) })
	if err != nil {
		return err
	}
	specials, err := config.Specials()
	if err != nil {
		return err
	}
	if pad := specials.Named["pad_token"].Content; pad != "" && s.header.Pad == tokstream.None {
		if id, ok := s.t.ID(pad); ok {
			s.header.Pad = int64(id)
		}
	}
	if eos := specials.Named["eos_token"].Content; eos != "" {
		id, ok := s.t.ID(eos)
		if !ok {
			return fmt.Errorf("%s names the EOS %.80q, which is not a token; mend that", tokconfig.File, eos)
		}
		s.header.EOS = int64(id)
		return nil
	}
	if id, ok := s.t.NamedID("eos_token"); ok {
		s.header.EOS = int64(id)
		return nil
	}
	if token := s.added[cmp.Or(specials.Named["sep_token"].Content, separator)]; token.Special && orSeparator {
		s.header.EOS = int64(token.ID)
	}
	return nil
}

// warnOfDisagreement says in one line where the configuration names other tokens than those that were chosen unasked.
func (s *Scheme) warnOfDisagreement() {
	if s.rules.NoEOS || s.rules.EOS != "" {
		return
	}
	var theirs, ours []string
	cure := ""
	if id, ok := s.t.NamedID("eos_token"); ok && int64(id) != s.header.EOS {
		theirs = append(theirs, "the EOS "+s.t.Piece(id))
		ours = append(ours, "documents end with "+s.t.Piece(uint32(s.header.EOS)))
		cure = "; choose with --eos"
	}
	padding := s.header.Pad
	if padding == tokstream.None {
		padding = s.header.EOS
	}
	if id, ok := s.t.NamedID("pad_token"); ok && int64(id) != padding {
		theirs = append(theirs, "the pad token "+s.t.Piece(id))
		ours = append(ours, "padding is "+s.t.Piece(uint32(padding)))
	}
	if len(theirs) > 0 {
		s.warn("the configuration of %s names %s, but by the usual spellings %s%s", s.t.Name(), strings.Join(theirs, " and "), strings.Join(ours, " and "), cure)
	}
}
