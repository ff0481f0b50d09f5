package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// maxRenewals is how many signed URLs in a row may be refused before we believe the refusal.
const maxRenewals = 4

// File is a remote file. Any number of its ranges may be read at once.
type File struct {
	c    *Client
	repo Repo // zero for a plain URL
	url  string
	what string

	resolving sync.Mutex // held during the request, so that parallel readers share one
	location  string     // where the bytes are; empty until resolved

	mu       sync.Mutex
	size     int64  // -1 until known
	checksum string // SHA-256, or git's SHA-1, in hex
	version  string // ETag or Last-Modified, where no checksum pins the bytes
}

// File returns a listed file of a repo. It makes no request.
func (c *Client) File(repo Repo, revision string, entry Entry) *File {
	return &File{c: c, repo: repo, what: repo.ID + "/" + entry.Path, size: entry.Size, checksum: entry.checksum,
		url: c.webURL(repo) + "/resolve/" + url.PathEscape(cmp.Or(revision, "main")) + "/" + escapePath(entry.Path)}
}

// URL returns the file at any HTTP URL. It makes no request.
func (c *Client) URL(rawURL string) *File {
	return &File{c: c, url: rawURL, what: Redact(rawURL), size: -1}
}

// Download returns the content of any HTTP URL.
func (c *Client) Download(ctx context.Context, url string) ([]byte, error) {
	r := c.URL(url).Open(ctx, 0, -1)
	defer r.Close()
	return io.ReadAll(r)
}

// Size returns the file's length, and asks the server if it is not yet known.
func (f *File) Size(ctx context.Context) (int64, error) {
	if size, _ := f.facts(); size < 0 {
		r := f.Open(ctx, 0, 1) // not HEAD, which a presigned URL refuses
		defer r.Close()
		if _, err := io.Copy(io.Discard, r); err != nil {
			return 0, err
		}
	}
	size, _ := f.facts()
	if size < 0 {
		return 0, fmt.Errorf("%s: the server does not say how long the file is; download it first", f.what)
	}
	return size, nil
}

func (f *File) facts() (size int64, checksum string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.size, f.checksum
}

// Open returns a reader of length bytes from offset, or of all the rest if
// length is negative. It fails if the file changes meanwhile. A read of a whole
// Hub file ends with a check of its checksum.
func (f *File) Open(ctx context.Context, offset, length int64) io.ReadCloser {
	r := &reader{f: f, ctx: ctx, at: offset, end: offset + length, tries: f.c.newRetrier(f.what)}
	if length < 0 {
		r.end, r.whole = -1, offset == 0
	}
	return r
}

// locate returns where the bytes are, asking afresh if that is still stale. A
// server that does not redirect answers a GET with the bytes, which come back in resp.
func (f *File) locate(ctx context.Context, stale string, whole bool) (location string, resp *http.Response, err error) {
	f.resolving.Lock()
	defer f.resolving.Unlock()
	if f.location != stale && f.location != "" {
		return f.location, nil, nil
	}
	req := f.request(f.url)
	if u, err := url.Parse(f.url); err != nil || !f.c.isEndpoint(u) {
		return f.url, nil, nil
	}
	// No Range header here: a URL signed for one range serves no other.
	if req.keepRedirect = true; !whole {
		req.method = http.MethodHead
	}
	for range maxRedirects {
		if resp, err = f.c.send(ctx, req); err != nil {
			return "", nil, err
		}
		f.noteChecksum(resp)
		if resp.StatusCode < 300 {
			if f.location = req.url; whole {
				return f.location, resp, nil
			}
			return f.location, nil, resp.Body.Close()
		}
		next, _ := resp.Request.URL.Parse(resp.Header.Get("Location"))
		// A renamed repo leads to another resolve.
		if req.url = next.String(); !f.c.isEndpoint(next) || !strings.Contains(next.Path, "/resolve/") {
			f.location = req.url
			return f.location, nil, nil
		}
	}
	return "", nil, errors.New("the server redirects in a circle")
}

func (f *File) request(url string) request {
	return request{url: url, what: f.what, repo: f.repo, header: http.Header{"Accept-Encoding": {"identity"}}}
}

var hexChecksum = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// noteChecksum reads the Hub's own reply; a storage host's ETag is another hash.
func (f *File) noteChecksum(resp *http.Response) {
	f.mu.Lock()
	defer f.mu.Unlock()
	tag := resp.Header.Get("X-Linked-Etag")
	if tag == "" && resp.StatusCode < 300 {
		tag = resp.Header.Get("ETag")
	}
	if tag = bareTag(tag); f.checksum == "" && resp.Header.Get("X-Repo-Commit") != "" && hexChecksum.MatchString(tag) {
		f.checksum = tag
	}
}

func bareTag(etag string) string { return strings.Trim(strings.TrimPrefix(etag, "W/"), `"`) }

var errChanged = errors.New("the file changed while it was being read; run again")

var contentRange = regexp.MustCompile(`^bytes (\d+)-\d+/(\d+|\*)$`)

// accept checks that a reply is of the same file as the earlier ones, and returns where its body starts.
func (f *File) accept(resp *http.Response) (start int64, err error) {
	size := resp.ContentLength
	if resp.StatusCode == http.StatusPartialContent {
		m := contentRange.FindStringSubmatch(resp.Header.Get("Content-Range"))
		if m == nil {
			return 0, errors.New("the server sent part of the file without saying which")
		}
		start, _ = strconv.ParseInt(m[1], 10, 64)
		if size, err = strconv.ParseInt(m[2], 10, 64); err != nil {
			size = -1
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	version := cmp.Or(bareTag(resp.Header.Get("ETag")), resp.Header.Get("Last-Modified"))
	if size >= 0 && f.size >= 0 && size != f.size || f.checksum == "" && version != "" && f.version != "" && version != f.version {
		return 0, errChanged
	}
	f.size, f.version = max(f.size, size), cmp.Or(f.version, version)
	return start, nil
}

// reader reads one range, over as many connections as it takes.
type reader struct {
	f       *File
	ctx     context.Context
	at, end int64 // end is -1 until known
	whole   bool
	tries   *retrier

	body     io.ReadCloser
	location string
	stale    string
	renewals int
	sum      hash.Hash
	err      error
}

func (r *reader) Read(p []byte) (n int, err error) {
	for n == 0 && r.err == nil && len(p) > 0 {
		if n, err = r.attempt(p); n > 0 {
			r.tries.progress()
			r.renewals = 0
		}
		if err == nil {
			continue
		}
		_ = r.Close()
		status, refused := errors.AsType[*statusError](err)
		switch {
		case err == io.EOF: //nolint:errorlint // the io.Reader contract
			r.err = r.verify()
		case refused && status.status == http.StatusRequestedRangeNotSatisfiable && r.at == 0:
			r.err = io.EOF // an empty file
		case refused && status.status == http.StatusForbidden && status.code == "" && r.location != "" && r.location != r.f.url && r.renewals < maxRenewals:
			r.stale = r.location
			r.renewals++
		default:
			r.err = r.tries.wait(r.ctx, err)
		}
	}
	if n > 0 {
		return n, nil
	}
	return 0, r.err
}

func (r *reader) attempt(p []byte) (int, error) {
	if r.body == nil && r.at != r.end {
		if err := r.connect(); err != nil {
			return 0, err
		}
	}
	if r.at == r.end {
		return 0, io.EOF
	}
	if r.end >= 0 {
		p = p[:min(int64(len(p)), r.end-r.at)]
	}
	n, err := r.body.Read(p)
	if r.at += int64(n); r.sum != nil {
		r.sum.Write(p[:n])
	}
	if err == io.EOF && r.at < r.end { //nolint:errorlint // the io.Reader contract
		err = networkError{errCut}
	}
	return n, err
}

func (r *reader) connect() (err error) {
	var resp *http.Response
	if r.location, resp, err = r.f.locate(r.ctx, r.stale, r.whole && r.at == 0); err != nil {
		return err
	}
	if r.stale = ""; resp == nil {
		req := r.f.request(r.location)
		if !r.whole && r.end >= 0 {
			req.header.Set("Range", fmt.Sprintf("bytes=%d-%d", r.at, r.end-1))
		} else if r.at > 0 {
			req.header.Set("Range", fmt.Sprintf("bytes=%d-", r.at))
		}
		if resp, err = r.f.c.send(r.ctx, req); err != nil {
			return err
		}
	}
	r.body = resp.Body
	start, err := r.f.accept(resp)
	if err != nil {
		return err
	}
	if start > r.at {
		return errors.New("the server sent another range than the one asked for")
	}
	size, checksum := r.f.facts()
	if size >= 0 && (r.end < 0 || r.end > size) {
		r.end = max(size, r.at)
	}
	if r.whole && r.at == 0 {
		r.sum = newHash(checksum, size)
	}
	if r.at-start > 1<<20 {
		r.f.c.rangeWarning.Do(func() {
			r.f.c.warn(r.f.what + ": the server ignores ranges, so each read starts from the top, which is slow")
		})
	}
	if _, err = io.CopyN(io.Discard, r.body, r.at-start); err == io.EOF { //nolint:errorlint // the io.Reader contract
		return networkError{errCut}
	}
	return err
}

func newHash(checksum string, size int64) hash.Hash {
	switch {
	case len(checksum) == 2*sha256.Size:
		return sha256.New()
	case len(checksum) == 2*sha1.Size && size >= 0:
		h := sha1.New()
		fmt.Fprintf(h, "blob %d\x00", size)
		return h
	}
	return nil
}

func (r *reader) verify() error {
	if _, want := r.f.facts(); r.sum != nil && hex.EncodeToString(r.sum.Sum(nil)) != want {
		return fmt.Errorf("%s: what arrived does not match the Hub's checksum; run again, and suspect a mirror or proxy if it recurs", r.f.what)
	}
	return io.EOF
}

func (r *reader) Close() error {
	if r.body != nil {
		_ = r.body.Close()
		r.body = nil
	}
	return nil
}
