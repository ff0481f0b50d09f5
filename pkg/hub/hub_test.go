package hub

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// The tests of package dataset cover the faults that pass.

func serve(t *testing.T, handle http.HandlerFunc) (*Client, string) {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	t.Setenv("HF_ENDPOINT", server.URL)
	t.Setenv("HF_HOME", t.TempDir())
	t.Setenv("HF_TOKEN", "")
	t.Setenv("HF_HUB_OFFLINE", "0")
	return New(nil), server.URL
}

func TestALastingOutageIsNoMissingRepo(t *testing.T) {
	c, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	c.web.Patience = 200 * time.Millisecond
	if _, err := c.Commit(t.Context(), Repo{ID: "a/b"}, ""); err == nil || errors.Is(err, ErrNotFound) || !strings.Contains(err.Error(), "gave up") {
		t.Error(err)
	}
}

func TestAFileThatChangesBetweenAttemptsIsAnError(t *testing.T) {
	var version atomic.Int32
	c, url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", fmt.Sprint(version.Add(1)))
		w.Header().Set("Content-Length", "10")
		fmt.Fprint(w, "half.")
	})
	if _, err := c.Download(t.Context(), url+"/file"); err == nil || !strings.Contains(err.Error(), "the file changed") {
		t.Error(err)
	}
}

func TestAChecksumFromTheReplyIsChecked(t *testing.T) {
	for _, body := range []string{content, strings.ToUpper(content)} {
		c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/old/name/") {
				http.Redirect(w, r, "/new/name/resolve/main/a", http.StatusTemporaryRedirect)
				return
			}
			w.Header().Set("X-Repo-Commit", commitOK)
			w.Header().Set("ETag", `W/"`+blobID+`"`)
			fmt.Fprint(w, body)
		})
		r := c.File(Repo{ID: "old/name"}, "", Entry{Path: "a", Size: -1}).Open(t.Context(), 0, -1)
		got, err := io.ReadAll(r)
		if string(got) != body || (err == nil) != (body == content) {
			t.Errorf("got %q and error %v for %q", got, err, body)
		}
	}
}
