package chats

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/synth/internal/conv"
	"tokpipe/pkg/synth/internal/toolspec"
)

var roles = map[string]conv.Kind{
	"system": conv.System, "developer": conv.System,
	"user": conv.User, "human": conv.User,
	"assistant": conv.Say, "gpt": conv.Say, "chatgpt": conv.Say, "bard": conv.Say, "bing": conv.Say, "model": conv.Say,
	"function_call": conv.Call, "tool_call": conv.Call,
	"tool": conv.Result, "function": conv.Result, "observation": conv.Result, "function_response": conv.Result, "ipython": conv.Result,
}

// turnList reads a list of turns from one of the columns. ShareGPT and OpenAI
// differ only in names, and real datasets mix them, so both sets are taken.
func turnList(columns ...string) Format {
	missing := fmt.Errorf("no %q list", columns[0])
	return func(row rawjson.Members) (c chat, err error) {
		turns := unwrapped(row.Any(columns...))
		if !turns.IsList() {
			return c, missing
		}
		tools := unwrapped(row.Any("tools", "functions"))
		if !tools.IsNull() && !tools.IsList() {
			return c, errTools
		}
		for _, v := range tools.Elements() {
			t, err := toolspec.Parse(v)
			if err != nil {
				return c, err
			}
			c.tools = append(c.tools, t)
		}
		c.turns = []turn{{kind: conv.System, text: bytes.TrimSpace(row.Any("system").Text())}}
		for _, v := range turns.Elements() {
			t, err := parseTurn(v.Members())
			if err != nil {
				return c, err
			}
			c.turns = append(c.turns, t)
		}
		return c, nil
	}
}

// unwrapped opens a string that holds JSON, which is how columnar files store irregular values.
func unwrapped(v rawjson.Value) rawjson.Value {
	if text := bytes.TrimSpace(v.Text()); v.IsString() && (len(text) == 0 || json.Valid(text)) {
		return text
	}
	return v
}

func parseTurn(fields rawjson.Members) (t turn, err error) {
	kind, known := roles[strings.ToLower(string(fields.Any("role", "from").Text()))]
	if !known {
		return t, errors.New("an unknown role")
	}
	t = turn{kind: kind, answers: string(fields.Any("tool_call_id").Text())}
	content := fields.Any("content", "value", "refusal")
	var calls rawjson.Value
	if kind == conv.Call {
		t.kind, calls = conv.Say, unwrapped(content)
	} else if t.text, err = textOf(content); err != nil {
		if kind != conv.Result {
			return t, err
		}
		t.text = content.Append(nil) // a result may be any JSON
	}
	if kind == conv.Say {
		calls = unwrapped(fields.Any("tool_calls", "function_call"))
		t.thought = bytes.TrimSpace(fields.Any("reasoning_content", "reasoning", "thinking").Text())
	}
	list := calls.Elements()
	if !calls.IsList() && !calls.IsNull() {
		list = []rawjson.Value{calls}
	}
	for _, v := range list {
		made, err := parseCall(v)
		if err != nil {
			return t, err
		}
		t.calls = append(t.calls, made)
	}
	return t, nil
}

// textOf takes a string, or a list of text parts.
func textOf(content rawjson.Value) (text []byte, err error) {
	errNotText := errors.New("content that is not text")
	if content.IsString() || content.IsNull() {
		if text = content.Text(); len(bytes.TrimSpace(text)) == 0 {
			return nil, nil
		}
		return text, nil
	}
	parts := content.Elements()
	if len(parts) == 0 {
		return nil, errNotText
	}
	for i, part := range parts {
		fields := part.Members()
		if !strings.HasSuffix(string(fields.Any("type").Text()), "text") || !fields.Any("text").IsString() {
			return nil, errNotText
		}
		if i > 0 {
			text = append(text, '\n')
		}
		text = append(text, fields.Any("text").Text()...)
	}
	return text, nil
}

// parseCall reads a name and arguments, with or without OpenAI's wrapper.
func parseCall(v rawjson.Value) (call, error) {
	if !v.IsObject() {
		return call{}, errCall
	}
	fields := v.Members()
	id := fields.Any("id").Text()
	if inner := fields.Any("function"); inner.IsObject() {
		fields = inner.Members()
	}
	made, err := newCall(fields.Any("name").Text(), fields.Any("arguments", "parameters"))
	made.id = string(id)
	return made, err
}
