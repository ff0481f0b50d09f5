package hub

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"tokpipe/internal/store"
)

// Beside each download lies its seal: its size, its time and a hash of it. A copy
// whose size and time are as they were is trusted, so that no run pays for the hash.
const sealSuffix = ".seal"

// stamp is the part of a seal that costs nothing to check.
func stamp(info os.FileInfo) string {
	return fmt.Sprintf("%d %d", info.Size(), info.ModTime().UnixNano())
}

func hashOf(path string) string {
	hash := xxh3.New()
	if copyFile(hash, path) != nil {
		return "unreadable"
	}
	return fmt.Sprintf("%x", hash.Sum128().Bytes())
}

func copyFile(w io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}

// seal may fail, since a copy without one is taken as the first release took it.
func seal(path string) {
	if info, err := os.Stat(path); err == nil {
		_ = store.WriteFile(path+sealSuffix, []byte(stamp(info)+"\n"+hashOf(path)))
	}
}

// isSound reports whether a download is there, and as it arrived. Under doubt only its hash can show that.
func isSound(path string, doubt bool) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	sealed, _ := os.ReadFile(path + sealSuffix)
	was, hash, isSealed := strings.Cut(string(sealed), "\n")
	if !isSealed {
		return !doubt
	}
	return !doubt && was == stamp(info) || hash == hashOf(path)
}

// isSoundBlob reports whether a file of the official cache is a link to a blob whose name is its checksum.
func isSoundBlob(path string) bool {
	blob, err := os.Readlink(path)
	if err != nil {
		return false
	}
	sum, matches := newChecksum(filepath.Base(blob), ofEither).hasher(store.Local(path, nil).Size)
	return sum != nil && copyFile(sum, path) == nil && matches()
}

// CheckedFile is CachedFile for a file whose copy has proved unreadable. It takes a
// copy only if a checksum shows it to be what arrived, and otherwise downloads it again.
func (c *Client) CheckedFile(ctx context.Context, repo Repo, revision, path string) (localPath string, err error) {
	revision = cmp.Or(revision, "main")
	own, err := ownCopy(repo, revision, path)
	if err != nil {
		return "", err
	}
	if official := officialCopy(repo, revision, path); isSoundBlob(official) {
		return official, nil
	}
	if isSound(own, true) {
		return own, nil
	}
	return own, c.download(ctx, repo, revision, path, doubted)
}
