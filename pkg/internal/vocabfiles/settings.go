// Package vocabfiles makes tokenizers of the files that hold only a vocabulary: vocab.json with
// merges.txt, and vocab.txt. The rest is in the code of a class of transformers, which the files beside them name.
package vocabfiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/tokconfig"
)

const modelConfig = "config.json"

// Settings are all that the files beside a vocabulary say about its ids.
type Settings struct {
	// Class is the tokenizer's class without "Fast", or else the model's type. It may be empty.
	Class string
	// Code is the module of a class that the repo brings itself.
	Code string
	// Added have the ids that the files give them.
	Added []added.Token
	tokconfig.Specials
	// Switches has those that are set.
	Switches map[string]bool
	// ExtraIDs is the number of T5's sentinel tokens.
	ExtraIDs int
}

// ReadSettings reads only the files that it needs. None of them has to exist.
func ReadSettings(read tokconfig.Reader) (*Settings, error) {
	config, err := tokconfig.Read(read)
	if err != nil {
		return nil, err
	}
	s := &Settings{Class: string(config.Get("tokenizer_class").Text()), Switches: map[string]bool{}}
	if s.Class == "" {
		if s.Class, err = classOfModel(read); err != nil {
			return nil, err
		}
	}
	s.Class = strings.TrimSuffix(s.Class, "Fast")
	if classes := config.Get("auto_map").Members().Get("AutoTokenizer").Elements(); len(classes) > 0 {
		s.Code = string(classes[0].Text())
	}
	for _, key := range []string{"add_prefix_space", "do_lower_case", "strip_accents", "tokenize_chinese_chars"} {
		value, err := config.Bool(key)
		if err != nil {
			return nil, err
		}
		if value != nil {
			s.Switches[key] = *value
		}
	}
	if s.family() == "t5" {
		s.ExtraIDs = 100
	}
	if count, err := strconv.ParseUint(string(config.Get("extra_ids")), 10, 16); err == nil {
		s.ExtraIDs = int(count)
	}
	if s.Specials, err = config.Specials(); err != nil {
		return nil, err
	}
	s.Added, err = config.Added()
	return s, err
}

func classOfModel(read tokconfig.Reader) (string, error) {
	data, err := read(modelConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", modelConfig, err)
	}
	members, err := tokconfig.ParseObject(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", modelConfig, err)
	}
	return string(members.Any("tokenizer_class", "model_type").Text()), nil
}

// family spells a class and its model's type alike, as "gptneo".
func (s *Settings) family() string {
	return strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(strings.TrimSuffix(s.Class, "Tokenizer")))
}

func (s *Settings) isOneOf(families string) bool {
	return slices.Contains(strings.Fields(families), s.family())
}

func (s *Settings) switchOr(key string, usual bool) bool {
	if value, ok := s.Switches[key]; ok {
		return value
	}
	return usual
}

// token is the spelling for a role, which is usual unless the files name another.
func (s *Settings) token(role string, usual map[string]string) string {
	if token, ok := s.Named[role]; ok {
		return token.Content
	}
	return usual[role]
}

// addedTokens numbers them as transformers does: the listed ones, and then the special ones that are not listed.
// It adds the new ones to ids.
func (s *Settings) addedTokens(ids map[string]uint32, usual map[string]string) (tokens []added.Token, err error) {
	isAdded := map[string]bool{"": true}
	add := func(token added.Token) {
		if isAdded[token.Content] {
			return
		}
		isAdded[token.Content] = true
		if _, known := ids[token.Content]; !known {
			ids[token.Content] = uint32(len(ids))
		}
		token.ID = ids[token.Content]
		tokens = append(tokens, token)
	}
	specials := s.specialsInOrder(usual)
	for _, token := range s.Added {
		token.Special = token.Special || slices.ContainsFunc(specials, func(a added.Token) bool { return a.Content == token.Content })
		add(token)
		if id := ids[token.Content]; id != token.ID {
			return nil, fmt.Errorf("the files beside it give %.80q the id %d, but by this vocabulary it has %d; do they belong together?",
				token.Content, token.ID, id)
		}
	}
	for _, token := range specials {
		add(token)
	}
	slices.SortStableFunc(tokens, func(a, b added.Token) int { return cmp.Compare(a.ID, b.ID) })
	return tokens, nil
}

func (s *Settings) specialsInOrder(usual map[string]string) (tokens []added.Token) {
	roles := []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}
	for _, role := range slices.Concat(roles, slices.Sorted(maps.Keys(s.Named))) {
		token := s.Named[role]
		token.Content = s.token(role, usual)
		token.Special = true
		tokens = append(tokens, token)
	}
	return append(tokens, s.Others...)
}

// AddedToPieces returns the tokens that were added to a SentencePiece model of that many pieces.
func (s *Settings) AddedToPieces(pieces int) ([]added.Token, error) {
	const renumbering = "xlmroberta camembert barthez bartpho mbart mbart50 nllb m2m100 marian pegasus plbart xglm seamlessm4t"
	if s.isOneOf(renumbering) {
		return nil, fmt.Errorf("the class %s gives the pieces other ids than the model file does", s.Class)
	}
	tokens := slices.Clone(s.Added)
	isSentinel := func(a added.Token) bool { return strings.HasPrefix(a.Content, "<extra_id_") }
	if s.family() == "t5" && !slices.ContainsFunc(tokens, isSentinel) {
		for i := range s.ExtraIDs {
			tokens = append(tokens, added.Token{Content: fmt.Sprintf("<extra_id_%d>", s.ExtraIDs-1-i), ID: uint32(pieces + i), Special: true})
		}
	}
	return tokens, nil
}

// IsKimi reports whether a rank file is read by the code of Kimi's repos.
func (s *Settings) IsKimi() bool {
	return strings.Contains(s.Code, "tokenization_kimi.") || strings.Contains(s.Code, "tokenization_moonshot.")
}

// AddedToRanks returns the special tokens of a rank file with that many tokens.
func (s *Settings) AddedToRanks(ranks int) map[string]uint32 {
	specials := map[string]uint32{}
	isNamed := map[uint32]bool{}
	for _, token := range s.Added {
		specials[token.Content] = token.ID
		isNamed[token.ID] = true
	}
	const reservedByKimi = 256
	for id := uint32(ranks); s.IsKimi() && id < uint32(ranks+reservedByKimi); id++ {
		if !isNamed[id] {
			specials[fmt.Sprintf("<|reserved_token_%d|>", id)] = id
		}
	}
	return specials
}
