package tokenizer

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/zeebo/xxh3"

	"tokpipe/internal/filelock"
	"tokpipe/internal/jsonx"
	"tokpipe/internal/store"
	"tokpipe/pkg/hub"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/sections"
)

// A large tokenizer.json takes most of a second to parse and compile, so its
// tables are kept on disk, under a hash of its content. They hold nothing else.
// Any fault here only means compiling again.

const (
	// compiledVersion must change with the tables' layout or meaning. A test fails if it does not.
	compiledVersion = 5
	worthKeeping    = 256 << 10
	// longestWait keeps a stopped process from holding up the others.
	longestWait = 20 * time.Second
)

func compiledPath(src *origin, content io.Reader) (path string, ok bool) {
	hash := xxh3.New()
	// The wrapper hides WriteTo, which would bring a smaller buffer.
	size, err := io.CopyBuffer(hash, struct{ io.Reader }{content}, make([]byte, 128<<10))
	_, _ = fmt.Fprintf(hash, "%q%q%d", src.pattern, src.sidecar, size)
	if src.settings != nil {
		settings, _ := jsonx.Marshal(src.settings) // Strings, numbers and switches cannot fail.
		_, _ = fmt.Fprintf(hash, "%t%s%s", src.chosen, settings, src.merges)
	}
	name := fmt.Sprintf("%x.v%d", hash.Sum128().Bytes(), compiledVersion)
	return filepath.Join(hub.CacheDir(), "compiled", name), err == nil && size >= worthKeeping
}

// keptPath is where the tables of src are kept, if they are worth it.
func keptPath(src *origin) (path string, ok bool) {
	f, err := os.Open(src.path)
	if err != nil {
		return "", false
	}
	defer f.Close()
	return compiledPath(src, f)
}

// takeTurn waits until no other process is compiling the tables for path, or for longestWait.
func takeTurn(ctx context.Context, path string) (done func()) {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	lock, err := filelock.Lock(ctx, path+".lock")
	if err != nil {
		return func() {}
	}
	return func() {
		_ = os.Remove(lock.Name())
		_ = lock.Close()
	}
}

func readCompiled(path string) (_ *engine.Pipeline, sha256 string) {
	r, err := sections.Open(path)
	if err != nil {
		return nil, ""
	}
	sha256 = string(sections.Get[byte](r))
	p, err := engine.Restore(r)
	if err != nil {
		return nil, ""
	}
	return p, sha256
}

func writeCompiled(t *Tokenizer, content []byte) {
	if t.origin.path == "" {
		return
	}
	path, ok := compiledPath(t.origin, bytes.NewReader(content))
	var w sections.Writer
	sections.Put(&w, []byte(t.sha256))
	if ok && t.native.Save(&w) == nil {
		_ = store.WriteFile(path, w.Bytes())
	}
}
