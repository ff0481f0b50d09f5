package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"tokpipe/internal/human"
)

// FolderStats is what Client.UploadFolder did.
type FolderStats struct {
	Repo string `json:"repo"`
	// Paths are the places of all the folder's files in the repo, and Bytes is their size.
	Paths []string `json:"paths"`
	Bytes int64    `json:"bytes"`
	// Hidden counts the files and folders that were left out, since their names start with a dot.
	Hidden int64 `json:"hidden,omitempty"`
	// Commit is empty if the repo held these bytes already.
	Commit string `json:"commit"`
}

func (s FolderStats) String() string {
	files := human.Plural(int64(len(s.Paths)), "file")
	line := fmt.Sprintf("uploaded %s (%s) to %s as commit %s", files, human.Size(s.Bytes), s.Repo, s.Commit)
	if s.Commit == "" {
		line = fmt.Sprintf("%s already has the %s; nothing was changed", s.Repo, files)
	}
	if s.Hidden > 0 {
		line += "; left out " + human.Plural(s.Hidden, "hidden name")
	}
	return line
}

// UploadFolder commits the files in and below dir at once, under to.Path, which may be empty.
// It removes nothing from the repo. Running it again changes nothing.
func (c *Client) UploadFolder(ctx context.Context, to Upload, dir string) (FolderStats, error) {
	stats := FolderStats{Repo: to.Repo.ID}
	if err := to.checkRepo(); err != nil {
		return stats, err
	}
	var files []*pending
	var opened []*os.File
	defer func() {
		for _, f := range opened {
			_ = f.Close() // It was only read.
		}
	}()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", dir, err)
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			stats.Hidden++
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir():
			return ctx.Err()
		}
		f, err := openToUpload(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		opened = append(opened, f)
		sum := sha256.New()
		size, err := io.Copy(sum, f)
		change := Change{Path: path.Join(to.Path, name), Data: io.NewSectionReader(f, 0, size), SHA256: fmt.Sprintf("%x", sum.Sum(nil))}
		files = append(files, &pending{Change: change})
		stats.Paths = append(stats.Paths, change.Path)
		stats.Bytes += size
		return cmp.Or(err, checkPath(change.Path), context.Cause(ctx))
	})
	if err != nil {
		return stats, err
	}
	if len(files) == 0 {
		return stats, fmt.Errorf("%s has no files to upload", dir)
	}
	to.Message = cmp.Or(to.Message, "Upload "+human.Some(stats.Paths, 4))
	u := c.newUploader(to)
	if err = u.openRepo(ctx); err == nil {
		stats.Commit, err = u.apply(ctx, "", files)
	}
	return stats, u.advise(err, "--create makes a new repo, and --repo-type says which kind")
}

func openToUpload(path string) (*os.File, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file; move it out of the folder", path)
	case info.Size() == 0:
		return nil, fmt.Errorf("%s is empty, so whatever should have written it failed", path)
	}
	return os.Open(path)
}
