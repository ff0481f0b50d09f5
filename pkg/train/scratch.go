package train

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tokpipe/pkg/internal/bpe"
	"tokpipe/pkg/internal/bpejson"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/train/internal/merge"
)

// scratchSpec is what a tokenizer that is learned from nothing does before its merges.
func (p *training) scratchSpec() *engine.Spec {
	return &engine.Spec{
		Model:        engine.ModelSpec{Type: "BPE"},
		Added:        p.added,
		Normalizer:   &engine.Component{Type: "Sequence", Normalizers: p.normalizers},
		PreTokenizer: p.preTokenizer(),
	}
}

func (p *training) preTokenizer() *engine.Component {
	return &engine.Component{Type: "Sequence", PreTokenizers: []engine.Component{
		{Type: "Split", Pattern: engine.Pattern{Regex: &p.SplitRegex}, Behavior: "Isolated"},
		{Type: "ByteLevel", AddPrefixSpace: new(false), UseRegex: new(false)},
	}}
}

// learnFromScratch returns the tokenizer.json.
func (p *training) learnFromScratch(ctx context.Context, parts []merge.Words, stats *Stats) ([]byte, error) {
	learned, err := merge.Learn(ctx, parts, merge.Config{
		Tokens: p.firstTokens(), VocabSize: p.VocabSize, MinCount: p.MinFrequency, LengthLimit: p.MaxTokenLength,
	})
	if err != nil {
		return nil, err
	}
	stats.VocabSize = len(learned.Tokens)
	stats.Merges = len(learned.Merges)
	p.warnOfReachable(learned.Tokens, learned.Merges)
	return p.marshal(learned.Tokens, learned.Merges)
}

// firstTokens is the vocabulary before any merge, as bytes. An added token that
// merges cannot spell is empty.
func (p *training) firstTokens() (tokens []string) {
	taken := map[string]bool{}
	for _, token := range p.added {
		raw, _ := engine.AppendStoodFor(nil, token.Content)
		tokens, taken[string(raw)] = append(tokens, string(raw)), true
	}
	for b := range 256 {
		if token := string([]byte{byte(b)}); !taken[token] {
			tokens = append(tokens, token)
		}
	}
	slices.SortFunc(tokens[len(p.added):], func(a, b string) int { return strings.Compare(spell(a), spell(b)) })
	return tokens
}

// spell writes bytes as a tokenizer.json does.
func spell(raw string) string { return string(engine.AppendStandIns(nil, []byte(raw))) }

func (p *training) marshal(tokens []string, merges []bpe.Merge) ([]byte, error) {
	file := bpejson.Tokenizer{Added: p.added, Normalizers: p.normalizers, Regex: p.SplitRegex, Merges: merges, Unknown: p.Unknown}
	for _, token := range p.added {
		file.Tokens = append(file.Tokens, token.Content)
	}
	for _, token := range tokens[len(p.added):] {
		file.Tokens = append(file.Tokens, spell(token))
	}
	return file.Marshal()
}

// warnOfReachable warns of special tokens that are no safer than text.
func (p *training) warnOfReachable(tokens []string, merges []bpe.Merge) {
	merged := make([]bool, len(tokens))
	for _, m := range merges {
		merged[m.Result] = true
	}
	var reachable []string
	for id, token := range p.added {
		if token.Special && (merged[id] || len(tokens[id]) == 1) {
			reachable = append(reachable, token.Content)
		}
	}
	if len(reachable) > 0 {
		p.Warn(fmt.Sprintf("plain text can give the special id of %s, which the split does not cut apart; a spelling such as <|name|> is safe", someOf(reachable)))
	}
}
