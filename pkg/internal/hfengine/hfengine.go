//go:build hf

package hfengine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/daulet/tokenizers"

	"tokpipe/internal/plaintext"
)

// Available reports whether this build has the engine.
const Available = true

// Conventions shared with scripts/dev/hf_shim.rs.
const (
	nulStandIn = "\xff"
	failedText = "\xfe"
	failedID   = math.MaxUint32
)

// An Engine is one loaded tokenizer. It is safe for concurrent use.
type Engine struct {
	// The library fixes its treatment of special tokens at load time, so
	// there are two copies. Most runs never need the second.
	plain   *tokenizers.Tokenizer
	special func() (*tokenizers.Tokenizer, error)
}

// New loads a tokenizer.json. Its template, truncation, padding and dropout are not applied.
func New(tokenizerJSON []byte) (*Engine, error) {
	if !shimmed() {
		return nil, errors.New("this build links a stock libtokenizers.a, which cuts text at a NUL: build with `make hf`")
	}
	data, err := prepare(tokenizerJSON)
	if err != nil {
		return nil, err
	}
	plain, err := load(data, tokenizers.WithEncodeSpecialTokens())
	if err != nil {
		return nil, err
	}
	return &Engine{plain, sync.OnceValues(func() (*tokenizers.Tokenizer, error) { return load(data) })}, nil
}

func load(data []byte, options ...tokenizers.TokenizerOption) (*tokenizers.Tokenizer, error) {
	t, err := tokenizers.FromBytes(data, options...)
	if err != nil {
		return nil, fmt.Errorf("not a usable tokenizer.json: %s", strings.TrimPrefix(err.Error(), "Failed to create tokenizer from bytes: "))
	}
	runtime.SetFinalizer(t, (*tokenizers.Tokenizer).Close)
	return t, nil
}

// shimmed reports whether the linked library is the one that build-hf.sh makes.
var shimmed = sync.OnceValue(func() bool {
	t, err := load([]byte(`{"model":{"type":"WordLevel","vocab":{"?":0,"\u0000":1},"unk_token":"?"}}`))
	return err == nil && slices.Equal(encode(t, nulStandIn), []uint32{1})
})

func encode(t *tokenizers.Tokenizer, text string) []uint32 {
	defer runtime.KeepAlive(t)
	return t.EncodeWithOptions(text, false).IDs
}

// Encode appends the ids of text, which must be valid UTF-8. Unless specials is
// set, the spellings of special tokens are ordinary text. It fails for a text
// that the library gives up on, as when its regex passes the backtracking limit.
func (e *Engine) Encode(dst []uint32, text []byte, specials bool) ([]uint32, error) {
	t := e.plain
	if specials {
		var err error
		if t, err = e.special(); err != nil {
			return dst, err
		}
	}
	ids := encode(t, strings.ReplaceAll(string(text), "\x00", nulStandIn))
	if len(ids) == 1 && ids[0] == failedID {
		return dst, fmt.Errorf("the hf engine cannot encode the text that starts %.40q", text)
	}
	return append(dst, ids...), nil
}

// Decode appends the text of ids, special tokens included. Unknown ids give nothing.
func (e *Engine) Decode(dst []byte, ids []uint32) ([]byte, error) {
	defer runtime.KeepAlive(e.plain)
	text := e.plain.Decode(ids, false)
	if text == failedText {
		return dst, fmt.Errorf("the hf engine cannot decode the ids that start %v", ids[:min(len(ids), 8)])
	}
	return append(dst, strings.ReplaceAll(text, nulStandIn, "\x00")...), nil
}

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
