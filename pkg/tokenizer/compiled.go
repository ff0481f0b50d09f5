package tokenizer

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"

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
	compiledVersion = 2
	worthKeeping    = 256 << 10
)

func compiledPath(src *origin, content io.Reader) (path string, ok bool) {
	hash := xxh3.New()
	// The wrapper hides WriteTo, which would bring a smaller buffer.
	size, err := io.CopyBuffer(hash, struct{ io.Reader }{content}, make([]byte, 128<<10))
	_, _ = fmt.Fprintf(hash, "%q%q%d", src.pattern, src.sidecar, size)
	name := fmt.Sprintf("%x.v%d", hash.Sum128().Bytes(), compiledVersion)
	return filepath.Join(hub.CacheDir(), "compiled", name), err == nil && size >= worthKeeping
}

func readCompiled(src *origin) (_ *engine.Pipeline, sha256 string) {
	f, err := os.Open(src.path)
	if err != nil {
		return nil, ""
	}
	defer f.Close()
	path, ok := compiledPath(src, f)
	if !ok {
		return nil, ""
	}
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
	if ok && t.native.Save(&w) == nil && os.MkdirAll(filepath.Dir(path), 0o777) == nil {
		_ = store.WriteFile(path, w.Bytes())
	}
}
