package catalog

import (
	"tokpipe/internal/chunk"
	"tokpipe/internal/store"
	"tokpipe/pkg/dataset/internal/layout"
	"tokpipe/pkg/hub"
)

// Ref is a local or Hub File as another process can open it. It differs whenever the file's rows could.
type Ref struct {
	// Local is bytes, since a path need not be UTF-8.
	Local              []byte
	Stamp              string
	Repo, Commit, Path string
	Size               int64
	Listed             bool
	Config             layout.Config
}

// Ref describes f.
func (f File) Ref() Ref {
	r := Ref{Size: f.Size, Listed: f.Listed, Config: f.Config}
	r.Config.DataFiles, r.Config.Rest = nil, nil // Only the reader's options matter from here on.
	if f.Remote == nil {
		r.Local, r.Stamp = []byte(f.Name), chunk.Stamp(f.Name)
	} else {
		r.Repo, r.Commit, r.Path = f.Repo, f.Commit, f.Path
	}
	return r
}

// File is the reverse of File.Ref. It makes no request.
func (r Ref) File(client *hub.Client) File {
	f := File{Listed: r.Listed, Config: r.Config}
	if r.Repo == "" {
		f.File = store.Local(string(r.Local), nil)
		return f
	}
	tree := repoTree{client: client, repo: hub.Repo{ID: r.Repo, Dataset: true}, commit: r.Commit,
		entries: map[string]hub.Entry{r.Path: {Path: r.Path, Size: r.Size}}}
	f.File = tree.File(layout.File{Path: r.Path, Size: r.Size})
	return f
}

// Check reports a local file that has changed since r was made.
func (r Ref) Check() error {
	if r.Repo != "" {
		return nil
	}
	return chunk.CheckStamp(string(r.Local), r.Stamp)
}
