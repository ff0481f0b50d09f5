package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"

	"tokpipe/internal/store/web"
)

// File is a remote file. Any number of its ranges may be read at once.
type File struct {
	c        *Client
	what     string
	remote   *web.File
	checksum atomic.Value // a string: SHA-256, or git's SHA-1, in hex; empty until known
}

// File returns a listed file of a repo. It makes no request.
func (c *Client) File(repo Repo, revision string, entry Entry) *File {
	path := strings.ReplaceAll(url.PathEscape(entry.Path), "%2F", "/")
	rawURL := c.webURL(repo) + "/resolve/" + url.PathEscape(cmp.Or(revision, "main")) + "/" + path
	return c.newFile(c.request(repo, repo.ID+"/"+entry.Path, rawURL), entry)
}

// URL returns the file at any HTTP URL. It makes no request.
func (c *Client) URL(rawURL string) *File {
	return c.newFile(c.request(Repo{}, Redact(rawURL), rawURL), Entry{Size: -1})
}

func (c *Client) newFile(req web.Request, entry Entry) *File {
	f := &File{c: c, what: req.What}
	f.checksum.Store(entry.checksum)
	if u, err := url.Parse(req.URL); err == nil && c.isEndpoint(u) {
		req.Follow = f.resolve
	}
	f.remote = c.web.File(req, entry.Size, f.verifier)
	return f
}

// Download returns the content of any HTTP URL.
func (c *Client) Download(ctx context.Context, url string) ([]byte, error) {
	r := c.URL(url).Open(ctx, 0, -1)
	defer r.Close()
	return io.ReadAll(r)
}

// Size returns the file's length, and asks the server if it is not yet known.
func (f *File) Size(ctx context.Context) (int64, error) { return f.remote.Size(ctx) }

// Open returns a reader of length bytes from offset, or of all the rest if
// length is negative. It fails if the file changes meanwhile. A read of a whole
// Hub file ends with a check of its checksum.
func (f *File) Open(ctx context.Context, offset, length int64) io.ReadCloser {
	return f.remote.Open(ctx, offset, length)
}

var hexChecksum = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// resolve stops at the redirect to a storage host. It takes the checksum from
// the Hub's own replies, because a storage host's ETag is another hash.
func (f *File) resolve(resp *http.Response) (follow bool) {
	tag := resp.Header.Get("X-Linked-Etag")
	if tag == "" && resp.StatusCode < 300 {
		tag = resp.Header.Get("ETag")
	}
	if tag = web.BareTag(tag); resp.Header.Get("X-Repo-Commit") != "" && hexChecksum.MatchString(tag) {
		f.checksum.CompareAndSwap("", tag)
	}
	// A renamed repo leads to another resolve.
	next, err := resp.Location()
	return err == nil && f.c.isEndpoint(next) && strings.Contains(next.Path, "/resolve/")
}

func (f *File) verifier(size int64) (sum hash.Hash, verify func() error) {
	want := f.checksum.Load().(string)
	switch {
	case len(want) == 2*sha256.Size:
		sum = sha256.New()
	case len(want) == 2*sha1.Size && size >= 0:
		sum = blobHash(size)
	default:
		return nil, nil
	}
	return sum, func() error {
		if hex.EncodeToString(sum.Sum(nil)) != want {
			return fmt.Errorf("%s: what arrived does not match the Hub's checksum; run again, and suspect a mirror or proxy if it recurs", f.what)
		}
		return nil
	}
}

// blobHash is the hash by which git names a file of that size.
func blobHash(size int64) hash.Hash {
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}
