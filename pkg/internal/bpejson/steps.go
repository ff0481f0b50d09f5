package bpejson

import (
	"fmt"
	"strings"

	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/rawjson"
)

// Sequence joins steps that are JSON. list is "normalizers", "pretokenizers" or "decoders".
func Sequence(list string, steps ...string) string {
	switch len(steps) {
	case 0:
		return ""
	case 1:
		return steps[0]
	}
	return fmt.Sprintf(`{"type":"Sequence",%q:[%s]}`, list, strings.Join(steps, ","))
}

// ByteLevel is that pre-tokenizer. Under useRegex it also splits by GPT-2's pattern.
func ByteLevel(addsSpace, useRegex bool) string {
	return fmt.Sprintf(`{"type":"ByteLevel","add_prefix_space":%t,"trim_offsets":true,"use_regex":%t}`, addsSpace, useRegex)
}

const splitStep = `{"type":"Split","pattern":{"Regex":%s},"behavior":%q,"invert":%t}`

// Isolate is the pre-tokenizer that makes a piece of each match, and of each gap between matches.
func Isolate(regex string) string { return fmt.Sprintf(splitStep, Quote(regex), "Isolated", false) }

// KeepMatches is Isolate without the gaps.
func KeepMatches(regex string) string { return fmt.Sprintf(splitStep, Quote(regex), "Removed", true) }

// Replace is the normalizer or decoder that puts content in place of a pattern, whose kind is "String" or "Regex".
func Replace(kind, pattern, content string) string {
	return fmt.Sprintf(`{"type":"Replace","pattern":{%q:%s},"content":%s}`, kind, Quote(pattern), Quote(content))
}

// stepJSON spells c, which may be nil, with all the keys that Hugging Face insists on.
func stepJSON(c *engine.Component, list string) string {
	var steps []string
	for _, step := range c.Steps() {
		members := rawjson.Value(asJSON(step)).Members()
		for _, usual := range rawjson.Value(neededKeys(step.Type, list)).Members() {
			if members.Get(string(usual.Key)) == nil {
				members = append(members, usual)
			}
		}
		object := []byte{'{'}
		for _, m := range members {
			if string(m.Value) != "{}" { // A step without a pattern has an empty one.
				object = append(rawjson.AppendKey(object, string(m.Key)), m.Value...)
			}
		}
		steps = append(steps, string(object)+"}")
	}
	return Sequence(list, steps...)
}

// neededKeys are the settings of a step that a Component leaves out when they have these values.
func neededKeys(kind, list string) string {
	switch kind {
	case "ByteLevel":
		return `{"add_prefix_space":true,"trim_offsets":true,"use_regex":true}`
	case "Split":
		return `{"invert":false}`
	case "Digits":
		return `{"individual_digits":false}`
	case "Replace":
		return `{"content":""}`
	case "Prepend":
		return `{"prepend":""}`
	case "BertNormalizer":
		return `{"clean_text":false,"handle_chinese_chars":false,"strip_accents":null,"lowercase":false}`
	case "WordPiece":
		return `{"prefix":"","cleanup":false}`
	case "BPEDecoder":
		return `{"suffix":""}`
	case "CTC":
		return `{"pad_token":"","word_delimiter_token":"","cleanup":false}`
	case "Strip":
		if list == "decoders" {
			return `{"start":0,"stop":0}`
		}
		return `{"strip_left":false,"strip_right":false}`
	}
	return "{}"
}
