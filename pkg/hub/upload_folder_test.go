package hub

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFolderIsOneCommit(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.json", "same", "sub/b.jinja", ".cache/x"} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o777) != nil || os.WriteFile(path, []byte(content), 0o666) != nil {
			t.Fatal("cannot write", path)
		}
	}
	const asked = `,"sample":"aGVsbG8gd29ybGQK","size":12}`
	const sent = `,"encoding":"base64","content":"aGVsbG8gd29ybGQK"}}` + "\n"
	c := expect(t, []step{{
		request: askRegular.request,
		body:    `{"files":[{"path":"dir/a.json"` + asked + `,{"path":"dir/same"` + asked + `,{"path":"dir/sub/b.jinja"` + asked + `]}`,
		reply: `{"files":[{"path":"dir/a.json","uploadMode":"regular"},{"path":"dir/sub/b.jinja","uploadMode":"regular"},` +
			`{"path":"dir/same","uploadMode":"regular","oid":"` + blobID + `"}]}`,
	}, {
		request: commitRegular.request,
		body: `{"key":"header","value":{"summary":"Add it","description":""}}` + "\n" +
			`{"key":"file","value":{"path":"dir/a.json"` + sent + `{"key":"file","value":{"path":"dir/sub/b.jinja"` + sent,
		reply: commitRegular.reply,
	}})
	to := Upload{Repo: Repo{ID: "me/tok"}, Path: "dir", Message: "Add it"}
	stats, err := c.UploadFolder(t.Context(), to, dir)
	if err != nil || stats.Commit != commitOK || len(stats.Paths) != 3 || stats.Hidden != 1 {
		t.Errorf("got %+v, %v", stats, err)
	}

	// Neither of these sends a request.
	if _, err := c.UploadFolder(t.Context(), to, t.TempDir()); err == nil || !strings.Contains(err.Error(), "has no files") {
		t.Errorf("an empty folder gave %v", err)
	}
	if err := os.Truncate(filepath.Join(dir, "same"), 0); err != nil {
		t.Fatal(err)
	}
	if _, err := c.UploadFolder(t.Context(), to, dir); err == nil || !strings.Contains(err.Error(), "same is empty") {
		t.Errorf("an empty file gave %v", err)
	}
}
