// Package jsonx is the one place that configures json-iterator: sorted map
// keys, exact integers, case-sensitive names and no HTML escapes.
package jsonx

import (
	"bytes"
	"encoding/json"

	"tokpipe/internal/plaintext"

	jsoniter "github.com/json-iterator/go"
)

var api = jsoniter.Config{SortMapKeys: true, UseNumber: true, CaseSensitive: true}.Froze()

// Marshal returns v as compact JSON.
func Marshal(v any) ([]byte, error) { return api.Marshal(v) }

// MarshalIndent returns v as indented JSON with a final newline, for files that people read.
func MarshalIndent(v any) ([]byte, error) {
	compact, err := api.Marshal(v)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer // json-iterator's own indentation breaks on nested maps
	if err := json.Indent(&out, compact, "", "  "); err != nil {
		return nil, err
	}
	return append(out.Bytes(), '\n'), nil
}

// Unmarshal decodes data into v. A number in an interface value becomes a json.Number.
func Unmarshal(data []byte, v any) error {
	if bytes.IndexByte(data, 0) >= 0 {
		// json-iterator takes a NUL for the end of the input. It is never valid JSON.
		return json.Unmarshal(data, new(json.RawMessage))
	}
	return api.Unmarshal(plaintext.TrimBOM(data), v)
}

// Iterate returns a pull parser over data, for large objects and ordered keys.
func Iterate(data []byte) *jsoniter.Iterator { return jsoniter.ParseBytes(api, data) }
