package train

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/added"
	"tokpipe/pkg/internal/chattemplate"
	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/internal/tokconfig"
	"tokpipe/pkg/synth"
)

// SynthgenTemplate is the Options.ChatTemplate that writes conversations with the tags of package synth.
const SynthgenTemplate = "synthgen"

//go:embed synthgen.jinja
var synthgenSource string

const (
	defaultTemplate = "default"
	otherTemplates  = "additional_chat_templates/"
)

func templatePath(name string) string {
	if name == defaultTemplate {
		return "chat_template.jinja"
	}
	return otherTemplates + name + ".jinja"
}

// baseTemplates copies the files of those templates that transformers knows by name. One in the configuration goes with that.
func (p *training) baseTemplates(ctx context.Context) (files []store.FolderFile, err error) {
	for _, name := range []string{defaultTemplate, "tool_use", "rag"} {
		data, err := p.Base.ReadBeside(ctx, templatePath(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = tokconfig.CheckText(data)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", templatePath(name), err)
		}
		files = append(files, store.FolderFile{Name: templatePath(name), Data: data})
	}
	return files, nil
}

// chosenTemplates reads and tries Options.ChatTemplate.
func (p *training) chosenTemplates(ctx context.Context, s settings) (files []store.FolderFile, err error) {
	sources := map[string]string{defaultTemplate: synthgenSource}
	if p.ChatTemplate != SynthgenTemplate {
		if sources, err = readTemplates(ctx, p.ChatTemplate); err != nil {
			return nil, err
		}
	} else if missing := slices.DeleteFunc(synth.Tags(), p.isSpecial); len(missing) > 0 {
		return nil, fmt.Errorf("the template writes %s, which are not special tokens; add --specials-file <(synthgen tags)", someOf(missing))
	}
	if err := p.tryTemplate(sources[defaultTemplate], s); err != nil {
		return nil, fmt.Errorf("%s: %w", p.ChatTemplate, err)
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if _, err := chattemplate.New(sources[name], chattemplate.Options{}); err != nil {
			return nil, fmt.Errorf("%s:%s: %w", p.ChatTemplate, name, err)
		}
		files = append(files, store.FolderFile{Name: templatePath(name), Data: []byte(sources[name])})
	}
	return files, nil
}

// readTemplates reads a file of Jinja, or a configuration that holds templates by name.
func readTemplates(ctx context.Context, path string) (map[string]string, error) {
	data, err := store.Local(path, nil).ReadText(ctx)
	if err == nil {
		err = tokconfig.CheckText(data)
	}
	if err != nil {
		return nil, store.Describe(path, err)
	}
	config, err := tokconfig.ParseObject(data)
	if err != nil && !strings.EqualFold(filepath.Ext(path), ".json") {
		return map[string]string{defaultTemplate: string(data)}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	sources := map[string]string{defaultTemplate: string(config.Get("chat_template").Text())}
	for _, entry := range config.Get("chat_template").Elements() {
		name := string(entry.Members().Get("name").Text())
		if name == "" || strings.Contains(name, "/") {
			return nil, fmt.Errorf("%s: a template cannot have the name %q", path, name)
		}
		sources[name] = string(entry.Members().Get("template").Text())
	}
	if sources[defaultTemplate] == "" {
		return nil, fmt.Errorf(`%s is JSON without a default "chat_template"; name the %s beside it`, path, templatePath(defaultTemplate))
	}
	return sources, nil
}

// tryTemplate renders a short conversation, and warns of what would make it poor to train on.
func (p *training) tryTemplate(source string, s settings) error {
	const (
		question     = "What is a token?"
		conversation = `[{"role":"user","content":"` + question + `"},{"role":"assistant","content":"A piece of text."}]`
	)
	var opt chattemplate.Options
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if token := s.token(key); strings.HasSuffix(key, "_token") && token != "" {
			opt.Vars = append(opt.Vars, rawjson.Member{Key: []byte(key), Value: rawjson.AppendString(nil, token)})
		}
	}
	template, err := chattemplate.New(source, opt)
	if err != nil {
		return err
	}
	result, err := template.NewRenderer().Render(chattemplate.Chat{Messages: rawjson.Value(conversation)})
	if err != nil {
		// A template may rightly insist on more, such as a system message.
		p.Warn(fmt.Sprintf("the chat template fails on a question and its answer, so tokenize --chat cannot take such rows: %v", err))
		return nil
	}
	text := string(result.Text)
	if !strings.Contains(text, question) {
		return errors.New("it does not write the messages of a conversation; is it a chat template?")
	}
	var plain []string
	for _, tag := range regexp.MustCompile(`<[^<>\s]+>|\[/?[A-Z_]+\]`).FindAllString(text, -1) {
		isAdded := slices.ContainsFunc(p.added, func(a added.Token) bool { return strings.Contains(a.Content, tag) })
		if !isAdded && !slices.Contains(plain, tag) {
			plain = append(plain, tag)
		}
	}
	if len(plain) > 0 {
		p.Warn(fmt.Sprintf("the chat template writes %s, which will be plain text; name them with --special", someOf(plain)))
	}
	return nil
}
