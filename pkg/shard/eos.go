package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tokpipe/pkg/internal/corpus/trainers"
	"tokpipe/pkg/internal/tokconfig"
	"tokpipe/pkg/tokenizer"
	"tokpipe/pkg/tokstream"
)

// lookupTimeout keeps a machine without a network from waiting out all the Hub's retries for the sake of a warning.
const lookupTimeout = 15 * time.Second

// findEOS returns the id of the eos_token that transformers would give the tokenizer that s names, or else h.
// It is None if the config names none, or if all that is known is the base name that a stream keeps of a local path.
func findEOS(ctx context.Context, s Settings, h tokstream.Header, warn func(string)) (int64, error) {
	const none = tokstream.None
	name := cmp.Or(s.TokenizerName, h.Tokenizer)
	isGiven := s.TokenizerName != ""
	_, err := os.Stat(filepath.Join(name, "tokenizer.json"))
	isFolder := err == nil
	switch {
	case strings.TrimPrefix(name, "openai-community/") == "gpt2" && !isFolder && h.VocabSize == 50257:
		return int64(h.MaxID), nil // Its config names none, and its one special token is its last.
	case isFolder && isGiven && !filepath.IsAbs(name):
		warn(fmt.Sprintf("the trainer will look for the folder %q from where it runs: give --tokenizer-name an absolute path", name))
	case isFolder || trainers.IsHubName(name):
	case isGiven:
		return none, fmt.Errorf("%q is no folder with a tokenizer.json, and no Hub id with an owner", name)
	default:
		return none, nil
	}
	if !s.FitsDelimiters() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, lookupTimeout, errors.New("the Hub does not answer"))
		defer cancel()
	}
	t, err := tokenizer.Load(ctx, name, tokenizer.Options{})
	if isFolder && !isGiven && (err != nil || t.SHA256() != h.SHA256) { // The folder only happens to have that name.
		return none, nil
	}
	if err != nil {
		return none, err
	}
	if t.VocabSize() != h.VocabSize {
		return none, fmt.Errorf("%s has %d tokens, and the tokenizer of these ids has %d", name, t.VocabSize(), h.VocabSize)
	}
	config, err := tokconfig.Read(func(file string) ([]byte, error) { return t.ReadBeside(ctx, file) })
	if err != nil {
		return none, fmt.Errorf("%s: %w", name, err)
	}
	if config.Missing != nil && !isFolder { // Offline, a file that is in no cache looks like one that the repo lacks.
		return none, fmt.Errorf("%s: %w", name, config.Missing)
	}
	specials, err := config.Specials()
	if err != nil {
		return none, fmt.Errorf("%s: %w", name, err)
	}
	eos := specials.Named["eos_token"].Content
	id, ok := t.ID(eos)
	switch {
	case eos == "":
		return none, nil
	case !ok || id > h.MaxID:
		return none, fmt.Errorf("%s: the eos_token %q of %s is not in the vocabulary", name, eos, tokconfig.File)
	}
	return int64(id), nil
}
