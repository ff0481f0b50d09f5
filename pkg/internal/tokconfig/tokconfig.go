// Package tokconfig reads tokenizer_config.json, and the older files that add to it, as transformers does.
package tokconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"unicode/utf8"

	"tokpipe/internal/jsonx"
	"tokpipe/internal/lazy"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/rawjson"
)

// The files in which transformers keeps a tokenizer's settings.
const (
	File = "tokenizer_config.json"
	// TokensFile and AddedFile count only beside a File without an "added_tokens_decoder".
	TokensFile = "special_tokens_map.json"
	AddedFile  = "added_tokens.json"
)

const addedKey = "added_tokens_decoder"

// A Reader returns the content of a file beside a tokenizer, or an error that matches fs.ErrNotExist.
type Reader func(name string) ([]byte, error)

// Config is the settings of a tokenizer. Without a File it has none.
type Config struct {
	rawjson.Members
	// Missing is why there is no File, or nil if there is one.
	Missing error

	read Reader
}

// Read reads the File. The older files are read when they are needed.
func Read(read Reader) (*Config, error) {
	members, err := readObject(read, File)
	if errors.Is(err, fs.ErrNotExist) {
		return &Config{Missing: err, read: read}, nil
	}
	return &Config{Members: members, read: read}, err
}

func readObject(read Reader, name string) (members rawjson.Members, err error) {
	data, err := read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err == nil {
		err = CheckText(data)
	}
	if err == nil {
		members, err = ParseObject(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return members, nil
}

// CheckText names what a file is, if it cannot be a template or a configuration.
func CheckText(data []byte) error {
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return errors.New("the file is empty")
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return errors.New("the file is not UTF-8; save it as that")
	case bytes.HasPrefix(data, []byte("version https://git-lfs")):
		return errors.New("the file is only a Git LFS pointer; fetch it with git lfs pull")
	}
	return nil
}

var stringOrNonNumber = lazy.Regexp(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// ParseObject reads a file that is one JSON object. Python also writes Infinity and NaN, which become null.
func ParseObject(data []byte) (rawjson.Members, error) {
	var parser rawjson.Parser
	data = bytes.TrimSpace(data)
	if parser.Object(data, "") == nil {
		return parser.Members, nil
	}
	data = stringOrNonNumber().ReplaceAllFunc(data, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return fmt.Appendf(nil, "%-*s", len(match), "null") // The width keeps the place of a later fault.
	})
	err := parser.Object(data, "")
	return parser.Members, err
}

// older reads a file that the "added_tokens_decoder" has replaced, if that is absent.
func (c *Config) older(name string) (rawjson.Members, error) {
	if c.Get(addedKey) != nil {
		return nil, nil
	}
	members, err := readObject(c.read, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return members, err
}

// Specials are the tokens to which a configuration gives a role. They have no ids.
type Specials struct {
	// Named has "eos_token", "bos_token", "pad_token", "unk_token" and the like. One that is set to null has no Content.
	Named map[string]added.Token
	// Others are special and have no role.
	Others []added.Token
}

// Specials reads them from the File, and perhaps from the TokensFile.
func (c *Config) Specials() (Specials, error) {
	older, err := c.older(TokensFile)
	if err != nil {
		return Specials{}, err
	}
	settings := slices.Concat(c.Members, older)
	found := Specials{Named: map[string]added.Token{}}
	name := func(m rawjson.Member) {
		if token, ok := special(m.Value); ok {
			found.Named[string(m.Key)] = token
		}
	}
	for _, m := range settings {
		if bytes.HasSuffix(m.Key, []byte("_token")) {
			name(m)
		}
	}
	for _, group := range []string{"additional_special_tokens", "extra_special_tokens", "model_specific_special_tokens"} {
		for _, m := range settings.Get(group).Members() {
			name(m)
		}
		for _, value := range settings.Get(group).Elements() {
			if token, _ := special(value); token.Content != "" {
				found.Others = append(found.Others, token)
			}
		}
	}
	return found, nil
}

// special reads a token that is written as a string, as null, or as an object with its settings.
func special(value rawjson.Value) (token added.Token, ok bool) {
	if value.IsObject() {
		_ = jsonx.Unmarshal(value, &token) // A setting of the wrong type stays off.
		value = value.Members().Get("content")
	}
	token.Content = string(value.Text())
	token.Special = true
	return token, value.IsString() || value.IsNull()
}

// Listed are the spellings in the File's own list of added tokens.
func (c *Config) Listed() (tokens []string) {
	for _, m := range c.Get(addedKey).Members() {
		tokens = append(tokens, string(rawjson.Value(m.Value).Members().Get("content").Text()))
	}
	return tokens
}

// Added returns the tokens that were added to the vocabulary, in the order of their ids.
func (c *Config) Added() (tokens []added.Token, err error) {
	for _, m := range c.Get(addedKey).Members() {
		var token added.Token
		id, badID := strconv.ParseUint(string(m.Key), 10, 32)
		if badID != nil || jsonx.Unmarshal(m.Value, &token) != nil || token.Content == "" {
			return nil, fmt.Errorf(`%s: the entry %.40q of %q must be an id with an object that has a "content"`, File, m.Key, addedKey)
		}
		if rawjson.Value(m.Value).Members().Get("normalized") == nil {
			token.Normalized = !token.Special
		}
		token.ID = uint32(id)
		tokens = append(tokens, token)
	}
	older, err := c.older(AddedFile)
	if err != nil {
		return nil, err
	}
	if len(older) > 0 {
		if tokens, err = c.olderAdded(older); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(tokens, func(a, b added.Token) int { return cmp.Compare(a.ID, b.ID) })
	return tokens, nil
}

// olderAdded reads the AddedFile, which has only ids. A token there is special if it is named as such elsewhere.
func (c *Config) olderAdded(ids rawjson.Members) (tokens []added.Token, err error) {
	specials, err := c.Specials()
	if err != nil {
		return nil, err
	}
	isSpecial := map[string]bool{}
	for _, token := range specials.Others {
		isSpecial[token.Content] = true
	}
	for _, token := range specials.Named {
		isSpecial[token.Content] = true
	}
	for _, m := range ids {
		content := string(m.Key)
		id, err := strconv.ParseUint(string(m.Value), 10, 32)
		if err != nil || content == "" {
			return nil, fmt.Errorf("%s: %.40q must be a token with an id", AddedFile, content)
		}
		tokens = append(tokens, added.Token{Content: content, ID: uint32(id), Special: isSpecial[content], Normalized: !isSpecial[content]})
	}
	return tokens, nil
}

// Bool returns a switch, or nil if it is absent or null.
func (c *Config) Bool(key string) (*bool, error) {
	switch value := c.Get(key); {
	case value.IsNull():
		return nil, nil
	case string(value) == "true" || string(value) == "false":
		return new(string(value) == "true"), nil
	}
	return nil, fmt.Errorf("%s: %q must be true or false", File, key)
}
