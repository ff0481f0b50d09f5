package tokenize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/internal/jsonx"
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/internal/tokconfig"
	"tokpipe/pkg/tokenizer"
)

// The files beside a tokenizer in which transformers keeps what concerns chats.
const (
	configFile   = tokconfig.File
	templateFile = "chat_template.jinja"
	othersFolder = "additional_chat_templates/"
)

// The names of the templates that are taken unasked.
const (
	defaultName = "default"
	toolsName   = "tool_use"
)

// templateText is the source of a template, and what to call it in a message.
type templateText struct{ name, source string }

// chatFiles finds templates and named tokens by the rules of transformers.
type chatFiles struct {
	ctx    context.Context
	t      *tokenizer.Tokenizer
	config *tokconfig.Config
}

func openChatFiles(ctx context.Context, t *tokenizer.Tokenizer) (*chatFiles, error) {
	config, err := tokconfig.Read(func(name string) ([]byte, error) { return t.ReadBeside(ctx, name) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.Name(), err)
	}
	return &chatFiles{ctx: ctx, t: t, config: config}, nil
}

// read returns nil for a file that is not there.
func (f *chatFiles) read(name string) ([]byte, error) {
	data, err := f.t.ReadBeside(f.ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil:
		err = tokconfig.CheckText(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", f.t.Name(), name, err)
	}
	return data, nil
}

// templates returns those that choice stands for, by name: the default, and perhaps one for tools.
func (f *chatFiles) templates(choice string) (map[string]templateText, error) {
	info, err := os.Stat(choice)
	isName := filepath.Base(choice) == choice && filepath.Ext(choice) == ""
	switch {
	case choice == "":
		return f.ownTemplates()
	case err == nil && !info.IsDir():
		return f.readTemplates(choice)
	case isName:
		return f.namedTemplate(choice)
	case err == nil:
		return nil, fmt.Errorf("--chat-template: %s is a folder; name its %s or %s", choice, templateFile, configFile)
	}
	return nil, fmt.Errorf("--chat-template: %w", store.Describe(choice, err))
}

func (f *chatFiles) ownTemplates() (map[string]templateText, error) {
	found, err := f.find(defaultName, toolsName)
	if _, ok := found[defaultName]; ok || err != nil {
		return found, err
	}
	if len(found) > 0 {
		return nil, fmt.Errorf("%s has no default chat template; choose among %s with --chat-template", f.t.Name(), listTemplates(found))
	}
	why := fmt.Sprintf("no %s lies beside it, and its %s holds none", templateFile, configFile)
	if f.config.Missing != nil {
		why = strings.TrimPrefix(f.config.Missing.Error(), "stat ")
	}
	return nil, fmt.Errorf("%s has no chat template (%s); name the model's instruct version with -t, or give --chat-template FILE", f.t.Name(), why)
}

func (f *chatFiles) namedTemplate(name string) (map[string]templateText, error) {
	found, err := f.find(defaultName, name)
	if err != nil {
		return nil, err
	}
	text, ok := found[name]
	if !ok {
		return nil, fmt.Errorf("--chat-template: %s is no file, and %s has no template of that name (found: %s)", name, f.t.Name(), listTemplates(found))
	}
	return map[string]templateText{defaultName: text}, nil
}

// find looks for the files of some templates. Only if there is none does the configuration count.
func (f *chatFiles) find(names ...string) (map[string]templateText, error) {
	found := map[string]templateText{}
	for _, name := range names {
		file := othersFolder + name + ".jinja"
		if name == defaultName {
			file = templateFile
		}
		data, err := f.read(file)
		if err != nil {
			return nil, err
		}
		if data != nil {
			found[name] = templateText{name: file, source: string(data)}
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	return configTemplates(f.config.Members, configFile)
}

// readTemplates reads a file of Jinja, or a configuration that holds templates.
func (f *chatFiles) readTemplates(path string) (map[string]templateText, error) {
	data, err := store.Local(path, nil).ReadText(f.ctx)
	if err == nil {
		err = tokconfig.CheckText(data)
	}
	if err != nil {
		return nil, fmt.Errorf("--chat-template: %w", store.Describe(path, err))
	}
	name := filepath.Base(path)
	config, err := tokconfig.ParseObject(data)
	if err != nil && !strings.EqualFold(filepath.Ext(path), ".json") {
		return map[string]templateText{defaultName: {name: name, source: string(data)}}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("--chat-template: %s: %w", path, err)
	}
	found, err := configTemplates(config, name)
	if _, ok := found[defaultName]; !ok && err == nil {
		err = fmt.Errorf(`--chat-template: %s is JSON without a default "chat_template"; name the %s beside it`, path, templateFile)
	}
	return found, err
}

// configTemplates reads "chat_template", which is a string or a list of named ones.
func configTemplates(config rawjson.Members, file string) (map[string]templateText, error) {
	found := map[string]templateText{}
	value := config.Get("chat_template")
	switch {
	case value.IsNull():
	case value.IsString():
		found[defaultName] = templateText{name: file, source: string(value.Text())}
	default:
		var list []struct {
			Name     string `json:"name"`
			Template string `json:"template"`
		}
		if jsonx.Unmarshal(value, &list) != nil {
			return nil, fmt.Errorf(`%s: "chat_template" must be a string, or a list of objects with a "name" and a "template"`, file)
		}
		for _, entry := range list {
			found[entry.Name] = templateText{name: file + ":" + entry.Name, source: entry.Template}
		}
	}
	return found, nil
}

func listTemplates(found map[string]templateText) string {
	if len(found) == 0 {
		return "none"
	}
	return human.Some(slices.Sorted(maps.Keys(found)), 12)
}

// namedTokens returns bos_token and the like. One that the model has set to null is "".
func (f *chatFiles) namedTokens() (map[string]string, error) {
	specials, err := f.config.Specials()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.t.Name(), err)
	}
	named := map[string]string{}
	for role, token := range specials.Named {
		named[role] = token.Content
	}
	return named, nil
}
