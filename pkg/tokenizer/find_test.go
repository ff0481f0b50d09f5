package tokenizer

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha1" //nolint:gosec // tiktoken names its cache files so
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"tokpipe/internal/clitest"
	"tokpipe/internal/plaintext"
)

// world is a loopback server in place of the Hub and of tiktoken's host, and empty caches under dir.
type world struct {
	dir, url string
	requests atomic.Int32
}

func newWorld(t *testing.T, files map[string]string) *world {
	w := &world{dir: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w.requests.Add(1)
		if content, ok := files[r.URL.EscapedPath()]; ok {
			fmt.Fprint(rw, content)
			return
		}
		rw.Header().Set("X-Error-Code", "EntryNotFound")
		http.NotFound(rw, r)
	}))
	t.Cleanup(server.Close)
	w.url = server.URL
	for _, name := range []string{"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH", "HUGGING_FACE_HUB_TOKEN"} {
		t.Setenv(name, "")
	}
	for _, name := range []string{"TOKPIPE_CACHE", "HF_HOME", "HF_HUB_CACHE", "TIKTOKEN_CACHE_DIR"} {
		t.Setenv(name, filepath.Join(w.dir, name))
	}
	t.Setenv("HF_ENDPOINT", w.url)
	before := encodingsURL
	encodingsURL = w.url + "/encodings/"
	t.Cleanup(func() { encodingsURL = before })
	return w
}

// wantLoad checks that name loads, and by its size that it is the right file.
func wantLoad(t *testing.T, name string, size int) *Tokenizer {
	t.Helper()
	tok, err := Load(t.Context(), name, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if tok.VocabSize() != size {
		t.Errorf("%s has %d tokens, want %d", name, tok.VocabSize(), size)
	}
	return tok
}

func wantRefusal(t *testing.T, name, want string) {
	t.Helper()
	if _, err := Load(t.Context(), name, Options{}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want an error with %q", name, err, want)
	}
}

func TestLocalNames(t *testing.T) {
	w := newWorld(t, nil)
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	fmt.Fprint(z, wide(3))
	z.Close()
	t.Chdir(w.dir)
	writeFile(t, "owner/name/tokenizer.json", wide(3))
	writeFile(t, "gpt2", plaintext.BOM+wide(3))
	writeFile(t, "t.json.gz", zipped.String())
	for name, want := range map[string]string{"owner/name": "name", "owner/name/tokenizer.json": "tokenizer.json", "gpt2": "gpt2", "t.json.gz": "t.json.gz"} {
		if tok := wantLoad(t, name, 3); tok.Name() != want || tok.SHA256() != checksum([]byte(wide(3))) {
			t.Errorf("%s is called %s, with the checksum %s", name, tok.Name(), tok.SHA256())
		}
	}
	wantRefusal(t, "owner", "has no tokenizer.json")
	for _, name := range []string{"", "typo.json", "out/typo.tiktoken", "./typo", "/no/such", "a/b/c", "not a name"} {
		wantRefusal(t, name, "no such file")
	}
	if n := w.requests.Load(); n != 0 {
		t.Errorf("%d local names were sent to the Hub", n)
	}
}

func TestHubNames(t *testing.T) {
	w := newWorld(t, map[string]string{
		"/openai-community/gpt2/resolve/main/tokenizer.json": wide(2),
		"/o/n/resolve/main/tokenizer.json":                   wide(3),
		"/o/n/resolve/v2/tokenizer.json":                     wide(4),
		"/o/n/resolve/refs%2Fpr%2F1/sub/t.json":              wide(5),
		"/o/n/resolve/main/sub/tokenizer.json":               wide(6),
		"/datasets/o/n/resolve/main/tokenizer.json":          wide(7),
		"/o/n/resolve/main/r.tiktoken":                       string(readFile(t, "testdata/ranks.tiktoken")),
		"/o/n/resolve/main/r.tiktoken.json":                  string(readFile(t, "testdata/ranks.tiktoken.json")),
	})
	names := map[string]int{"gpt2": 2, "o/n": 3, "o/n@v2": 4, "o/n@refs/pr/1:sub/t.json": 5, "o/n:sub": 6, "datasets/o/n": 7, "o/n:r.tiktoken": 482}
	for name, size := range names {
		if tok := wantLoad(t, name, size); tok.Name() != name {
			t.Errorf("%s is called %s", name, tok.Name())
		}
	}
	wantRefusal(t, "o/missing", "on the Hub")
	wantRefusal(t, "o/n:../secret.json", "cannot be a file")

	before := w.requests.Load()
	for _, offline := range []string{"", "1"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		for name, size := range names {
			wantLoad(t, name, size)
		}
	}
	wantRefusal(t, "o/other", "HF_HUB_OFFLINE")
	if n := w.requests.Load() - before; n != 0 {
		t.Errorf("%d requests with a warm cache or offline", n)
	}
}

func TestARepoMayGainThePatternOfItsRankFile(t *testing.T) {
	const path = "/o/n/resolve/main/r.tiktoken"
	files := map[string]string{path: string(readFile(t, "testdata/ranks.tiktoken"))}
	newWorld(t, files)
	wantRefusal(t, "o/n:r.tiktoken", "--pattern")
	files[path+".json"] = string(readFile(t, "testdata/ranks.tiktoken.json"))
	wantLoad(t, "o/n:r.tiktoken", 482)
}

func TestAMistypedNameIsMentionedBeforeTheHubIsWaitedFor(t *testing.T) {
	newWorld(t, nil)
	wantRefusal(t, "cl100k", "did you mean cl100k_base?")
	busy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(http.StatusServiceUnavailable) }))
	defer busy.Close()
	t.Setenv("HF_ENDPOINT", busy.URL)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	first := ""
	_, err := Load(ctx, "gtp2", Options{Warn: func(line string) {
		first = cmp.Or(first, line)
		cancel()
	}})
	if err == nil || !strings.Contains(first, "did you mean gpt2?") {
		t.Errorf("got %v after the warning %q", err, first)
	}
}

func TestTheUsersHubCacheIsReused(t *testing.T) {
	w, commit := newWorld(t, nil), strings.Repeat("ab", 20)
	repo := filepath.Join(os.Getenv("HF_HUB_CACHE"), "models--o--n")
	writeFile(t, filepath.Join(repo, "refs", "main"), commit)
	writeFile(t, filepath.Join(repo, "snapshots", commit, "tokenizer.json"), wide(3))
	wantLoad(t, "o/n", 3)
	wantLoad(t, "o/n@"+commit, 3)
	if n := w.requests.Load(); n != 0 {
		t.Errorf("%d requests", n)
	}
}

// addEncoding makes the small rank file one of tiktoken's own, and returns its content.
func addEncoding(t *testing.T, names ...string) string {
	ranks := readFile(t, "testdata/ranks.tiktoken")
	for _, name := range names {
		entry := encodings["cl100k_base"]
		entry.sha256, entry.Specials = checksum(ranks), map[string]uint32{"<|endoftext|>": 500, "<s>": 502}
		encodings[name] = entry
		t.Cleanup(func() { delete(encodings, name) })
	}
	return string(ranks)
}

func TestTiktokenNames(t *testing.T) {
	ranks := addEncoding(t, "served", "changed", "cached", "absent")
	w := newWorld(t, map[string]string{"/encodings/served.tiktoken": ranks, "/encodings/changed.tiktoken": ranks + "enp6 480\n"})
	inCache := func(name string) string {
		return filepath.Join(os.Getenv("TIKTOKEN_CACHE_DIR"), fmt.Sprintf("%x", sha1.Sum([]byte(encodingsURL+name+".tiktoken")))) //nolint:gosec // a name
	}
	writeFile(t, inCache("served"), ranks[:4000])
	writeFile(t, inCache("cached"), ranks)
	readGolden(t, "ranks.json").check(t, wantLoad(t, "served", 482))
	wantRefusal(t, "changed", "SHA-256")

	t.Setenv("HF_HUB_OFFLINE", "1")
	wantLoad(t, "served", 482)
	wantLoad(t, "cached", 482)
	wantLoad(t, writeFile(t, filepath.Join(w.dir, "renamed"), ranks), 482)
	wantRefusal(t, "absent", "HF_HUB_OFFLINE")
	if n := w.requests.Load(); n != 2 {
		t.Errorf("%d requests, want 2", n)
	}
}

func TestRankFileIdentityCoversItsPattern(t *testing.T) {
	sums := map[string]bool{}
	for _, pattern := range []string{"", "cl100k", "gpt2"} {
		tok, err := Load(t.Context(), "testdata/ranks.tiktoken", Options{Pattern: pattern})
		if err != nil {
			t.Fatal(err)
		}
		sums[tok.SHA256()] = true
	}
	if len(sums) != 2 { // The file beside it spells out cl100k.
		t.Errorf("%d checksums, want 2", len(sums))
	}
}

func TestManyProcessesOnAColdCache(t *testing.T) {
	w := newWorld(t, map[string]string{"/o/n/resolve/main/tokenizer.json": wide(30_000)})
	got := clitest.MustShell(t, w.dir, `export HF_HUB_OFFLINE= HF_ENDPOINT=`+w.url+` TOKPIPE_CACHE=cache
		for i in {1..12}; do tokenize -q -t o/n --no-eos --to raw --text z >out.$i & pids+=($!); done
		for pid in "${pids[@]}"; do wait "$pid"; done
		cat out.*; find cache -type f -not -name "*.absent" -not -name "*.seal" | wc -l | tr -d ' '`)
	// The other two requests are for the files of the configuration.
	if want := strings.Repeat("\x2f\x75", 12) + "2\n"; got != want || w.requests.Load() != 3 {
		t.Errorf("got %q after %d requests, want the id 29999 twelve times and 2 cached files after 3", got, w.requests.Load())
	}
}
