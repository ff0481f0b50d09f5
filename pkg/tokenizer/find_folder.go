package tokenizer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/internal/store"
	"tokpipe/internal/store/web"
	"tokpipe/pkg/hub"
	"tokpipe/pkg/internal/hubname"
	"tokpipe/pkg/internal/tokconfig"
	"tokpipe/pkg/internal/vocabfiles"
)

const (
	standardFile = "tokenizer.json"
	tekkenFile   = "tekken.json"
	kimiFile     = "tiktoken.model"
	mergesVocab  = "vocab.json"
	mergesFile   = "merges.txt"
	listVocab    = "vocab.txt"
)

// usualFiles are what a folder or a repo is searched for. Those that settle the most by themselves come first.
func usualFiles() []string {
	return []string{standardFile, tekkenFile, "tokenizer.model", "spiece.model", kimiFile, mergesVocab, listVocab}
}

func otherFiles() string { return human.Some(usualFiles()[1:], len(usualFiles())) }

// firstInFolder returns "" if there is none.
func firstInFolder(folder string) string {
	for _, name := range usualFiles() {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			return name
		}
	}
	return ""
}

func (o *origin) useFolder(ctx context.Context, folder, file string) error {
	whole, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	o.name = filepath.Base(whole)
	o.path = filepath.Join(folder, file)
	o.beside = localNeighbours(o.path)
	o.chosen = true
	return o.gather(ctx, file)
}

// useHub downloads what is missing. Under doubt it takes no cached copy that a checksum does not vouch for.
func (o *origin) useHub(ctx context.Context, name string, opt Options, doubt bool) (err error) {
	parts := hubname.Parse(name)
	from := hubFolder{hub.New(opt.Warn), hub.Repo{ID: parts.Repo, Dataset: parts.Dataset}, parts.Revision, parts.File, doubt}
	if err := from.repo.Check(); err != nil {
		return fmt.Errorf("there is no such file, and %w", err)
	}
	names := usualFiles()
	o.chosen = path.Ext(parts.File) == ""
	if !o.chosen {
		from.folder = strings.TrimSuffix(strings.TrimSuffix(parts.File, path.Base(parts.File)), "/")
		names = []string{path.Base(parts.File)}
	}
	o.beside = from
	o.isDownload = true
	file := names[0]
	if o.chosen {
		file, err = from.choose(ctx, names)
	}
	if err == nil {
		o.path, err = from.get(ctx, file)
	}
	if errors.Is(err, hub.ErrNotFound) && file == "" {
		return fmt.Errorf("there is no such file here, and on the Hub: %w; nor has it %s", err, otherFiles())
	} else if errors.Is(err, hub.ErrNotFound) {
		return fmt.Errorf("there is no such file here, and on the Hub: %w", err)
	} else if err != nil {
		return err
	}
	return o.gather(ctx, file)
}

// choose fetches the configuration along with a new tokenizer, so that no later run has to ask for it.
// It comes first, so that a process which finds the tokenizer in the cache finds both.
func (f hubFolder) choose(ctx context.Context, names []string) (string, error) {
	isCached := func(name string) bool {
		_, err := f.atHand(name)
		return err == nil
	}
	if !slices.ContainsFunc(names, isCached) {
		config, err := tokconfig.Read(fetcher(ctx, f))
		if err == nil {
			_, err = config.Specials()
		}
		// A fault of the network would only be waited for again. Any other must not stop a tokenizer that needs no configuration.
		if fault, ok := errors.AsType[fetchError](err); ok && !isRefusal(fault) {
			return names[0], fault.error
		}
	}
	return f.client.FirstFile(ctx, f.repo, f.revision, f.folder, names)
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*web.StatusError](err)
	return ok
}

// gather reads the files beside the tokenizer that may decide its ids. It goes by the file's name, since
// the compiled tables are looked up before its content is read. A file that settles its ids needs none.
func (o *origin) gather(ctx context.Context, file string) (err error) {
	o.file = file
	read := fetcher(ctx, o.beside)
	optional := func(name string) ([]byte, error) {
		data, err := read(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return data, err
	}
	needsSettings := o.chosen && file != standardFile && file != tekkenFile
	isVocabulary := (strings.Contains(file, mergesVocab) || strings.Contains(file, listVocab)) && !isMoreThanVocabulary(o.path)
	switch {
	case isVocabulary && strings.Contains(file, mergesVocab):
		before, _, _ := strings.Cut(file, mergesVocab)
		o.merges, err = optional(before + mergesFile)
		needsSettings = o.merges != nil
	case isVocabulary:
		needsSettings = true
	case o.isDownload && (path.Ext(file) == ".json" || o.pattern != ""):
	case file != standardFile || !o.chosen:
		if from, ok := o.beside.(hubFolder); ok && from.doubt {
			_, _ = from.get(ctx, file+".json") // The repo may have gained it since the cache noted its lack.
		}
		o.sidecar, err = optional(file + ".json")
		needsSettings = needsSettings || file == kimiFile && o.sidecar == nil && o.pattern == ""
	}
	if err == nil && needsSettings {
		o.settings, err = vocabfiles.ReadSettings(read)
	}
	return err
}

// fetchError is a fault in getting a file, rather than in its content.
type fetchError struct{ error }

func (e fetchError) Unwrap() error { return e.error }

// fetcher reads the files in beside, and may download them. A cached one that should be JSON and is not is fetched again.
func fetcher(ctx context.Context, beside neighbours) tokconfig.Reader {
	return func(name string) ([]byte, error) {
		local, err := beside.fetch(ctx, name)
		if err != nil {
			return nil, fetchError{err}
		}
		data, err := store.Local(local, nil).ReadText(ctx)
		from, isDownload := beside.(hubFolder)
		if !isDownload || from.doubt || path.Ext(name) != ".json" {
			return data, err
		}
		_, fault := tokconfig.ParseObject(data)
		if fault == nil {
			return data, err
		}
		from.doubt = true
		if data, err = fetcher(ctx, from)(name); err != nil {
			return nil, fmt.Errorf("%w; to mend the cached copy: %w", fault, err)
		}
		return data, nil
	}
}
