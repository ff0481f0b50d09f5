package trainers

import (
	"fmt"
	"path/filepath"
	"strings"

	"tokpipe/pkg/internal/hubname"
	"tokpipe/pkg/tokstream"
)

// This file is for the trainers that hand a name to transformers' AutoTokenizer.

// IsHubName reports whether a tokenizer's name is owner/name, with or without a revision and a path.
// A token stream keeps only the last part of a local path, which has no slash.
func IsHubName(name string) bool { return strings.Contains(name, "/") && !hubname.LooksLikePath(name) }

// isBaseName reports whether a stream's name for its tokenizer is only the last part of a local path.
func isBaseName(name string) bool { return !loadsAnywhere(name) && !IsHubName(name) }

// loadsAnywhere reports whether AutoTokenizer finds a name from any folder.
func loadsAnywhere(name string) bool {
	return name == "gpt2" || filepath.IsAbs(name) || IsHubName(name) && !strings.ContainsAny(name, "@:")
}

// tokenizerToLoad is the name to paste, which may be one that the user has to replace.
func tokenizerToLoad(c *Corpus) string {
	if c.Layout.Tokenizer != c.Header.Tokenizer || loadsAnywhere(c.Layout.Tokenizer) {
		return c.Layout.Tokenizer
	}
	return "TOKENIZER"
}

// delimitByConfig is the Delimit of such a trainer. does says what it does at an EOS.
func delimitByConfig(h tokstream.Header, configuredEOS int64, does string) (tokstream.Header, string) {
	switch {
	case !isKnown(h):
		return h, ""
	case configuredEOS != tokstream.None && (!h.AddedEOS || h.EOS != configuredEOS):
		last := h.EOS
		if !h.AddedEOS {
			last = tokstream.None
		}
		return withEOS(h, configuredEOS), fmt.Sprintf("%s at the id %d, the eos_token of tokenizer_config.json, and these end with %s",
			does, configuredEOS, describeID(last))
	case !h.AddedEOS:
		return withEOS(h, h.EOS), does + " at the tokenizer's EOS, and these end with no delimiter"
	}
	return h, ""
}
