package hub

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	content  = "hello world\n"
	blobID   = "3b18e512dba79e4c8300dd08aeb37f8e728b8dad" // what git hash-object prints for content
	commitOK = "0123456789012345678901234567890123456789"
)

var contentSum = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))

// step is a request that the Hub expects, and its reply. URL in a reply stands for the Hub's address.
type step struct {
	request   string // the method and the path
	body      string
	anonymous bool

	status int
	code   string
	reply  string
}

func (s step) fails(status int, code, message string) step {
	s.status, s.code, s.reply = status, code, fmt.Sprintf(`{"error":%q}`, message)
	return s
}

func (s step) replies(reply string) step {
	s.reply = reply
	return s
}

func preupload(mode, oid string) step {
	return step{request: "POST /api/models/me/tok/preupload/main",
		body:  `{"files":[{"path":"dir/t.json","sample":"aGVsbG8gd29ybGQK","size":12}]}`,
		reply: fmt.Sprintf(`{"files":[{"uploadMode":%q,"oid":%q}]}`, mode, oid)}
}

func commit(file string) step {
	return step{request: "POST /api/models/me/tok/commit/main",
		body:  `{"key":"header","value":{"summary":"Upload dir/t.json","description":""}}` + "\n" + file,
		reply: `{"commitOid":"` + commitOK + `"}`}
}

func batch(object string) step {
	return step{request: "POST /me/tok.git/info/lfs/objects/batch",
		body:  `{"operation":"upload","transfers":["basic","multipart"],"hash_algo":"sha256","ref":{"name":"main"},"objects":[` + pointer + `]}`,
		reply: `{"objects":[` + object + `]}`}
}

func put(path, body string) step { return step{request: "PUT " + path, body: body, anonymous: true} }

var (
	pointer       = `{"oid":"` + contentSum + `","size":12}`
	askRegular    = preupload("regular", "")
	askLFS        = preupload("lfs", "")
	commitRegular = commit(`{"key":"file","value":{"path":"dir/t.json","encoding":"base64","content":"aGVsbG8gd29ybGQK"}}`)
	commitLFS     = commit(`{"key":"lfsFile","value":{"path":"dir/t.json","algo":"sha256","oid":"` + contentSum + `","size":12}}`)
	create        = step{request: "POST /api/repos/create", body: `{"name":"tok","organization":"me","type":"model"}`}
	createPrivate = step{request: create.request, body: `{"name":"tok","organization":"me","type":"model","visibility":"private"}`}
	isPublic      = step{request: "GET /api/models/me/tok", reply: `{"private":false}`}
)

// canonical sorts the keys in lines of JSON, and leaves any other text as it is.
func canonical(body string) (out string) {
	for line := range strings.Lines(body) {
		var value any
		if json.Unmarshal([]byte(line), &value) != nil {
			return body
		}
		sorted, _ := json.Marshal(value)
		out += string(sorted) + "\n"
	}
	return out
}

// expect returns a client of a Hub that wants exactly these requests, in order.
func expect(t *testing.T, steps []step) *Client {
	var mu sync.Mutex
	t.Cleanup(func() {
		if len(steps) > 0 {
			t.Errorf("%s was never sent", steps[0].request)
		}
	})
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		request := r.Method + " " + r.URL.Path
		if len(steps) == 0 || request != steps[0].request || canonical(string(body)) != canonical(steps[0].body) {
			t.Errorf("unexpected %s with %s", request, body)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		s := steps[0]
		steps = steps[1:]
		if signed := r.Header.Get("Authorization") == "Bearer hf_secret"; signed == s.anonymous {
			t.Errorf("%s has the token: %t", request, signed)
		}
		w.Header().Set("ETag", "tag of "+r.URL.Path)
		w.Header().Set("X-Error-Code", s.code)
		w.WriteHeader(max(s.status, http.StatusOK))
		fmt.Fprint(w, strings.ReplaceAll(s.reply, "URL", "http://"+r.Host))
	})
	t.Setenv("HF_TOKEN", "hf_secret")
	return New(nil)
}

func upload(t *testing.T, c *Client, to Upload) (UploadStats, error) {
	to.Repo, to.Path = Repo{ID: "me/tok"}, "dir/t.json"
	return c.Upload(t.Context(), to, []byte(content))
}

func TestUploads(t *testing.T) {
	whole := batch(`{"actions":{"upload":{"href":"URL/store"},"verify":{"href":"URL/verify"}}}`)
	verify := step{request: "POST /verify", body: pointer}
	inParts := batch(`{"actions":{"upload":{"href":"URL/complete","header":{"chunk_size":"5","9":"URL/a","10":"URL/b","11":"URL/c"}}}}`)
	complete := step{request: "POST /complete", anonymous: true, body: `{"oid":"` + contentSum + `","parts":[` +
		`{"partNumber":1,"etag":"tag of /a"},{"partNumber":2,"etag":"tag of /b"},{"partNumber":3,"etag":"tag of /c"}]}`}
	head := step{request: "GET /api/models/me/tok/revision/main", reply: `{"sha":"` + commitOK + `"}`}
	for _, c := range []struct {
		about          string
		to             Upload
		steps          []step
		lfs, unchanged bool
	}{
		{about: "a regular file", steps: []step{askRegular, commitRegular}},
		{about: "a regular file that is there", steps: []step{preupload("regular", blobID)}, unchanged: true},
		{about: "a large file", steps: []step{askLFS, whole, put("/store", content), verify, commitLFS}, lfs: true},
		{about: "a large file in parts", steps: []step{askLFS, inParts, put("/a", "hello"), put("/b", " worl"), put("/c", "d\n"), complete, commitLFS}, lfs: true},
		{about: "a large file that is stored", steps: []step{askLFS, batch(`{}`), commitLFS}, lfs: true},
		{about: "a large file that is there", steps: []step{preupload("lfs", contentSum)}, lfs: true, unchanged: true},

		{about: "a new repo", to: Upload{Create: true}, steps: []step{create, askRegular, commitRegular}},
		{about: "a new private repo", to: Upload{Create: true, Private: true}, steps: []step{createPrivate, isPublic.replies(`{"private":true}`), askRegular, commitRegular}},
		{about: "a repo that exists", to: Upload{Create: true}, steps: []step{create.fails(409, "", "You already created this"), askRegular, commitRegular}},
		{about: "a token that may write but not create", to: Upload{Create: true}, steps: []step{create.fails(403, "", "No"), isPublic, askRegular, commitRegular}},

		{about: "a race to create", to: Upload{Create: true}, steps: []step{create.fails(409, "", "another conflicting operation"), create, askRegular, commitRegular}},
		{about: "a fault of the storage", steps: []step{askLFS, whole, put("/store", content).fails(503, "", ""), put("/store", content), verify, commitLFS}, lfs: true},
		{about: "a commit that failed", steps: []step{askRegular, commitRegular.fails(500, "", ""), askRegular, commitRegular}},
		{about: "a commit whose reply was lost", steps: []step{askRegular, commitRegular.fails(504, "", ""), preupload("regular", blobID), head}},
	} {
		t.Run(c.about, func(t *testing.T) {
			want := UploadStats{Repo: "me/tok", Path: "dir/t.json", Bytes: 12, SHA256: contentSum, LFS: c.lfs, Commit: commitOK}
			if c.unchanged {
				want.Commit = ""
			}
			if got, err := upload(t, expect(t, c.steps), c.to); err != nil || got != want {
				t.Errorf("got %#v and error %v\nwant %#v", got, err, want)
			}
		})
	}
}

func TestRefusedUploads(t *testing.T) {
	for _, c := range []struct {
		message string
		to      Upload
		steps   []step
		missing bool
	}{
		{message: "--create makes a new repo", steps: []step{askRegular.fails(404, "RepoNotFound", "")}, missing: true},
		{message: "no such revision", steps: []step{askRegular.fails(404, "RevisionNotFound", "")}, missing: true},
		{message: "the token was refused", steps: []step{askRegular.fails(401, "", "")}},
		{message: "403 [token] may only read; the token needs write access", steps: []step{askRegular, commitRegular.fails(403, "", "hf_secret may only read")}},
		{message: "creating me/tok: the server answered 403", to: Upload{Create: true}, steps: []step{create.fails(403, "", ""), isPublic.fails(404, "RepoNotFound", "")}},
		{message: "is public, so nothing was uploaded", to: Upload{Private: true}, steps: []step{isPublic}},
		{message: ".gitignore", steps: []step{askRegular.replies(`{"files":[{"uploadMode":"regular","shouldIgnore":true}]}`)}},
		{message: "not what the Hub sends", steps: []step{askRegular, commitRegular.replies("<html>")}},
		{message: `refuses dir/t.json: "over quota"`, steps: []step{askLFS, batch(`{"error":{"message":"over quota"}}`)}},
		{message: "do not add up", steps: []step{askLFS, batch(`{"actions":{"upload":{"href":"URL/x","header":{"chunk_size":5,"1":"URL/a"}}}}`)}},
	} {
		t.Run(c.message, func(t *testing.T) {
			stats, err := upload(t, expect(t, c.steps), c.to)
			if err == nil || !strings.Contains(err.Error(), c.message) || errors.Is(err, ErrNotFound) != c.missing || stats.Commit != "" {
				t.Errorf("got %#v and error %v", stats, err)
			}
		})
	}
}

func TestALastingConflictIsNoExistingRepo(t *testing.T) {
	busy := create.fails(409, "", "another conflicting operation")
	c := expect(t, []step{busy})
	c.web.Patience = -time.Second
	if _, err := upload(t, c, Upload{Create: true}); err == nil || !strings.Contains(err.Error(), "gave up") {
		t.Error(err)
	}
}

func TestUploadsThatCannotWorkSendNothing(t *testing.T) {
	c := expect(t, nil)
	for message, to := range map[string]Upload{
		"lacks its owner":       {Repo: Repo{ID: "tok"}, Path: "a"},
		"not the name of a Hub": {Repo: Repo{ID: "me/a b"}, Path: "a"},
		"cannot have the path":  {Repo: Repo{ID: "me/tok"}, Path: "a/../b"},
	} {
		if _, err := c.Upload(t.Context(), to, nil); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%+v: %v", to, err)
		}
	}
	for _, setting := range [][3]string{{"HF_TOKEN", "", "needs a token"}, {"HF_HUB_OFFLINE", "1", "unset it to upload"}} {
		t.Setenv(setting[0], setting[1])
		if _, err := upload(t, New(nil), Upload{}); err == nil || !strings.Contains(err.Error(), setting[2]) {
			t.Errorf("%s=%s: %v", setting[0], setting[1], err)
		}
	}
}
