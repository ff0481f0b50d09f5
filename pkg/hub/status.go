package hub

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"tokpipe/internal/jsonx"
)

// statusError is a server's refusal.
type statusError struct {
	status  int
	code    string // X-Error-Code
	said    string // the server's own words, made safe to print
	advice  string // ours
	fromHub bool
	missing bool
	after   time.Duration // how long the server asked us to wait
}

func (e *statusError) Error() string {
	reply := strings.TrimSpace(fmt.Sprintf("%d %s", e.status, cmp.Or(e.said, http.StatusText(e.status))))
	if e.advice == "" {
		return "the server answered " + reply
	}
	return fmt.Sprintf("%s (%s)", e.advice, reply)
}

func (e *statusError) Is(target error) bool { return e.missing && target == ErrNotFound }

// passes reports whether the same request may succeed later.
func (e *statusError) passes() bool {
	return e.status == http.StatusRequestTimeout || e.status == http.StatusTooManyRequests ||
		e.status >= 500 && e.status != http.StatusNotImplemented
}

const logIn = "set HF_TOKEN, or run `hf auth login`"

func (c *Client) refusal(req request, resp *http.Response) *statusError {
	e := &statusError{status: resp.StatusCode, code: resp.Header.Get("X-Error-Code"), said: c.serverMessage(resp),
		fromHub: c.isEndpoint(resp.Request.URL), after: askedWait(resp.Header)}
	denied := e.status == http.StatusUnauthorized || e.status == http.StatusForbidden
	switch page := Redact(c.webURL(req.repo)); {
	case e.status == http.StatusTooManyRequests:
		if e.advice = "the rate limit is reached"; c.token == "" && e.fromHub {
			e.advice += ", and a token would raise it: " + logIn
		}
	case !e.fromHub || req.repo.ID == "":
		// A storage host that lacks what the Hub listed is a fault, not an answer.
		e.missing = e.status == http.StatusNotFound && req.repo.ID == ""
	case e.code == "GatedRepo" && e.status == http.StatusUnauthorized:
		e.advice = fmt.Sprintf("the %s is gated: accept its terms at %s, then %s", req.repo.kind(), page, logIn)
	case e.code == "GatedRepo":
		e.advice = fmt.Sprintf("the %s is gated: accept its terms at %s with the account that your token belongs to", req.repo.kind(), page)
	case strings.Contains(e.said, "resource is disabled"):
		e.advice = fmt.Sprintf("the %s has been disabled; see %s", req.repo.kind(), page)
	case e.code == "RevisionNotFound":
		e.missing, e.advice = true, "no such revision: name a branch, tag or commit listed at "+page
	case e.code == "EntryNotFound":
		e.missing, e.advice = true, "no such file"
	case e.status == http.StatusUnauthorized && c.token != "" && e.code == "":
		e.advice = "the token was refused: make a new one, then " + logIn
	case e.status == http.StatusUnauthorized && c.token == "":
		e.missing, e.advice = true, fmt.Sprintf("no such %s, or it is private: check the name, and for a private one %s", req.repo.kind(), logIn)
	case e.code == "RepoNotFound":
		e.missing, e.advice = true, fmt.Sprintf("no such %s, or it is private and your token may not read it: check the name and the token", req.repo.kind())
	case !denied:
		e.missing = e.status == http.StatusNotFound
	}
	return e
}

var urlQuery = regexp.MustCompile(`\?\S*=\S*`)

func (c *Client) serverMessage(resp *http.Response) string {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<16))
	said := resp.Header.Get("X-Error-Message")
	var reply struct {
		Error any `json:"error"`
	}
	switch {
	case said != "":
	case jsonx.Unmarshal(body, &reply) == nil && reply.Error != nil:
		said = strings.Trim(fmt.Sprint(reply.Error), "[]")
	case !strings.Contains(strings.ToLower(string(body)), "<html"):
		said = string(body)
	}
	if c.token != "" {
		said = strings.ReplaceAll(said, c.token, "[token]")
	}
	if query := resp.Request.URL.RawQuery; query != "" {
		said = strings.ReplaceAll(said, query, "")
	}
	said = urlQuery.ReplaceAllString(said, "")
	said = said[:min(len(said), 300)]
	if id := resp.Header.Get("X-Request-Id"); id != "" {
		said = fmt.Sprintf("%s; request %.80s", cmp.Or(said, http.StatusText(resp.StatusCode)), id)
	}
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(said, ""), func(c rune) bool { return !unicode.IsPrint(c) || c == ' ' }), " ")
}

var quotaSpent = regexp.MustCompile(`\br=0\s*;\s*t=(\d+)`)

// askedWait adds a second, because the server rounds down.
func askedWait(h http.Header) time.Duration {
	text := h.Get("Retry-After")
	if m := quotaSpent.FindStringSubmatch(h.Get("RateLimit")); m != nil {
		text = m[1]
	}
	if seconds, err := strconv.ParseUint(text, 10, 64); err == nil {
		return time.Duration(min(seconds, 3600)+1) * time.Second
	}
	if at, err := http.ParseTime(text); err == nil {
		return min(max(time.Until(at), 0), time.Hour) + time.Second
	}
	return 0
}
