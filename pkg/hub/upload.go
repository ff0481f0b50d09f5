package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"tokpipe/internal/human"
	"tokpipe/internal/jsonx"
	"tokpipe/internal/store/web"
)

// Upload says where a file goes.
type Upload struct {
	Repo Repo
	// Path is the file's place in the repo.
	Path string
	// Branch is main if empty.
	Branch string
	// Message is the summary of the commit. There is a default.
	Message string
	// Create makes the repo if it does not exist.
	Create bool
	// Private makes a new repo private, and refuses to upload to a public one.
	Private bool
}

// Check reports an Upload that cannot succeed.
func (u Upload) Check() error {
	if err := u.Repo.Check(); err != nil {
		return err
	}
	if !strings.Contains(u.Repo.ID, "/") {
		return fmt.Errorf("%q lacks its owner: write owner/name", u.Repo.ID)
	}
	for segment := range strings.SplitSeq(u.Path, "/") {
		if slices.Contains([]string{"", ".", "..", ".git", ".cache"}, segment) {
			return fmt.Errorf("a repo cannot have the path %q: write one like folder/tokenizer.json, with no part named ., .., .git or .cache", u.Path)
		}
	}
	return nil
}

// UploadStats is what Client.Upload did.
type UploadStats struct {
	Repo   string `json:"repo"`
	Path   string `json:"path"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	LFS    bool   `json:"lfs"`
	// Commit is empty if the repo held these bytes already.
	Commit string `json:"commit"`
}

func (s UploadStats) String() string {
	if s.Commit == "" {
		return fmt.Sprintf("%s already has this %s; nothing was changed", s.Repo, s.Path)
	}
	return fmt.Sprintf("uploaded %s (%s) to %s as commit %s", s.Path, human.Size(s.Bytes), s.Repo, s.Commit)
}

// Upload commits data as one file, by the route that the server asks for.
// Running it again changes nothing.
func (c *Client) Upload(ctx context.Context, to Upload, data []byte) (UploadStats, error) {
	sum := sha256.Sum256(data)
	to.Branch, to.Message = cmp.Or(to.Branch, "main"), cmp.Or(to.Message, "Upload "+to.Path)
	u := &uploader{c: c, Upload: to, data: data,
		stats: UploadStats{Repo: to.Repo.ID, Path: to.Path, Bytes: int64(len(data)), SHA256: hex.EncodeToString(sum[:])}}
	err := u.run(ctx)
	if status, ok := errors.AsType[*web.StatusError](err); ok && c.isEndpoint(status.From) {
		if status.Code == "RepoNotFound" && !to.Create {
			err = fmt.Errorf("%w; --create makes a new repo, and --repo-type says which kind", err)
		} else if status.Status == http.StatusForbidden {
			err = fmt.Errorf("%w; the token needs write access to this repo", err)
		}
	}
	return u.stats, err
}

type uploader struct {
	c *Client
	Upload
	data  []byte
	stats UploadStats
}

type object = map[string]any

func (u *uploader) run(ctx context.Context) error {
	if err := u.Check(); err != nil {
		return err
	}
	if u.c.offline {
		return errors.New(switchedOff + "; unset it to upload")
	}
	if u.c.token == "" {
		return errors.New("uploading needs a token with write access: " + logIn)
	}
	if u.Create {
		if err := u.create(ctx); err != nil {
			return err
		}
	}
	if u.Private {
		if private, err := u.isPrivate(ctx); err != nil {
			return err
		} else if !private {
			return fmt.Errorf("%s is public, so nothing was uploaded; make it private in its settings, or leave out --private", u.Repo.ID)
		}
	}
	if there, err := u.prepare(ctx); there || err != nil {
		return err
	}
	if u.stats.LFS {
		if err := u.storeLarge(ctx); err != nil {
			return err
		}
	}
	return u.commit(ctx)
}

// post makes a request of JSON values, one a line.
func (u *uploader) post(url, contentType string, values ...object) web.Request {
	req := u.c.request(u.Repo, u.Repo.ID, url)
	req.Method, req.Header = http.MethodPost, http.Header{"Content-Type": {contentType}}
	for _, value := range values {
		line, _ := jsonx.Marshal(value) // strings, numbers, lists and maps cannot fail
		req.Body = append(append(req.Body, line...), '\n')
	}
	return req
}

func (u *uploader) route(action string) string {
	return u.c.apiURL(u.Repo) + "/" + action + "/" + url.PathEscape(u.Branch)
}

func (u *uploader) create(ctx context.Context) error {
	owner, name, _ := strings.Cut(u.Repo.ID, "/")
	ask := object{"name": name, "organization": owner, "type": u.Repo.kind()}
	if u.Private {
		ask["visibility"] = "private"
	}
	req := u.post(u.c.endpoint.String()+"/api/repos/create", "application/json", ask)
	req.What = "creating " + u.Repo.ID
	req.Explain = func(e *web.StatusError, resp *http.Response) {
		u.c.explain(u.Repo, e, resp)
		busy := e.Status == http.StatusConflict && strings.Contains(e.Said, "conflicting operation")
		e.Passes = e.Passes || busy
	}
	_, _, err := u.c.call(ctx, req)
	status, refused := errors.AsType[*web.StatusError](err)
	switch {
	case !refused || status.Passes:
	case status.Status == http.StatusConflict: // The repo exists already.
		return nil
	case status.Status >= http.StatusUnauthorized && status.Status <= http.StatusForbidden:
		// A token may write to a repo that it could not have made.
		if _, infoErr := u.isPrivate(ctx); infoErr == nil {
			return nil
		}
	}
	return err
}

func (u *uploader) isPrivate(ctx context.Context) (bool, error) {
	var info struct {
		Private bool `json:"private"`
	}
	_, err := u.c.getJSON(ctx, u.c.request(u.Repo, u.Repo.ID, u.c.apiURL(u.Repo)+"?expand=private"), &info)
	return info.Private, err
}

// prepare asks which route the file takes, and whether the branch has it already.
func (u *uploader) prepare(ctx context.Context) (there bool, err error) {
	const sampleSize = 512
	sample := base64.StdEncoding.EncodeToString(u.data[:min(len(u.data), sampleSize)])
	req := u.post(u.route("preupload"), "application/json", object{"files": []object{{"path": u.Path, "size": len(u.data), "sample": sample}}})
	var reply struct {
		Files []struct {
			Mode    string `json:"uploadMode"`
			Ignored bool   `json:"shouldIgnore"`
			OID     string `json:"oid"`
		} `json:"files"`
	}
	if _, err := u.c.getJSON(ctx, req, &reply); err != nil {
		return false, err
	}
	if len(reply.Files) != 1 || reply.Files[0].Mode != "lfs" && reply.Files[0].Mode != "regular" {
		return false, notTheHub(req)
	}
	file := reply.Files[0]
	if file.Ignored {
		return false, fmt.Errorf("the .gitignore of %s leaves out %s; choose another --path", u.Repo.ID, u.Path)
	}
	u.stats.LFS = file.Mode == "lfs" && len(u.data) > 0
	if u.stats.LFS {
		return file.OID == u.stats.SHA256, nil
	}
	blob := blobHash(u.stats.Bytes)
	blob.Write(u.data)
	return file.OID == hex.EncodeToString(blob.Sum(nil)), nil
}

// commit tries again only after it has seen that the last try did not land.
func (u *uploader) commit(ctx context.Context) error {
	file := object{"key": "lfsFile", "value": object{"path": u.Path, "algo": "sha256", "oid": u.stats.SHA256, "size": len(u.data)}}
	if !u.stats.LFS {
		file = object{"key": "file", "value": object{"path": u.Path, "encoding": "base64", "content": base64.StdEncoding.EncodeToString(u.data)}}
	}
	req := u.post(u.route("commit"), "application/x-ndjson", object{"key": "header", "value": object{"summary": u.Message, "description": ""}}, file)
	for tries := u.c.web.Retrier(req.What); ; {
		body, _, err := u.c.callOnce(ctx, req)
		if err == nil {
			var reply struct {
				Commit string `json:"commitOid"`
			}
			if jsonx.Unmarshal(body, &reply) != nil || !commitID.MatchString(reply.Commit) {
				return notTheHub(req)
			}
			u.stats.Commit = reply.Commit
			return nil
		}
		if err := tries.Wait(ctx, err); err != nil {
			return err
		}
		if landed, err := u.prepare(ctx); err != nil {
			return err
		} else if landed {
			u.stats.Commit, err = u.c.Commit(ctx, u.Repo, u.Branch)
			return err
		}
	}
}
