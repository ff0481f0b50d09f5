//go:build hf

package hfengine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"tokpipe/internal/plaintext"
)

// prepare returns a private copy of a tokenizer.json with dropout switched
// off. It refuses a model that would fail at the first unknown character,
// which the library only finds out then.
func prepare(data []byte) ([]byte, error) {
	data = plaintext.TrimBOM(data)
	var file, model map[string]json.RawMessage
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("not a usable tokenizer.json: %w", err)
	}
	if json.Unmarshal(file["model"], &model) != nil || model == nil {
		return nil, errors.New(`not a usable tokenizer.json: it has no "model"`)
	}
	given := func(key string) bool { return model[key] != nil && string(model[key]) != "null" }

	var vocab map[string]json.RawMessage
	var unk string
	if bytes.HasPrefix(model["vocab"], []byte("[")) && !given("unk_id") {
		return nil, errors.New(`the Unigram model has no "unk_id", so it cannot encode every text`)
	}
	// An unused unk_token is harmless in BPE, where bytes usually cover everything.
	if !given("merges") && json.Unmarshal(model["unk_token"], &unk) == nil && json.Unmarshal(model["vocab"], &vocab) == nil && vocab[unk] == nil {
		return nil, fmt.Errorf("the unknown token %q is not in the vocabulary, so the model cannot encode every text", unk)
	}

	if !given("dropout") {
		return bytes.Clone(data), nil
	}
	var err error
	model["dropout"] = json.RawMessage("null")
	if file["model"], err = json.Marshal(model); err != nil {
		return nil, err
	}
	return json.Marshal(file)
}
