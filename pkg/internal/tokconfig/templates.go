package tokconfig

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"tokpipe/internal/jsonx"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/rawjson"
)

// The names of the chat templates that transformers takes unasked.
const (
	DefaultTemplate = "default"
	ToolsTemplate   = "tool_use"
)

// TemplatesFolder holds the files of all chat templates but the default.
const TemplatesFolder = "additional_chat_templates/"

// Template is the source of a chat template, and what to call it in a message.
type Template struct{ Name, Source string }

// TemplateFile is where the template of a name lies beside a tokenizer.
func TemplateFile(name string) string {
	if name == DefaultTemplate {
		return "chat_template.jinja"
	}
	return TemplatesFolder + name + ".jinja"
}

// ReadTemplates reads a file of Jinja, or a configuration that holds templates by name. There is a default among them.
func ReadTemplates(ctx context.Context, path string) (map[string]Template, error) {
	data, err := store.Local(path, nil).ReadText(ctx)
	if err == nil {
		err = CheckText(data)
	}
	if err != nil {
		return nil, store.Describe(path, err)
	}
	name := filepath.Base(path)
	config, err := ParseObject(data)
	if err != nil && !strings.EqualFold(filepath.Ext(path), ".json") {
		return map[string]Template{DefaultTemplate: {name, string(data)}}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	found, err := Templates(config, name)
	if _, ok := found[DefaultTemplate]; !ok && err == nil {
		err = fmt.Errorf(`%s is JSON without a default "chat_template"; name the %s beside it`, path, TemplateFile(DefaultTemplate))
	}
	return found, err
}

// Templates reads a configuration's "chat_template", which is a string or a list of named ones.
func Templates(config rawjson.Members, file string) (map[string]Template, error) {
	found := map[string]Template{}
	value := config.Get("chat_template")
	switch {
	case value.IsNull():
	case value.IsString():
		found[DefaultTemplate] = Template{file, string(value.Text())}
	default:
		var list []struct {
			Name     string `json:"name"`
			Template string `json:"template"`
		}
		if jsonx.Unmarshal(value, &list) != nil {
			return nil, fmt.Errorf(`%s: "chat_template" must be a string, or a list of objects with a "name" and a "template"`, file)
		}
		for _, entry := range list {
			found[entry.Name] = Template{file + ":" + entry.Name, entry.Template}
		}
	}
	return found, nil
}
