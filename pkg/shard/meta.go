package shard

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/internal/store"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/shard/internal/build"
)

// metaArgs maps a key to its value as typed.
type metaArgs map[string]string

func parseMeta(args []string) (metaArgs, error) {
	meta := metaArgs{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" || value == "@" || !utf8.ValidString(arg) {
			return nil, optionErrorf("--meta takes KEY=VALUE or KEY=@FILE in UTF-8, not %q", arg)
		}
		if slices.Contains(build.MetaKeys, key) {
			return nil, optionErrorf("packbin writes %s into meta.json itself: choose another --meta key", key)
		}
		meta[key] = value
	}
	return meta, nil
}

// load puts the JSON of each value into values.
func (m metaArgs) load(ctx context.Context, values map[string]json.RawMessage) error {
	for key, value := range m {
		text := []byte(value)
		path, isFile := strings.CutPrefix(value, "@")
		if isFile {
			data, err := store.Local(path, nil).ReadText(ctx)
			if err != nil {
				return fmt.Errorf(`--meta %s: %w (for text that starts with @, write %[1]s='"@..."')`, key, err)
			}
			text = data
		}
		var compact bytes.Buffer
		err := json.Compact(&compact, text)
		switch {
		case !utf8.Valid(text):
			return fmt.Errorf("--meta %s: %s is not UTF-8; convert it", key, path)
		case err == nil:
			values[key] = compact.Bytes()
		case isFile:
			return fmt.Errorf("--meta %s: %s is not one JSON value: %w", key, path, err)
		default:
			values[key] = jsonl.AppendString(nil, value)
		}
	}
	return nil
}
