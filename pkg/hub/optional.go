package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"tokpipe/internal/store"
	"tokpipe/internal/store/web"
)

// CachedOptionalFile is CachedFile for a file that the repo may lack. The error then
// matches fs.ErrNotExist, and the answer is kept as a file would be, so that the next
// run needs no network. Under HF_HUB_OFFLINE a file that is in no cache counts as lacking.
func (c *Client) CachedOptionalFile(ctx context.Context, repo Repo, revision, path string) (localPath string, err error) {
	revision = cmp.Or(revision, "main")
	own, err := ownCopy(repo, revision, path)
	if err != nil {
		return "", err
	}
	lacking := fmt.Errorf("%s/%s: %w", repo.ID, path, fs.ErrNotExist)
	isCached := store.IsFile(own) || store.IsFile(officialCopy(repo, revision, path))
	switch {
	case isCached:
	case isAbsent(repo, revision, path):
		return "", lacking
	case c.offline:
		return "", fmt.Errorf("%w in any cache, and %s", lacking, switchedOff)
	}
	localPath, err = c.cachedFile(ctx, repo, revision, path, optional)
	if lacksFile(err) || errors.Is(err, errKnownAbsent) {
		return "", lacking
	}
	return localPath, err
}

// lacksFile is false for a repo that is closed to the caller, or gone, which says nothing of the file.
func lacksFile(err error) bool {
	reply, ok := errors.AsType[*web.StatusError](err)
	return ok && errors.Is(err, ErrNotFound) && reply.Status == http.StatusNotFound && (reply.Code == "EntryNotFound" || reply.Code == "")
}

// absentSuffix marks the place of a file that the repo lacks.
const absentSuffix = ".absent"

func noteAbsent(repo Repo, revision, path string) {
	if own, err := ownCopy(repo, revision, path); err == nil {
		_ = os.WriteFile(own+absentSuffix, nil, 0o666) // without it we only ask again
	}
}

func isAbsent(repo Repo, revision, path string) bool {
	own, err := ownCopy(repo, revision, path)
	return err == nil && store.IsFile(own+absentSuffix) || officiallyAbsent(repo, revision, path)
}

// officiallyAbsent reports whether the official client has learned that the repo lacks a file.
func officiallyAbsent(repo Repo, revision, path string) bool {
	commit, err := offlineCommit(repo, revision)
	if err != nil {
		return false
	}
	if entries, err := cachedTree(repo, commit); err == nil {
		return !slices.ContainsFunc(entries, func(e Entry) bool { return e.Path == path })
	}
	return store.IsFile(filepath.Join(officialFolder(repo), ".no_exist", commit, path))
}
