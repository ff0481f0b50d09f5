package hub

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// FirstFile returns the first of a folder's files that the repo has, and keeps a copy as CachedFile does.
// It asks for the first name, and only then for a list. Once it has found one, it needs no network.
// Under HF_HUB_OFFLINE it takes the first that is in a cache.
func (c *Client) FirstFile(ctx context.Context, repo Repo, revision, folder string, names []string) (name string, err error) {
	revision = cmp.Or(revision, "main")
	for _, name := range names {
		file := path.Join(folder, name)
		if _, ok := Cached(repo, revision, file); ok {
			return name, nil
		}
		if !c.offline && !isAbsent(repo, revision, file) {
			break
		}
	}
	_, firstErr := c.CachedFile(ctx, repo, revision, path.Join(folder, names[0]))
	if !lacksFile(firstErr) {
		return names[0], firstErr
	}
	// A mirror may serve files and no lists.
	listed, listErr := c.List(ctx, repo, revision, folder, false)
	for i := 1; i < len(names); i++ {
		file := path.Join(folder, names[i])
		if listErr == nil && len(listed) > 0 && !slices.ContainsFunc(listed, func(e Entry) bool { return e.Path == file }) {
			continue
		}
		_, err := c.CachedFile(ctx, repo, revision, file)
		if err == nil {
			for _, passed := range names[:i] {
				noteAbsent(repo, revision, path.Join(folder, passed))
			}
		}
		if !errors.Is(err, ErrNotFound) {
			return names[i], err
		}
	}
	forgetAbsent(repo, revision, path.Join(folder, names[0]))
	return "", firstErr
}

// forgetAbsent is for the folder of a file that is not there. It may still be being filled, so what it lacks is asked again.
func forgetAbsent(repo Repo, revision, file string) {
	own, err := ownCopy(repo, revision, file)
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(filepath.Dir(own))
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == absentSuffix {
			_ = os.Remove(filepath.Join(filepath.Dir(own), entry.Name()))
		}
	}
}
