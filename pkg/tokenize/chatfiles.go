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
	"tokpipe/internal/store"
	"tokpipe/pkg/internal/tokconfig"
	"tokpipe/pkg/tokenizer"
)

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
func (f *chatFiles) templates(choice string) (map[string]tokconfig.Template, error) {
	info, err := os.Stat(choice)
	isName := filepath.Base(choice) == choice && filepath.Ext(choice) == ""
	switch {
	case choice == "":
		return f.ownTemplates()
	case err == nil && !info.IsDir():
		found, err := tokconfig.ReadTemplates(f.ctx, choice)
		if err != nil {
			return nil, fmt.Errorf("--chat-template: %w", err)
		}
		return found, nil
	case isName:
		return f.namedTemplate(choice)
	case err == nil:
		return nil, fmt.Errorf("--chat-template: %s is a folder; name its %s or %s", choice, tokconfig.TemplateFile(tokconfig.DefaultTemplate), tokconfig.File)
	}
	return nil, fmt.Errorf("--chat-template: %w", store.Describe(choice, err))
}

func (f *chatFiles) ownTemplates() (map[string]tokconfig.Template, error) {
	found, err := f.find(tokconfig.DefaultTemplate, tokconfig.ToolsTemplate)
	if _, ok := found[tokconfig.DefaultTemplate]; ok || err != nil {
		return found, err
	}
	if len(found) > 0 {
		return nil, fmt.Errorf("%s has no default chat template; choose among %s with --chat-template", f.t.Name(), listTemplates(found))
	}
	why := fmt.Sprintf("no %s lies beside it, and its %s holds none", tokconfig.TemplateFile(tokconfig.DefaultTemplate), tokconfig.File)
	if f.config.Missing != nil {
		why = strings.TrimPrefix(f.config.Missing.Error(), "stat ")
	}
	return nil, fmt.Errorf("%s has no chat template (%s); name the model's instruct version with -t, or give --chat-template FILE", f.t.Name(), why)
}

func (f *chatFiles) namedTemplate(name string) (map[string]tokconfig.Template, error) {
	found, err := f.find(tokconfig.DefaultTemplate, name)
	if err != nil {
		return nil, err
	}
	text, ok := found[name]
	if !ok {
		return nil, fmt.Errorf("--chat-template: %s is no file, and %s has no template of that name (found: %s)%s",
			name, f.t.Name(), listTemplates(found), human.Suggest(name, slices.Sorted(maps.Keys(found))))
	}
	return map[string]tokconfig.Template{tokconfig.DefaultTemplate: text}, nil
}

// find looks for the files of some templates. Only if there is none does the configuration count.
func (f *chatFiles) find(names ...string) (map[string]tokconfig.Template, error) {
	found := map[string]tokconfig.Template{}
	for _, name := range names {
		file := tokconfig.TemplateFile(name)
		data, err := f.read(file)
		if err != nil {
			return nil, err
		}
		if data != nil {
			found[name] = tokconfig.Template{Name: file, Source: string(data)}
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	return tokconfig.Templates(f.config.Members, tokconfig.File)
}

func listTemplates(found map[string]tokconfig.Template) string {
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
