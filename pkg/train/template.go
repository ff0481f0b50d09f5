package train

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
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

// baseTemplates copies the files of those templates that transformers knows by name. One in the configuration goes with that.
func (p *training) baseTemplates(ctx context.Context) (files []store.FolderFile, err error) {
	for _, name := range []string{tokconfig.DefaultTemplate, tokconfig.ToolsTemplate, "rag"} {
		data, err := p.Base.ReadBeside(ctx, tokconfig.TemplateFile(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = tokconfig.CheckText(data)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", tokconfig.TemplateFile(name), err)
		}
		files = append(files, store.FolderFile{Name: tokconfig.TemplateFile(name), Data: data})
	}
	return files, nil
}

// chosenTemplates reads and tries Options.ChatTemplate.
func (p *training) chosenTemplates(ctx context.Context, s settings) (files []store.FolderFile, err error) {
	templates, err := p.readTemplates(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		template := templates[name]
		switch {
		case name == "" || strings.Contains(name, "/"):
			err = errors.New("a file cannot have this template's name")
		case name == tokconfig.DefaultTemplate:
			err = p.tryTemplate(template.Source, s)
		default:
			_, err = chattemplate.New(template.Source, chattemplate.Options{})
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", template.Name, err)
		}
		files = append(files, store.FolderFile{Name: tokconfig.TemplateFile(name), Data: []byte(template.Source)})
	}
	return files, nil
}

func (p *training) readTemplates(ctx context.Context) (map[string]tokconfig.Template, error) {
	if p.ChatTemplate == SynthgenTemplate {
		if missing := slices.DeleteFunc(synth.Tags(), p.isSpecial); len(missing) > 0 {
			return nil, fmt.Errorf("the template writes %s, which are not special tokens; add --specials-file <(synthgen tags)", someOf(missing))
		}
		return map[string]tokconfig.Template{tokconfig.DefaultTemplate: {Name: SynthgenTemplate, Source: synthgenSource}}, nil
	}
	switch info, err := os.Stat(p.ChatTemplate); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no file %s; name a local file, or write %s", p.ChatTemplate, SynthgenTemplate)
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name the %s or the %s in it", p.ChatTemplate, tokconfig.TemplateFile(tokconfig.DefaultTemplate), tokconfig.File)
	}
	return tokconfig.ReadTemplates(ctx, p.ChatTemplate)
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
