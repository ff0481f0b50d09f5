// Package chats reads the rows of public chat formats into conversations. The
// text of each error is a reason for rejecting a row, and so never quotes the row.
package chats

import (
	"errors"
	"slices"

	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/synth/internal/conv"
	"tokpipe/pkg/synth/internal/toolspec"
)

// Format takes a row apart.
type Format func(row rawjson.Members) (chat, error)

// Formats are the formats by name.
var Formats = map[string]Format{"glaive": glaive, "sharegpt": turnList("conversations", "conversation"), "messages": turnList("messages")}

var (
	errSpelled   = errors.New("text that spells a tag or a delimiter")
	errEmpty     = errors.New("an empty turn")
	errArguments = errors.New("call arguments that are not a JSON object")
	errCall      = errors.New("a call that cannot be read")
	errTools     = errors.New("tool definitions that cannot be read")
)

// chat is a row, in the terms that all formats share.
type chat struct {
	tools []toolspec.Tool
	turns []turn
}

type turn struct {
	kind          conv.Kind // System, User, Say or Result
	text, thought []byte
	calls         []call
	answers       string // in a Result, the id of its call
}

type call struct {
	id              string
	name, arguments []byte
}

// newCall takes arguments that are an object, a string that holds one, or missing.
func newCall(name []byte, arguments rawjson.Value) (call, error) {
	if !conv.ValidName(name) {
		return call{}, toolspec.ErrName
	}
	arguments = unwrapped(arguments)
	if arguments.IsNull() {
		arguments = []byte("{}")
	}
	if !arguments.IsObject() {
		return call{}, errArguments
	}
	return call{name: name, arguments: arguments.Append(nil)}, nil
}

// Read builds the conversation of a row in c, and returns its shape: "tools" if
// it has a call, or else "chat". system, if not nil, replaces the system text.
func (f Format) Read(c *conv.Conversation, row rawjson.Members, system *string) (shape string, err error) {
	parsed, err := f(row)
	if err != nil {
		return "", err
	}
	c.Reset()
	b := builder{Conversation: c}
	rest := b.opening(parsed, system)
	for shape = "chat"; len(rest) > 0; {
		if len(rest[0].calls) > 0 {
			shape = "tools"
		}
		rest = b.turn(rest[0], rest[1:])
	}
	if b.err == nil {
		b.err = c.Finish()
	}
	return shape, b.err
}

// builder keeps its first error, and adds nothing after it.
type builder struct {
	*conv.Conversation
	err error
}

func (b *builder) add(kind conv.Kind, name, text []byte) {
	switch {
	case b.err != nil:
	case conv.Spelled(text) != "":
		b.err = errSpelled
	case len(text) == 0 && kind != conv.Result:
		b.err = errEmpty
	default:
		b.err = b.Begin(kind, name)
		b.Text = append(b.Text, text...)
	}
}

// opening adds the system text and the tools, and returns the turns after them.
func (b *builder) opening(c chat, system *string) []turn {
	for ; len(c.turns) > 0 && c.turns[0].kind == conv.System; c.turns = c.turns[1:] {
		if text := c.turns[0].text; system == nil && len(text) > 0 {
			b.add(conv.System, nil, text)
		}
	}
	if system != nil && *system != "" {
		b.add(conv.System, nil, []byte(*system))
	}
	for _, t := range c.tools {
		if system == nil {
			b.add(conv.Legend, nil, t.Function())
		}
		b.Tools = conv.AppendItem(b.Tools, ",", t.Definition())
	}
	if conv.Spelled(b.Tools) != "" {
		b.err = errSpelled
	}
	return c.turns
}

// turn adds t, and returns what is left of rest. Calls made at once are written
// one after another, each followed by its own result.
func (b *builder) turn(t turn, rest []turn) []turn {
	if len(t.thought) > 0 {
		b.add(conv.Think, nil, t.thought)
	}
	if len(t.text) > 0 || len(t.calls) == 0 {
		b.add(t.kind, nil, t.text)
	}
	if len(t.calls) == 0 {
		return rest
	}
	for len(rest) > 0 && len(rest[0].calls) > 0 && len(rest[0].text)+len(rest[0].thought) == 0 {
		t.calls, rest = append(t.calls, rest[0].calls...), rest[1:]
	}
	n := 0
	for n < len(rest) && rest[n].kind == conv.Result {
		n++
	}
	results := slices.Clone(rest[:n])
	for _, c := range t.calls {
		b.add(conv.Call, c.name, c.arguments)
		if i := slices.IndexFunc(results, func(r turn) bool { return r.answers == c.id || r.answers == "" || c.id == "" }); i >= 0 {
			b.add(conv.Result, nil, results[i].text)
			results = slices.Delete(results, i, i+1)
		}
	}
	if len(results) > 0 && b.err == nil {
		b.err = conv.ErrNoCall
	}
	return rest[n:]
}
