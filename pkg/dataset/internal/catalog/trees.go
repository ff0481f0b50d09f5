package catalog

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"tokpipe/internal/store"
	"tokpipe/pkg/dataset/internal/layout"
	"tokpipe/pkg/hub"
)

// repoTree is one commit of a Hub dataset.
type repoTree struct {
	ctx     context.Context
	client  *hub.Client
	repo    hub.Repo
	commit  string
	entries map[string]hub.Entry // they carry the checksums
}

func (t *repoTree) List(folder string, deep bool) (files []layout.File, err error) {
	entries, err := t.client.List(t.ctx, t.repo, t.commit, folder, deep)
	for _, e := range entries {
		if !e.Folder {
			files, t.entries[e.Path] = append(files, layout.File{Path: e.Path, Size: e.Size}), e
		}
	}
	return files, err
}

func (t *repoTree) File(f layout.File) store.File {
	return store.File{Name: t.repo.ID + "/" + f.Path, Size: f.Size, Remote: t.client.File(t.repo, t.commit, t.entries[f.Path])}
}

// folderTree is a local folder.
type folderTree string

func (t folderTree) List(folder string, deep bool) (files []layout.File, err error) {
	err = store.Walk(string(t), folder, deep, func(name string, size int64) {
		files = append(files, layout.File{Path: name, Size: size})
	})
	slices.SortFunc(files, func(a, b layout.File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

func (t folderTree) File(f layout.File) store.File {
	// A file called - must not be taken for stdin.
	if name := filepath.Join(string(t), f.Path); name != "-" {
		return store.Local(name, nil)
	}
	return store.Local("./-", nil)
}
