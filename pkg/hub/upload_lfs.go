package hub

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"tokpipe/internal/store/web"
)

// lfsAction is a step that the server wants.
type lfsAction struct {
	URL string `json:"href"`
	// Header holds the size and the URLs of the parts, if there are parts.
	Header map[string]any `json:"header"`
}

func (u *uploader) postLFS(url string, value object) web.Request {
	const contentType = "application/vnd.git-lfs+json"
	req := u.post(url, contentType, value)
	req.Header.Set("Accept", contentType)
	return req
}

// storeLarge puts the bytes into large-file storage, for a commit to point at.
func (u *uploader) storeLarge(ctx context.Context) error {
	pointer := object{"oid": u.stats.SHA256, "size": len(u.data)}
	req := u.postLFS(u.c.webURL(u.Repo)+".git/info/lfs/objects/batch", object{"operation": "upload",
		"transfers": []string{"basic", "multipart"}, "hash_algo": "sha256", "ref": object{"name": u.Branch}, "objects": []object{pointer}})
	var reply struct {
		Objects []struct {
			Actions map[string]*lfsAction `json:"actions"`
			Error   *struct {
				Message string `json:"message"`
			} `json:"error"`
		} `json:"objects"`
	}
	if _, err := u.c.getJSON(ctx, req, &reply); err != nil {
		return err
	}
	if len(reply.Objects) != 1 {
		return notTheHub(req)
	}
	if refusal := reply.Objects[0].Error; refusal != nil {
		return fmt.Errorf("%s: its large-file storage refuses %s: %.300q", u.Repo.ID, u.Path, Redact(refusal.Message))
	}
	upload, verify := reply.Objects[0].Actions["upload"], reply.Objects[0].Actions["verify"]
	var err error
	switch {
	case upload == nil: // stored already
		return nil
	case upload.Header["chunk_size"] == nil:
		_, err = u.put(ctx, upload.URL, u.data)
	default:
		err = u.putParts(ctx, upload)
	}
	if err == nil && verify != nil {
		_, _, err = u.c.call(ctx, u.postLFS(verify.URL, pointer))
	}
	return err
}

// put sends no token: the URL is signed.
func (u *uploader) put(ctx context.Context, url string, data []byte) (etag string, err error) {
	req := u.c.request(u.Repo, "storing "+u.Path, url)
	req.Method, req.Body, req.Sign = http.MethodPut, data, nil
	_, header, err := u.c.call(ctx, req)
	return header.Get("ETag"), err
}

func (u *uploader) putParts(ctx context.Context, upload *lfsAction) error {
	urls := map[uint64]string{}
	for key, url := range upload.Header {
		if n, err := strconv.ParseUint(key, 10, 64); err == nil {
			urls[n] = fmt.Sprint(url)
		}
	}
	size, err := strconv.Atoi(fmt.Sprint(upload.Header["chunk_size"])) // a string or a number
	if err != nil || size <= 0 || len(urls) != (len(u.data)-1)/size+1 {
		return fmt.Errorf("storing %s: the parts that the server asks for do not add up to the file", u.Path)
	}
	var parts []object
	for i, key := range slices.Sorted(maps.Keys(urls)) {
		rest := u.data[i*size:]
		etag, err := u.put(ctx, urls[key], rest[:min(size, len(rest))])
		if err != nil {
			return err
		}
		if etag == "" {
			return fmt.Errorf("storing %s: the server gave no ETag for part %d", u.Path, i+1)
		}
		parts = append(parts, object{"partNumber": i + 1, "etag": etag})
	}
	req := u.postLFS(upload.URL, object{"oid": u.stats.SHA256, "parts": parts})
	req.Sign = nil
	_, _, err = u.c.call(ctx, req)
	return err
}
