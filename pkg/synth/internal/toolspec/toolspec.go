// Package toolspec reads the definitions of tools, in the shapes that OpenAI,
// Anthropic and MCP give them, and writes them in OpenAI's.
package toolspec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/synth/internal/conv"
)

// Tool is one definition.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema of the parameters, or nil if none was given.
	Schema rawjson.Value
}

// ErrName is about a name that cannot stand in a tool tag.
var ErrName = errors.New("a tool name that is empty or has a space, quote or angle bracket")

// Parse reads a definition, with or without OpenAI's wrapper, or a bare name.
func Parse(v rawjson.Value) (Tool, error) {
	fields := v.Members()
	if inner := fields.Any("function"); inner.IsObject() {
		fields = inner.Members()
	}
	name := v.Text()
	if name == nil {
		name = fields.Any("name").Text()
	}
	if !conv.ValidName(name) {
		return Tool{}, ErrName
	}
	t := Tool{Name: string(name), Description: string(fields.Any("description").Text())}
	t.Schema = fields.Any("parameters", "input_schema", "inputSchema")
	if text := bytes.TrimSpace(t.Schema.Text()); json.Valid(text) { // as columnar files hold it
		t.Schema = text
	}
	if t.Schema != nil && !t.Schema.IsObject() {
		return t, errors.New("tool parameters that are not a JSON object")
	}
	return t, nil
}

// Function is the definition as one line of JSON.
func (t Tool) Function() []byte {
	dst := jsonl.AppendString([]byte(`{"name": `), t.Name)
	if t.Description != "" {
		dst = jsonl.AppendString(append(dst, `, "description": `...), t.Description)
	}
	if t.Schema != nil {
		dst = t.Schema.Append(append(dst, `, "parameters": `...))
	}
	return append(dst, '}')
}

// Definition is the tool as an entry of "tools" in the chat shape.
func (t Tool) Definition() []byte {
	return slices.Concat([]byte(`{"type": "function", "function": `), t.Function(), []byte("}"))
}

// Schema expands a short list such as "query:string, limit:integer?", in which
// ? marks a parameter that may be left out.
func Schema(parameters string) rawjson.Value {
	var properties, required []string
	for parameter := range strings.FieldsFuncSeq(parameters, func(c rune) bool { return c == ',' || c == ' ' }) {
		name, typ, _ := strings.Cut(parameter, ":")
		typ, optional := strings.CutSuffix(typ, "?")
		properties = append(properties, fmt.Sprintf(`%q: {"type": %q}`, name, typ))
		if !optional {
			required = append(required, fmt.Sprintf("%q", name))
		}
	}
	return fmt.Appendf(nil, `{"type": "object", "properties": {%s}, "required": [%s]}`,
		strings.Join(properties, ", "), strings.Join(required, ", "))
}

// ParseFile reads a name a line, or JSON: definitions one after another, in a
// list, or in a list under "tools".
func ParseFile(name string, content []byte) ([]Tool, error) {
	f := &file{name: name, content: content, seen: map[string]bool{}}
	offset := 0
	for line := range bytes.Lines(content) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, f.errorAt(offset, errors.New("this is not UTF-8 text: save the file as UTF-8"))
		}
		offset += len(line)
	}
	read := f.readNames
	if first := bytes.TrimSpace(f.content); len(first) > 0 && bytes.ContainsAny(first[:1], `[{"`) {
		read = f.readJSON
	}
	if err := read(); err != nil {
		return nil, err
	}
	if len(f.tools) == 0 {
		return nil, fmt.Errorf("%s has no tools: write a name a line, or JSON definitions", name)
	}
	return f.tools, nil
}

type file struct {
	name    string
	content []byte
	tools   []Tool
	seen    map[string]bool
}

func (f *file) errorAt(offset int, err error) error {
	return fmt.Errorf("%s:%d: %w", f.name, bytes.Count(f.content[:offset], []byte("\n"))+1, err)
}

func (f *file) add(offset int, v rawjson.Value) error {
	t, err := Parse(v)
	if err != nil {
		return f.errorAt(offset, fmt.Errorf("this has %w; write a name a line, or JSON definitions with a name each", err))
	}
	if err := conv.CheckText("the definition of "+t.Name, append(t.Function(), t.Description...)); err != nil {
		return f.errorAt(offset, err)
	}
	if f.seen[t.Name] {
		return f.errorAt(offset, fmt.Errorf("%s is listed twice: remove one", t.Name))
	}
	f.tools, f.seen[t.Name] = append(f.tools, t), true
	return nil
}

func (f *file) readNames() error {
	for offset := 0; offset < len(f.content); {
		line := f.content[offset:]
		if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
			line = line[:end+1]
		}
		if name := bytes.TrimSpace(line); len(name) > 0 && name[0] != '#' {
			if err := f.add(offset, jsonl.AppendString(nil, name)); err != nil {
				return err
			}
		}
		offset += len(line)
	}
	return nil
}

func (f *file) readJSON() error {
	decoder := json.NewDecoder(bytes.NewReader(f.content))
	for {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		offset := int(decoder.InputOffset()) - len(raw)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			// The decoder's own offset leaves out the space between values.
			if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(f.content[offset:], &raw)); ok {
				offset += max(int(syntax.Offset)-1, 0)
			}
			return f.errorAt(offset, fmt.Errorf("this is not valid JSON: %w", err))
		}
		whole := rawjson.Value(raw)
		definitions := []rawjson.Value{whole}
		if list := whole.Members().Any("tools", "functions"); list.IsList() {
			definitions = list.Elements()
		} else if whole.IsList() {
			definitions = whole.Elements()
		}
		for _, v := range definitions {
			// v is a slice of whole, so their capacities tell where it begins.
			if err := f.add(offset+cap(whole)-cap(v), v); err != nil {
				return err
			}
		}
	}
}
