package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"tokpipe/internal/filelock"
	"tokpipe/internal/store"
)

// CachedFile returns a local copy of a repo's file; revision "" is main. It
// looks in the official client's cache, which it never writes, and then in
// CacheDir. Only a file in neither, or one that was damaged there, is downloaded,
// so a branch that has moved since is not noticed. Of many processes that start together, one downloads.
func (c *Client) CachedFile(ctx context.Context, repo Repo, revision, path string) (localPath string, err error) {
	return c.cachedFile(ctx, repo, revision, path, required)
}

// need is why a file is asked for.
type need int

const (
	required need = iota
	// optional remembers that the repo lacks the file.
	optional
	// doubted takes no copy that a checksum does not vouch for.
	doubted
)

// errKnownAbsent says that another process has just learned that the repo lacks an optional file.
var errKnownAbsent = errors.New("the repo lacks the file")

func (c *Client) cachedFile(ctx context.Context, repo Repo, revision, path string, why need) (localPath string, err error) {
	revision = cmp.Or(revision, "main")
	own, err := ownCopy(repo, revision, path)
	if err != nil {
		return "", err
	}
	if cached, ok := Cached(repo, revision, path); ok {
		return cached, nil
	}
	if err := c.download(ctx, repo, revision, path, why); err != nil {
		return "", err
	}
	return own, nil
}

// Cached is CachedFile without a download.
func Cached(repo Repo, revision, path string) (localPath string, ok bool) {
	revision = cmp.Or(revision, "main")
	own, err := ownCopy(repo, revision, path)
	if err != nil {
		return "", false
	}
	if official := officialCopy(repo, revision, path); store.IsFile(official) {
		return official, true
	}
	return own, isSound(own, false)
}

// download makes our own copy, unless another process has made a sound one meanwhile.
func (c *Client) download(ctx context.Context, repo Repo, revision, path string, why need) error {
	own, err := ownCopy(repo, revision, path)
	if err != nil {
		return err
	}
	file := c.File(repo, revision, Entry{Path: path, Size: -1})
	if c.offline {
		state := "is in no cache"
		if why == doubted || store.IsFile(own) {
			state = "has no sound copy in a cache"
		}
		return fmt.Errorf("%s %s, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids a download; unset it for one run", file.what, state)
	}
	cannotStore := func(err error) error {
		return fmt.Errorf("cannot keep %s: %w; set TOKPIPE_CACHE to a folder that you can write", file.what, err)
	}
	if err := os.MkdirAll(filepath.Dir(own), 0o777); err != nil {
		return cannotStore(err)
	}
	lock, err := filelock.Lock(ctx, own+".lock")
	switch {
	case err == nil:
		defer lock.Close()
		defer os.Remove(own + ".lock")
	case ctx.Err() != nil:
		return err
	case !errors.Is(err, filelock.ErrUnsupported): // without locks each process downloads, which is merely slower
		return cannotStore(err)
	}
	if isSound(own, why == doubted) {
		return nil
	}
	if why == optional && store.IsFile(own+absentSuffix) {
		return errKnownAbsent
	}
	err = save(ctx, file, own)
	if why == optional && lacksFile(err) {
		noteAbsent(repo, revision, path)
	}
	if err != nil {
		return err
	}
	seal(own)
	_ = os.Remove(own + absentSuffix)
	return nil
}

// ownCopy is where CacheDir keeps a file.
func ownCopy(repo Repo, revision, path string) (string, error) {
	if err := repo.Check(); err != nil {
		return "", err
	}
	if !fs.ValidPath(path) || path == "." || !fs.ValidPath(revision) || revision == "." {
		return "", fmt.Errorf("%s: %q at %q cannot be a file of a repo", repo.ID, path, revision)
	}
	return filepath.Join(CacheDir(), "hub", repo.cacheFolder(), url.PathEscape(revision), path), nil
}

func save(ctx context.Context, file *File, path string) error {
	out, err := store.Stage(path)
	if err != nil {
		return err
	}
	defer out.Abort()
	r := file.Open(ctx, 0, -1)
	defer r.Close()
	if _, err := io.Copy(out, r); err != nil {
		return err
	}
	return out.Commit()
}

func (r Repo) cacheFolder() string { return r.kind() + "s--" + strings.ReplaceAll(r.ID, "/", "--") }
