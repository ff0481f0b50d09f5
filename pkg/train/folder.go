package train

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/bpejson"
	"tokpipe/pkg/internal/tokconfig"
)

// NewTokensFile is where TrainFolder lists the tokens that Options.Base lacks.
const NewTokensFile = "new_tokens.jsonl"

const tokenizerFile = "tokenizer.json"

// TrainFolder is Train, but writes a folder that AutoTokenizer.from_pretrained loads. It makes dir, or
// replaces the tokenizer in it and leaves its other files alone. A folder with a tokenizer.json is whole.
func TrainFolder(ctx context.Context, dir string, paths []string, opt Options) (stats Stats, err error) {
	p, err := prepare(opt)
	if err != nil {
		return stats, err
	}
	files, err := p.settingsFiles(ctx)
	if err != nil {
		return stats, err
	}
	if err := store.CheckFolder(dir); err != nil {
		return stats, err
	}
	made, err := p.run(ctx, paths, &stats)
	if err != nil {
		return stats, err
	}
	if ctx.Err() != nil {
		return stats, context.Cause(ctx)
	}
	if p.base != nil {
		files = append(files, store.FolderFile{Name: NewTokensFile, Data: made.newTokens})
	}
	files = append(files, store.FolderFile{Name: tokenizerFile, Data: made.tokenizer})
	stale := staleFiles(dir, files)
	if err := store.WriteFolder(dir, files, stale); err != nil {
		return stats, err
	}
	if len(stale) > 0 {
		p.Warn(fmt.Sprintf("%s held another tokenizer, which was replaced along with its %s", dir, strings.Join(stale, ", ")))
	}
	// These may be all that is left of a model's first tokenizer, and transformers passes them over.
	if left := existing(dir, "tokenizer.model", "spiece.model", "tiktoken.model", "tekken.json", "vocab.json", "merges.txt", "vocab.txt"); len(left) > 0 {
		p.Warn(fmt.Sprintf("%s still has another tokenizer's %s, which some programs prefer to %s; move that away",
			dir, strings.Join(left, ", "), tokenizerFile))
	}
	return stats, nil
}

// settingsFiles are the configuration and the chat templates, none of which depend on the input.
func (p *training) settingsFiles(ctx context.Context) ([]store.FolderFile, error) {
	settings, err := p.newSettings(ctx)
	if err != nil {
		return nil, err
	}
	if p.base != nil {
		// The base's class read these switches. The general class has only the post-processor, which a tokenizer.model lacks.
		p.base.frame = bpejson.Frame(settings.delimiter("bos_token", p.base.tokens), settings.delimiter("eos_token", p.base.tokens))
	}
	var files []store.FolderFile
	if p.ChatTemplate != "" {
		settings.remove("chat_template")
		if files, err = p.chosenTemplates(ctx, settings); err != nil {
			return nil, fmt.Errorf("--chat-template: %w", err)
		}
	} else if p.base != nil {
		if files, err = p.baseTemplates(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", p.Base.Name(), err)
		}
	}
	config, err := settings.marshal()
	return append(files, store.FolderFile{Name: tokconfig.File, Data: config}), err
}

// staleFiles are those of an earlier tokenizer in dir that would be taken for a part of the new one.
func staleFiles(dir string, files []store.FolderFile) []string {
	names := []string{NewTokensFile, tokconfig.TokensFile, tokconfig.AddedFile, tokconfig.TemplateFile(tokconfig.DefaultTemplate)}
	others, _ := os.ReadDir(filepath.Join(dir, tokconfig.TemplatesFolder))
	for _, entry := range others {
		if filepath.Ext(entry.Name()) == ".jinja" {
			names = append(names, tokconfig.TemplatesFolder+entry.Name())
		}
	}
	return slices.DeleteFunc(existing(dir, names...), func(name string) bool {
		return slices.ContainsFunc(files, func(f store.FolderFile) bool { return f.Name == name })
	})
}

// existing returns the names that dir has.
func existing(dir string, names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err != nil
	})
}
