package engine

import (
	"errors"
	"fmt"
	"slices"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/bpe"
)

// tekkenFile is Mistral's tekken.json: ranks for tiktoken, whose ids follow those of the special tokens.
type tekkenFile struct {
	Config struct {
		Pattern  string `json:"pattern"`
		Size     int    `json:"default_vocab_size"`
		Specials int    `json:"default_num_special_tokens"`
		Version  string `json:"version"`
	} `json:"config"`
	Vocab []struct {
		Rank  int    `json:"rank"`
		Bytes []byte `json:"token_bytes"`
	} `json:"vocab"`
	Specials []struct {
		Rank int    `json:"rank"`
		Text string `json:"token_str"`
	} `json:"special_tokens"`
}

// ParseTekken reads a tekken.json.
func ParseTekken(data []byte) (*File, error) {
	var t tekkenFile
	if jsonx.Unmarshal(data, &t) != nil {
		return nil, SyntaxError(data, errors.New(`its "config", "vocab" or "special_tokens" has a value of the wrong type`))
	}
	config := t.Config
	count := config.Size - config.Specials
	switch {
	case config.Pattern == "":
		return nil, errors.New(`its "config" has no "pattern"`)
	case config.Specials < 0 || config.Size <= config.Specials || config.Size >= bpe.NoID || count > len(t.Vocab):
		return nil, fmt.Errorf(`its "config" asks for %d tokens, %d of them special, and its "vocab" has %d`, config.Size, config.Specials, len(t.Vocab))
	}
	specials, err := t.specials()
	if err != nil {
		return nil, err
	}
	tokens := make([]string, count)
	ranks := make(map[string]uint32, count)
	for i, entry := range t.Vocab[:count] {
		tokens[i] = string(entry.Bytes)
		if _, repeated := ranks[tokens[i]]; repeated || entry.Rank != i {
			return nil, fmt.Errorf(`entry %d of its "vocab" repeats a token, or has another rank`, i)
		}
		ranks[tokens[i]] = uint32(config.Specials + i)
	}
	f, err := fromRanks(tokens, ranks, config.Pattern, specials)
	if err != nil {
		return nil, err
	}
	f.BOSToken = "<s>"
	return f, nil
}

func (t *tekkenFile) specials() (map[string]uint32, error) {
	var names []string
	for i, special := range t.Specials {
		if special.Rank != i {
			return nil, fmt.Errorf("special token %d has the rank %d", i, special.Rank)
		}
		names = append(names, special.Text)
	}
	if t.Specials == nil {
		if !slices.Contains([]string{"v1", "v2", "v3", "v7"}, t.Config.Version) {
			return nil, fmt.Errorf(`it has no "special_tokens", which version %q must list`, t.Config.Version)
		}
		names = []string{"<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]",
			"[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]",
			"[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"}
	}
	for len(names) < t.Config.Specials {
		names = append(names, fmt.Sprintf("<SPECIAL_%d>", len(names)))
	}
	specials := make(map[string]uint32, len(names))
	for id, name := range names {
		specials[name] = uint32(id)
	}
	if len(specials) != len(names) || len(names) != t.Config.Specials {
		return nil, fmt.Errorf(`its special tokens repeat, or are more than the %d of its "config"`, t.Config.Specials)
	}
	return specials, nil
}
