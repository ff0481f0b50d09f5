package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tokpipe/pkg/dataset/internal/layout"
	"tokpipe/pkg/hub"
)

// tree is a layout.Tree whose files can be opened.
type tree interface {
	layout.Tree
	file(layout.File) File
}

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

func (t *repoTree) Read(f layout.File) ([]byte, error) {
	r := t.file(f).Remote.Open(t.ctx, 0, -1)
	defer r.Close()
	return io.ReadAll(r)
}

func (t *repoTree) file(f layout.File) File {
	return File{Name: t.repo.ID + "/" + f.Path, Size: f.Size, Listed: true, Remote: t.client.File(t.repo, t.commit, t.entries[f.Path])}
}

// folderTree is a local folder. It follows links, of which the Hub's cache is made.
type folderTree string

func (t folderTree) List(folder string, deep bool) (files []layout.File, err error) {
	err = t.walk(folder, deep, nil, &files)
	slices.SortFunc(files, func(a, b layout.File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

func (t folderTree) walk(folder string, deep bool, parents []fs.FileInfo, files *[]layout.File) error {
	entries, err := os.ReadDir(filepath.Join(string(t), folder))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		info, statErr := os.Stat(filepath.Join(string(t), name))
		switch {
		case err != nil:
		case statErr != nil: // a broken link, which is an error once it is chosen
			*files = append(*files, layout.File{Path: name})
		case info.Mode().IsRegular():
			*files = append(*files, layout.File{Path: name, Size: info.Size()})
		case deep && info.IsDir() && entry.Name()[0] != '.' && !slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }):
			err = t.walk(name, deep, append(parents, info), files)
		}
	}
	return err
}

func (t folderTree) Read(f layout.File) ([]byte, error) { return os.ReadFile(t.file(f).Name) }

func (t folderTree) file(f layout.File) File {
	return File{Name: filepath.Join(string(t), f.Path), Size: f.Size, Listed: true}
}
