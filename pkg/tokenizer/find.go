package tokenizer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"tokpipe/pkg/hub"
)

const standardFile = "tokenizer.json"

// find resolves a name, and downloads what is missing.
func find(ctx context.Context, name string, opt Options) (*origin, error) {
	src := &origin{name: name, pattern: opt.Pattern}
	_, isEncoding := encodings[name]
	info, err := os.Stat(name)
	_, errInFolder := os.Stat(filepath.Join(name, standardFile))
	switch {
	case err == nil && !info.IsDir():
		src.name = filepath.Base(name)
		return src, src.useFile(name, info)
	case err == nil && errInFolder == nil:
		folder, err := filepath.Abs(name)
		src.name, src.path = filepath.Base(folder), filepath.Join(name, standardFile)
		return src, err
	case isEncoding:
		return src, src.useEncoding(ctx, opt)
	case name == "gpt2":
		return src, src.useHub(ctx, "openai-community/gpt2", opt)
	case err == nil:
		return nil, errors.New("the folder has no " + standardFile)
	case !errors.Is(err, fs.ErrNotExist) || looksLikePath(name):
		return nil, errors.Unwrap(err)
	}
	return src, src.useHub(ctx, name, opt)
}

// looksLikePath keeps a mistyped file name from being sent to the Hub.
func looksLikePath(name string) bool {
	if name == "" || strings.ContainsAny(name[:1], "./~") {
		return true
	}
	repo, _, _ := strings.Cut(name, ":")
	repo, _, _ = strings.Cut(repo, "@")
	switch strings.ToLower(path.Ext(repo)) {
	case ".json", ".tiktoken", ".model", ".gz", ".zst":
		return true
	}
	return strings.Count(strings.TrimPrefix(repo, "datasets/"), "/") > 1
}

func (o *origin) useFile(name string, info fs.FileInfo) (err error) {
	if !info.Mode().IsRegular() { // a pipe can be read only once
		o.data, err = os.ReadFile(name)
		return err
	}
	o.path = name
	if o.sidecar, err = os.ReadFile(name + ".json"); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (o *origin) useHub(ctx context.Context, name string, opt Options) (err error) {
	name, file, _ := strings.Cut(name, ":")
	name, revision, _ := strings.Cut(name, "@")
	repo := hub.Repo{ID: name}
	if strings.Count(name, "/") == 2 {
		repo.ID, repo.Dataset = strings.CutPrefix(name, "datasets/")
	}
	if err := repo.Check(); err != nil {
		return fmt.Errorf("there is no such file, and %w", err)
	}
	if path.Ext(file) == "" {
		file = path.Join(file, standardFile)
	}
	client := hub.New(opt.Warn)
	if o.path, err = client.CachedFile(ctx, repo, revision, file); errors.Is(err, hub.ErrNotFound) {
		return fmt.Errorf("there is no such file here, and on the Hub: %w", err)
	}
	if err != nil || path.Ext(file) == ".json" || o.pattern != "" {
		return err
	}
	beside, err := client.CachedFile(ctx, repo, revision, file+".json")
	if errors.Is(err, hub.ErrNotFound) {
		return nil
	}
	if err == nil {
		o.sidecar, err = os.ReadFile(beside)
	}
	return err
}
