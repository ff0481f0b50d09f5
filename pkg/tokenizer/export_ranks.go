package tokenizer

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/regex"
	"tokpipe/pkg/internal/split"
)

// Ranks returns the tokenizer as a tiktoken rank file, and the content of the
// file X.json that belongs beside the rank file X: its "pattern" and its
// "special_tokens". It fails if tiktoken would give other ids for some text.
func (t *Tokenizer) Ranks() (ranks, settings []byte, err error) {
	_, file, err := t.origin.load()
	if err != nil {
		return nil, nil, err
	}
	tokens, beside, err := asRanks(file.File)
	if err != nil {
		return nil, nil, fmt.Errorf("%s cannot be a rank file: %w", t.Name(), err)
	}
	for id, token := range tokens {
		if token != "" {
			ranks = fmt.Appendf(base64.StdEncoding.AppendEncode(ranks, []byte(token)), " %d\n", id)
		}
	}
	settings, err = jsonx.MarshalIndent(beside)
	return ranks, settings, err
}

// asRanks returns the bytes of each ranked token by id.
func asRanks(file *engine.File) (tokens []string, beside sidecar, err error) {
	if beside.Pattern, err = tiktokenPattern(&file.Spec); err != nil {
		return nil, beside, err
	}
	if beside.Specials, err = tiktokenSpecials(&file.Spec); err != nil {
		return nil, beside, err
	}
	tokens = make([]string, file.Vocab.Len())
	for id := range tokens {
		raw, _ := engine.AppendStoodFor(nil, file.Vocab.Token(uint32(id)))
		tokens[id] = string(raw)
	}
	// A special token has a rank only if plain text can give its id.
	merged := make([]bool, len(tokens))
	for _, m := range file.Merges {
		merged[m.Result] = true
	}
	isOnePiece := onePiece(beside.Pattern)
	for _, a := range file.Added {
		reachable := file.Tiktoken || merged[a.ID] || len(tokens[a.ID]) == 1 || file.Model.IgnoreMerges && isOnePiece(tokens[a.ID])
		if a.New || !reachable {
			tokens[a.ID] = ""
		}
	}
	if !file.Tiktoken {
		err = checkMerges(tokens, file.Merges, file.Model.IgnoreMerges)
	}
	return tokens, beside, err
}

// onePiece returns a test of whether one of tiktoken's patterns leaves a text whole.
func onePiece(pattern string) func(text string) bool {
	re, err := regex.Compile(pattern, regex.Tiktoken)
	return func(text string) bool {
		return err == nil && utf8.ValidString(text) && slices.Equal(re.NewMatcher().AppendMatches(nil, []byte(text)), []int{0, len(text)})
	}
}

// tiktokenPattern returns the one regex that does all that spec does before the merges.
func tiktokenPattern(spec *engine.Spec) (string, error) {
	if spec.Tiktoken {
		return rankPattern(spec), nil
	}
	steps := spec.PreTokenizer.Steps()
	endsInBytes := len(steps) > 0 && steps[len(steps)-1].Type == "ByteLevel"
	if spec.Model.Type != "BPE" || spec.Model.Prefix+spec.Model.Suffix != "" || !endsInBytes {
		return "", errors.New("it is not byte-level BPE")
	}
	if normalizers := spec.Normalizer.Steps(); len(normalizers) > 0 {
		return "", fmt.Errorf("it normalizes text (%s), which tiktoken never does", normalizers[0].Type)
	}
	byteLevel, steps := steps[len(steps)-1], steps[:len(steps)-1]
	if byteLevel.AddPrefixSpace == nil || *byteLevel.AddPrefixSpace {
		return "", errors.New("it puts a space before each text, which tiktoken never does")
	}
	if byteLevel.UseRegex == nil || *byteLevel.UseRegex {
		steps = append(steps, engine.Component{Type: "Split", Pattern: engine.Pattern{Regex: &split.GPT2.Regex}, Behavior: "Isolated"})
	}
	if len(steps) == 0 {
		return `[\s\S]+`, nil
	}
	step := steps[0]
	dropsGaps := step.Behavior == "Removed" && step.Invert
	isOneRegex := len(steps) == 1 && step.Type == "Split" && step.Pattern.Regex != nil
	if !isOneRegex || step.Behavior != "Isolated" && !dropsGaps {
		return "", errors.New("its pre-tokenizer is more than one regex whose matches are the pieces")
	}
	if known := split.ByRegex(*step.Pattern.Regex); known != nil {
		return cmp.Or(known.Tiktoken, known.Regex), nil
	}
	pattern, err := translate(*step.Pattern.Regex, regex.Oniguruma, regex.Tiktoken)
	if err != nil {
		return "", err
	}
	// Compile refuses a counted repeat of anything that can be empty, so repeating the pattern tests for that.
	if _, err := regex.Compile(fmt.Sprintf(`(?:(?:%s)|x){2}`, pattern), regex.Tiktoken); err != nil {
		return "", errors.New("its pattern can give an empty match, which tiktoken cannot encode")
	}
	if !dropsGaps { // tiktoken would drop what the pattern does not match
		pattern = fmt.Sprintf(`(?:%s)|(?:(?!%[1]s)[\s\S])+`, pattern)
	}
	return pattern, nil
}

func tiktokenSpecials(spec *engine.Spec) (map[string]uint32, error) {
	specials := map[string]uint32{}
	for _, a := range spec.Added {
		if !a.Special {
			return nil, fmt.Errorf("%q is an added token that is not special, and tiktoken has none such", a.Content)
		}
		if a.LStrip || a.RStrip || a.SingleWord {
			return nil, fmt.Errorf("the special token %q depends on the text around it, which in tiktoken none does", a.Content)
		}
		specials[a.Content] = a.ID
	}
	sorted := slices.Sorted(maps.Keys(specials))
	for i := 1; i < len(sorted) && !spec.Tiktoken; i++ {
		if strings.HasPrefix(sorted[i], sorted[i-1]) {
			return nil, fmt.Errorf("the special token %q starts with %q, and tiktoken may take either", sorted[i], sorted[i-1])
		}
	}
	return specials, nil
}

// checkMerges proves that tiktoken's rule gives the ids that the merges give.
//
// tiktoken joins any two neighbours that spell a token, the lowest id first.
// Text between two token edges merges as it would alone. So it is enough that
// each token's own text never ends as two tokens, and that the merges which
// finish the tokens are in the order of their ids.
func checkMerges(tokens []string, merges []bpe.Merge, wholePieces bool) error {
	mergeAlone, err := bpe.MergeAlone(tokens, merges)
	if err != nil {
		return err
	}
	var lastRank uint32
	for _, token := range tokens {
		if len(token) < 2 {
			continue
		}
		switch parts, rank := mergeAlone(token); {
		case parts == 2 || parts > 2 && !wholePieces:
			return fmt.Errorf("its merges never make the token %q, but tiktoken would", token)
		case parts == 1 && rank < lastRank:
			return fmt.Errorf("its ids are not in the order of its merges (at %q), and a rank is both", token)
		case parts == 1:
			lastRank = rank
		}
	}
	return nil
}
