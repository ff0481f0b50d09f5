package tokenizer

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"reflect"
	"regexp"

	"tokpipe/internal/human"
	"tokpipe/internal/jsonx"
	"tokpipe/internal/plaintext"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/split"
	"tokpipe/pkg/internal/vocabfiles"
)

// origin is where a tokenizer comes from.
type origin struct {
	name string
	// path is a regular file, which is read only when needed. Without one, data is the content.
	path string
	data []byte
	// beside is nil if it lies in no folder or repo.
	beside neighbours

	// file is its own name there, and chosen says that the user named only the folder or repo.
	file   string
	chosen bool
	// isDownload says that its files are cached copies.
	isDownload bool

	// What a rank file needs beside it.
	pattern string
	sidecar []byte
	// What the other formats may need. Both are nil unless they were asked for.
	merges   []byte
	settings *vocabfiles.Settings
}

// sidecar is the content of X.json beside the rank file X.
type sidecar struct {
	Pattern  string            `json:"pattern"`
	Specials map[string]uint32 `json:"special_tokens"`
}

// load returns the file's bytes as they are stored, and what they say.
func (o *origin) load() (data []byte, file *parsed, err error) {
	data = o.data
	if o.path != "" {
		if data, err = os.ReadFile(o.path); err != nil {
			return nil, nil, err
		}
	}
	file, err = o.parse(data)
	return data, file, err
}

// plainContent undoes compression and drops a byte order mark.
func plainContent(data []byte) ([]byte, error) {
	data, err := store.Decompress(data, "the file")
	return plaintext.TrimBOM(data), err
}

func (o *origin) parseRanks(data []byte) (*parsed, error) {
	sum := checksum(data)
	settings := knownSettings(sum)
	switch {
	case o.sidecar != nil:
		settings = sidecar{}
		if err := jsonx.Unmarshal(o.sidecar, &settings); err != nil {
			return nil, unreadable{fmt.Errorf(`%s.json must be like {"pattern": "gpt2", "special_tokens": {"<|endoftext|>": 50256}}: %w`, cmp.Or(o.file, o.name), err)}
		}
	case o.settings != nil && o.settings.IsKimi():
		settings = sidecar{kimiName, o.settings.AddedToRanks(len(bytes.Fields(data)) / 2)}
	case o.settings != nil && o.chosen && len(o.settings.Added) > 0:
		settings.Specials = o.settings.AddedToRanks(0)
	}
	pattern, err := tiktokenRegex(cmp.Or(o.pattern, settings.Pattern))
	if err != nil && o.pattern == "" {
		return nil, unreadable{err}
	} else if err != nil {
		return nil, err
	}
	if o.sidecar != nil || o.pattern != "" || !reflect.DeepEqual(settings, knownSettings(sum)) {
		if sum, err = checksumWith(sum, sidecar{pattern, settings.Specials}); err != nil {
			return nil, err
		}
	}
	file, err := engine.ParseRanks(data, pattern, settings.Specials)
	if err != nil {
		return nil, notUsable("rank file", err)
	}
	return &parsed{File: file, sum: sum}, nil
}

const kimiName = "kimi"

// tiktokenRegex turns a pattern's name into its regex.
func tiktokenRegex(pattern string) (string, error) {
	if named := split.ByName(pattern); named != nil {
		return cmp.Or(named.Tiktoken, named.Regex), nil
	}
	if pattern == kimiName {
		return split.Kimi, nil
	}
	// A mistyped name is a valid regex, which would drop nearly all text.
	if regexp.MustCompile(`^[\w.-]*$`).MatchString(pattern) && pattern != "." {
		names := append(split.Names(), kimiName)
		return "", fmt.Errorf("a rank file does not say how to split text: give --pattern, as a regex or one of %q%s", names, human.Suggest(pattern, names))
	}
	return pattern, nil
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
