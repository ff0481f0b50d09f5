package chats

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"

	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/synth/internal/conv"
	"tokpipe/pkg/synth/internal/toolspec"
)

var glaiveLabels = []struct {
	label string
	kind  conv.Kind
}{{"USER:", conv.User}, {"ASSISTANT:", conv.Say}, {"FUNCTION RESPONSE:", conv.Result}}

// glaive reads the columns "system" and "chat" of glaive-function-calling-v2.
func glaive(row rawjson.Members) (c chat, err error) {
	text := bytes.TrimSpace(row.Any("chat").Text())
	if len(text) == 0 {
		return c, errors.New(`no "chat" text`)
	}
	if err := c.glaiveSystem(row.Any("system").Text()); err != nil {
		return c, err
	}
	first := len(c.turns)
lines:
	for line := range bytes.Lines(text) {
		for _, l := range glaiveLabels {
			if rest, ok := bytes.CutPrefix(line, []byte(l.label)); ok {
				c.turns = append(c.turns, turn{kind: l.kind, text: bytes.Clone(rest)})
				continue lines
			}
		}
		if len(c.turns) == first {
			return c, errors.New("text before the first role label")
		}
		last := &c.turns[len(c.turns)-1]
		last.text = append(last.text, line...)
	}
	for i := first; i < len(c.turns); i++ {
		t := &c.turns[i]
		t.text = bytes.TrimSpace(t.text)
		if t.kind != conv.Say {
			continue
		}
		pieces := bytes.Split(bytes.TrimSuffix(t.text, []byte("<|endoftext|>")), []byte("<functioncall>"))
		t.text = bytes.TrimSpace(pieces[0])
		for _, piece := range pieces[1:] {
			made, err := glaiveCall(bytes.TrimSpace(piece))
			if err != nil {
				return c, err
			}
			t.calls = append(t.calls, made)
		}
	}
	return c, nil
}

// glaiveSystem parts the prose from the definitions, which follow it with only space between them.
func (c *chat) glaiveSystem(text []byte) error {
	text = bytes.TrimPrefix(bytes.TrimSpace(text), []byte("SYSTEM:"))
	if i := bytes.IndexByte(text, '{'); i >= 0 {
		for decoder := json.NewDecoder(bytes.NewReader(text[i:])); decoder.More(); {
			var raw json.RawMessage
			if decoder.Decode(&raw) != nil {
				return errTools
			}
			t, err := toolspec.Parse(rawjson.Value(raw))
			if err != nil {
				return err
			}
			c.tools = append(c.tools, t)
		}
		if text = bytes.TrimSpace(text[:i]); bytes.HasSuffix(text, []byte(" -")) {
			text = append(text[:len(text)-2], '.')
		}
	}
	c.turns = append(c.turns, turn{kind: conv.System, text: bytes.TrimSpace(text)})
	return nil
}

// quotedCall is Glaive's usual call. It is not JSON: the arguments run from the first single quote to the last.
var quotedCall = regexp.MustCompile(`(?s)^\{\s*"name"\s*:\s*"([^"]*)"\s*,\s*"arguments"\s*:\s*'(.*)'\s*\}$`)

func glaiveCall(text []byte) (call, error) {
	if json.Valid(text) {
		return parseCall(text)
	}
	match := quotedCall.FindSubmatch(text)
	if match == nil {
		return call{}, errCall
	}
	arguments := bytes.TrimSpace(match[2])
	if len(arguments) > 0 && !json.Valid(arguments) {
		if arguments = bytes.ReplaceAll(arguments, []byte(`\'`), []byte("'")); !json.Valid(arguments) {
			return call{}, errArguments
		}
	}
	return newCall(match[1], arguments)
}
