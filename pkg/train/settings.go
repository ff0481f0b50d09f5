package train

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/internal/tokconfig"
)

// settings is a tokenizer_config.json in the making.
type settings map[string]json.RawMessage

// set takes values that are made of strings, booleans and JSON, which cannot fail.
func (s settings) set(key string, value any) { s[key], _ = jsonx.Marshal(value) }

func (s settings) remove(keys ...string) {
	for _, key := range keys {
		delete(s, key)
	}
}

func (s settings) marshal() ([]byte, error) { return jsonx.MarshalIndent(s) }

func (p *training) newSettings(ctx context.Context) (settings, error) {
	s := settings{}
	s.set("clean_up_tokenization_spaces", false)
	s.set("model_input_names", []string{"input_ids", "attention_mask"})
	if p.base != nil {
		if err := p.takeBaseSettings(ctx, s); err != nil {
			return nil, fmt.Errorf("%s: %w", p.Base.Name(), err)
		}
	}
	// A model's own class would build its usual split and normalizer, whatever the tokenizer.json says.
	s.set("tokenizer_class", "PreTrainedTokenizerFast")
	s.remove("auto_map", "tokenizer_file", "vocab_file", "merges_file", "fast_tokenizer_files", "special_tokens_map_file", "name_or_path")
	// Only the class knows this of a model such as RoBERTa, and masked training needs it.
	if s["mask_token"] == nil && p.isSpecial("<mask>") {
		s.set("mask_token", "<mask>")
	}
	return s, p.giveRoles(s)
}

// giveRoles names the EOS, BOS, pad and unknown tokens. One that the base has set, if only to null, stays.
func (p *training) giveRoles(s settings) error {
	chosen := map[string]string{"eos_token": p.EOS, "bos_token": p.BOS, "pad_token": p.Pad, "unk_token": p.Unknown}
	for _, role := range []string{"eos_token", "bos_token", "pad_token", "unk_token"} {
		found := slices.DeleteFunc(tokconfig.Usual(role), func(token string) bool { return !p.isSpecial(token) })
		switch {
		case chosen[role] != "":
			s.set(role, chosen[role])
		case s[role] != nil:
		case len(found) == 1:
			s.set(role, found[0])
		case len(found) > 1:
			return fmt.Errorf("any of %s could be the %s; choose with --%s", someOf(found), role, strings.TrimSuffix(role, "_token"))
		case role == "eos_token":
			return errors.New("no special token has a usual spelling for an EOS, which transformers needs; name one with --eos")
		case role != "unk_token":
			s[role] = s["eos_token"]
		}
	}
	return nil
}

func (p *training) isSpecial(token string) bool {
	return slices.ContainsFunc(p.added, func(a added.Token) bool { return a.Special && a.Content == token })
}

// takeBaseSettings copies the base's configuration, with what its older files add.
func (p *training) takeBaseSettings(ctx context.Context, s settings) error {
	config, err := tokconfig.Read(func(name string) ([]byte, error) { return p.Base.ReadBeside(ctx, name) })
	if err != nil {
		return err
	}
	specials, err := config.Specials()
	if err != nil {
		return err
	}
	listed, err := config.Added()
	if err != nil {
		return err
	}
	for _, m := range config.Members {
		s[string(m.Key)] = m.Value
	}
	for _, role := range slices.Sorted(maps.Keys(specials.Named)) {
		token := specials.Named[role]
		listed = append(listed, token)
		if token.Content != "" && s.token(role) != token.Content {
			s.set(role, token.Content)
		}
	}
	var others []string
	for _, token := range specials.Others {
		others = append(others, token.Content)
	}
	if others != nil && s["additional_special_tokens"] == nil && s["extra_special_tokens"] == nil {
		s.set("additional_special_tokens", others)
	}
	for _, token := range append(listed, specials.Others...) {
		if token.Content != "" && !slices.Contains(p.base.tokens, token.Content) {
			return fmt.Errorf("its %s names %q, which its vocabulary lacks, so transformers would give that token another id than before; "+
				"load and save the base with transformers first", tokconfig.File, token.Content)
		}
	}
	s.relist(slices.Concat(p.base.promoted, p.base.reserved))
	return nil
}

// relist enters tokens in the configuration's own list of added tokens, if it has one. Transformers prefers it to that of the tokenizer.json.
func (s settings) relist(tokens []added.Token) {
	const key = "added_tokens_decoder"
	if !rawjson.Value(s[key]).IsObject() || len(tokens) == 0 {
		return
	}
	list := settings{}
	for _, m := range rawjson.Value(s[key]).Members() {
		list[string(m.Key)] = m.Value
	}
	for _, a := range tokens {
		list.set(fmt.Sprint(a.ID), map[string]any{"content": a.Content, "special": a.Special,
			"normalized": a.Normalized, "single_word": a.SingleWord, "lstrip": a.LStrip, "rstrip": a.RStrip})
	}
	s.set(key, list)
}

// delimiter returns the token of a role, if the settings ask for it with every text.
func (s settings) delimiter(role string, tokens []string) added.Token {
	id := slices.Index(tokens, s.token(role))
	if string(s["add_"+role]) != "true" || id < 0 {
		return added.Token{}
	}
	return added.Token{Content: tokens[id], ID: uint32(id)}
}

// token returns the spelling that a role has, or "".
func (s settings) token(role string) string {
	value := rawjson.Value(s[role])
	return cmp.Or(string(value.Text()), string(value.Members().Get("content").Text()))
}
