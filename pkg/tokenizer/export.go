package tokenizer

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/bpejson"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/regex"
	"tokpipe/pkg/internal/split"
)

// UnknownID is the token that stands for what the vocabulary cannot spell, if there is one.
func (t *Tokenizer) UnknownID() (id uint32, ok bool) {
	if unknown := t.spec.Model.UnknownToken; unknown != nil {
		return t.ID(*unknown)
	}
	if t.spec.Model.Type == "BPE" {
		return 0, false
	}
	return t.ID("<unk>") // a Unigram file gives only its id, so we look for the usual spelling
}

// JSON returns the tokenizer as a tokenizer.json that gives the same ids. One that was loaded from such a
// file keeps its bytes. If the rules of Hugging Face differ for some texts, Options.Warn is told which.
func (t *Tokenizer) JSON() ([]byte, error) {
	_, file, err := t.origin.load()
	switch {
	case err != nil:
		return nil, err
	case file.json != nil:
		return file.json, nil
	case file.pieces == nil:
		return t.ranksAsJSON(file.File)
	}
	out, err := exportPieces(file)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be a tokenizer.json: %w", t.Name(), err)
	}
	if len(out.caveats) > 0 {
		t.warn("as a tokenizer.json, %s follows the rules of Hugging Face, which may give other ids for %s", t.Name(), strings.Join(out.caveats, "; and for "))
	}
	return out.Marshal()
}

func (t *Tokenizer) ranksAsJSON(file *engine.File) (_ []byte, err error) {
	out := bpejson.Tokenizer{Added: file.Added, DropGaps: true, IgnoreMerges: true, Tokens: make([]string, file.Vocab.Len())}
	isAlias := func(a added.Token) bool { return a.New && file.Vocab.Token(a.ID) != a.Content }
	if i := slices.IndexFunc(file.Added, isAlias); i >= 0 {
		t.warn("a tokenizer.json has one spelling for an id, so %s is left out", file.Added[i].Content)
		out.Added = slices.DeleteFunc(slices.Clone(file.Added), isAlias)
	}
	pattern := rankPattern(&file.Spec)
	if known := split.ByTiktoken(pattern); known != nil {
		out.Regex, out.DropGaps = known.Regex, false
	} else if out.Regex, err = translate(pattern, regex.Tiktoken, regex.Oniguruma); err != nil {
		return nil, fmt.Errorf("%s cannot be a tokenizer.json: %w", t.Name(), err)
	}
	for id := range out.Tokens {
		out.Tokens[id] = file.Vocab.Token(uint32(id))
	}
	// The specials go into the vocabulary, since only there can ids have gaps.
	isOnePiece := onePiece(pattern)
	for _, a := range file.Added {
		raw, ok := engine.AppendStoodFor(nil, a.Content)
		if a.New && ok && isOnePiece(string(raw)) {
			return nil, fmt.Errorf("%s cannot be a tokenizer.json: plain text would give the id of the special token %q", t.Name(), a.Content)
		}
	}
	slices.SortStableFunc(file.Merges, func(a, b bpe.Merge) int { return int(a.Rank) - int(b.Rank) })
	out.Merges = file.Merges
	return out.Marshal()
}

// rankPattern is the pattern of a tokenizer that was read from a rank file.
func rankPattern(spec *engine.Spec) string { return *spec.PreTokenizer.Steps()[0].Pattern.Regex }

var (
	// atom is an escape, a class without nesting, or one character, with an interval and a + if they follow.
	atom = regexp.MustCompile(`(?s)(\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.)(\{\d*,?\d*\}\+)?`)

	anchors = map[regex.Dialect]*strings.Replacer{
		regex.Tiktoken:  strings.NewReplacer("^", `\A`, "$", `\z`),
		regex.Oniguruma: strings.NewReplacer("$", `(?m:$)`),
	}
)

// translate spells a pattern in the other dialect. The rewriting is only a
// guess; what proves it right is that both compile to the same program.
func translate(pattern string, from, to regex.Dialect) (string, error) {
	want, err := regex.Compile(pattern, from)
	if err != nil {
		return "", err
	}
	rewritten := atom.ReplaceAllStringFunc(pattern, func(item string) string {
		switch parts := atom.FindStringSubmatch(item); {
		case parts[2] != "" && from == regex.Tiktoken:
			return "(?>" + strings.TrimSuffix(item, "+") + ")"
		case parts[2] != "":
			return "(?:" + strings.TrimSuffix(item, "+") + ")+"
		case len(item) == 1:
			return anchors[from].Replace(item)
		}
		return item
	})
	for _, guess := range []string{pattern, rewritten} {
		if got, err := regex.Compile(guess, to); err == nil && reflect.DeepEqual(got, want) {
			return guess, nil
		}
	}
	return "", fmt.Errorf(`the pattern %#.200q means one thing to tiktoken and another to Hugging Face; spell out any \w, \b, ^ or (?i) in it`, pattern)
}
