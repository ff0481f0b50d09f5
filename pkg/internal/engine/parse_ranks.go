package engine

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"tokpipe/internal/plaintext"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/bpe"
)

// ParseRanks reads a tiktoken rank file, which holds neither its split regex nor its special tokens.
func ParseRanks(data []byte, regex string, specials map[string]uint32) (*File, error) {
	tokens, ranks, err := readRanks(data)
	if err != nil {
		return nil, err
	}
	return fromRanks(tokens, ranks, regex, specials)
}

// fromRanks takes the ranked tokens in the order of their file, and the id of each.
func fromRanks(tokens []string, ranks map[string]uint32, regex string, specials map[string]uint32) (_ *File, err error) {
	hasToken := func(b byte) bool {
		_, ok := ranks[string([]byte{b})]
		return ok
	}
	if err := bpe.CheckBytes(hasToken); err != nil {
		return nil, err
	}
	f := &File{Spec: Spec{
		Tiktoken: true,
		Model:    ModelSpec{Type: "BPE", IgnoreMerges: true},
		PreTokenizer: &Component{Type: "Sequence", PreTokenizers: []Component{
			// tiktoken drops the text that its pattern does not match.
			{Type: "Split", Pattern: Pattern{Regex: &regex}, Behavior: "Removed", Invert: true},
			{Type: "ByteLevel", AddPrefixSpace: new(false), UseRegex: new(false)},
		}},
		Decoder: &Component{Type: "ByteLevel"},
	}}
	ids := make(map[string]uint32, len(ranks)+len(specials))
	for _, token := range tokens {
		rank := ranks[token]
		ids[string(AppendStandIns(nil, []byte(token)))] = rank
		// Any two neighbours may merge, if together they spell a token.
		for cut := 1; cut < len(token); cut++ {
			if left, ok := ranks[token[:cut]]; ok {
				if right, ok := ranks[token[cut:]]; ok {
					f.Merges = append(f.Merges, bpe.Merge{Left: left, Right: right, Rank: rank, Result: rank})
				}
			}
		}
	}
	for content, id := range specials {
		f.Added = append(f.Added, added.Token{Content: content, ID: id, Special: true})
	}
	slices.SortFunc(f.Added, func(a, b added.Token) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Content, b.Content)) })
	var unranked []added.Token // the ranks may spell one of these too, as plain text with another id
	for i, special := range f.Added {
		if special.Content == "" {
			return nil, errors.New("a special token is empty")
		}
		rank, ranked := ids[special.Content]
		f.Added[i].New = !ranked || rank != special.ID
		// Two spellings may share an id, as in o200k_harmony. It is decoded as the first.
		isAlias := i > 0 && f.Added[i-1].ID == special.ID
		if f.Added[i].New && !isAlias {
			unranked = append(unranked, special)
		}
	}
	f.Vocab, err = vocabOf(ids, unranked)
	return f, err
}

// decodeToken takes more padding than is needed, as Python does. Whisper's file spells the empty token "=".
func decodeToken(field []byte) ([]byte, error) {
	digits := bytes.TrimRight(field, "=")
	if needed := (len(digits) + 3) / 4 * 4; len(field) > needed {
		field = field[:needed]
	}
	return base64.StdEncoding.AppendDecode(nil, field)
}

func readRanks(data []byte) (tokens []string, ranks map[string]uint32, err error) {
	data = plaintext.UnixLines(data)
	ranks = make(map[string]uint32, bytes.Count(data, []byte("\n")))
	number := 0
	for line := range bytes.Lines(data) {
		number++
		fields := bytes.Fields(line)
		if len(fields) == 0 {
			continue
		}
		token, badToken := decodeToken(fields[0])
		rank, badRank := strconv.ParseUint(string(fields[len(fields)-1]), 10, 32)
		if len(fields) != 2 || badToken != nil || badRank != nil {
			return nil, nil, fmt.Errorf("line %d is not a token in base64, a space and a rank", number)
		}
		if _, repeated := ranks[string(token)]; repeated {
			return nil, nil, fmt.Errorf("line %d repeats the token %q", number, token)
		}
		tokens = append(tokens, string(token))
		ranks[tokens[len(tokens)-1]] = uint32(rank)
	}
	return tokens, ranks, nil
}
