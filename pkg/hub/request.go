package hub

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 30 * time.Second
	maxRedirects = 10
	maxReply     = 256 << 20
)

// request is one HTTP request that can be sent again.
type request struct {
	method string // GET if empty
	url    string
	header http.Header
	body   []byte
	// what names the thing asked for, in messages. repo, if there is one, improves their advice.
	what string
	repo Repo
	// keepRedirect returns a redirect instead of following it.
	keepRedirect bool
	// anonymous withholds the token from the endpoint too.
	anonymous bool
}

// call sends req until it succeeds, and returns the whole reply. Its errors
// start with req.what, and a refusal is a *statusError.
func (c *Client) call(ctx context.Context, req request) (body []byte, header http.Header, err error) {
	tries := c.newRetrier(req.what)
	for {
		if body, header, err = c.callOnce(ctx, req); err == nil {
			return body, header, nil
		}
		if err = tries.wait(ctx, err); err != nil {
			return nil, nil, err
		}
	}
}

// callOnce is call without retries, for a request that must not be repeated blindly.
func (c *Client) callOnce(ctx context.Context, req request) ([]byte, http.Header, error) {
	resp, err := c.send(ctx, req)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	if len(body) > maxReply {
		return nil, nil, errors.New("the reply is too long to be the Hub's; check HF_ENDPOINT")
	}
	return body, resp.Header, err
}

// send makes one attempt. It follows redirects itself, because net/http would
// hand the token to other ports and to subdomains.
func (c *Client) send(ctx context.Context, req request) (*http.Response, error) {
	if c.offline {
		return nil, errors.New("the network is switched off by HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE; unset it to download")
	}
	if c.badSetting != nil {
		return nil, c.badSetting
	}
	for range maxRedirects {
		resp, err := c.roundTrip(ctx, req)
		if err != nil {
			return nil, err
		}
		c.answered.Store(true)
		if resp.StatusCode < 300 {
			return resp, nil
		}
		next, err := resp.Request.URL.Parse(resp.Header.Get("Location"))
		if resp.StatusCode >= 400 || err != nil || resp.Header.Get("Location") == "" {
			defer resp.Body.Close()
			return nil, c.refusal(req, resp)
		}
		_, _ = io.CopyN(io.Discard, resp.Body, 1<<16) // so that the connection is kept
		_ = resp.Body.Close()
		if req.keepRedirect {
			return resp, nil
		}
		req.url = next.String()
	}
	return nil, errors.New("the server redirects in a circle")
}

func (c *Client) roundTrip(ctx context.Context, req request) (*http.Response, error) {
	u, err := url.Parse(req.url)
	if err != nil || !isHTTP(u) {
		return nil, errors.New("this is not an https:// or http:// URL")
	}
	limit := c.readTimeout
	if req.method == http.MethodHead {
		limit = c.headTimeout
	}
	dog := newWatchdog(ctx, limit)
	r, err := http.NewRequestWithContext(dog.ctx, req.method, req.url, nil)
	if err != nil {
		dog.release()
		return nil, fmt.Errorf("cannot make a %s request", req.method)
	}
	if len(req.body) > 0 {
		r.Body, r.ContentLength = io.NopCloser(upload{bytes.NewReader(req.body), dog}), int64(len(req.body))
	}
	for name, values := range req.header {
		r.Header[http.CanonicalHeaderKey(name)] = values
	}
	r.Header.Set("User-Agent", "tokpipe")
	if c.token != "" && !req.anonymous && c.isEndpoint(u) {
		r.Header.Set("Authorization", "Bearer "+c.token)
	} else if password, ok := u.User.Password(); ok {
		r.SetBasicAuth(u.User.Username(), password)
	}
	resp, err := c.transport.RoundTrip(r)
	if err != nil {
		defer dog.release()
		_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
		if _, notTLS := errors.AsType[tls.RecordHeaderError](err); notTLS {
			return nil, fmt.Errorf("%s does not speak https", u.Host)
		} else if badCertificate {
			return nil, fmt.Errorf("%w; behind a proxy of your own, name its certificate in SSL_CERT_FILE", err)
		}
		return nil, dog.explain(err)
	}
	dog.timer.Stop()
	resp.Body = download{resp.Body, dog}
	return resp, nil
}

// networkError is a fault that may pass.
type networkError struct{ error }

// watchdog cancels a request when no bytes move. It runs only while we wait
// for the other side, so a slow reader of our output does not trip it.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	limit  time.Duration
}

func newWatchdog(ctx context.Context, limit time.Duration) *watchdog {
	d := &watchdog{limit: limit}
	d.ctx, d.cancel = context.WithCancelCause(ctx)
	d.timer = time.AfterFunc(limit, func() { d.cancel(fmt.Errorf("nothing arrived for %v", limit)) })
	return d
}

func (d *watchdog) release() {
	d.timer.Stop()
	d.cancel(nil)
}

func (d *watchdog) explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCut
	}
	return networkError{cmp.Or(context.Cause(d.ctx), err)}
}

var errCut = errors.New("the connection was cut")

type upload struct {
	io.Reader
	dog *watchdog
}

func (u upload) Read(p []byte) (int, error) {
	u.dog.timer.Reset(u.dog.limit)
	return u.Reader.Read(p)
}

type download struct {
	body io.ReadCloser
	dog  *watchdog
}

func (d download) Read(p []byte) (int, error) {
	d.dog.timer.Reset(d.dog.limit)
	n, err := d.body.Read(p)
	d.dog.timer.Stop()
	if err != nil && err != io.EOF { //nolint:errorlint // the io.Reader contract
		err = d.dog.explain(err)
	}
	return n, err
}

func (d download) Close() error {
	defer d.dog.release()
	return d.body.Close()
}

// retrier paces the attempts at one request.
type retrier struct {
	c     *Client
	what  string
	since time.Time // of the first failure since there was progress
	pause time.Duration
}

func (c *Client) newRetrier(what string) *retrier { return &retrier{c: c, what: what} }

// progress makes the budget whole again.
func (r *retrier) progress() { r.pause = 0 }

// wait returns nil when it is time to try again after err, or else the error to report.
func (r *retrier) wait(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	status, refused := errors.AsType[*statusError](err)
	if _, broken := errors.AsType[networkError](err); !broken && (!refused || !status.passes()) {
		return fmt.Errorf("%s: %w", r.what, err)
	}
	if r.pause == 0 {
		r.since = time.Now()
	}
	r.pause = min(max(2*r.pause, firstPause), longestPause)
	patience, advice := cmp.Or(r.c.patience, time.Hour), ""
	if !r.c.answered.Load() {
		patience, advice = cmp.Or(r.c.patience, 10*time.Second), "; check the network, HF_ENDPOINT and HTTPS_PROXY"
	}
	spent := time.Since(r.since)
	if spent >= patience {
		return fmt.Errorf("%s: gave up after %v: %w%s", r.what, spent.Round(100*time.Millisecond), err, advice)
	}
	// Jitter keeps the parts of one job from coming back together.
	pause := min(r.pause+rand.N(r.pause/4), patience-spent)
	if refused && status.after > 0 {
		pause = status.after
	}
	if limited := refused && status.status == http.StatusTooManyRequests; limited || pause >= time.Second/2 {
		r.c.warnOfWait(fmt.Sprintf("%s: %v; trying again in %v", r.what, err, pause.Round(100*time.Millisecond)))
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}

// warnOfWait speaks once for the parallel requests that meet the same fault.
func (c *Client) warnOfWait(message string) {
	now, last := time.Now().UnixNano(), c.lastWarning.Load()
	if now-last >= int64(time.Second/2) && c.lastWarning.CompareAndSwap(last, now) {
		c.warn(message)
	}
}
