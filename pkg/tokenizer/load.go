package tokenizer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"tokpipe/internal/store"
	"tokpipe/pkg/hub"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/hfengine"
	"tokpipe/pkg/internal/sections"
)

// Options are the choices of Load and Parse. The zero value suits most callers.
type Options struct {
	// Engine is "native", "hf" or "auto", the default. hf is Hugging Face's own
	// library, in builds with the tag hf; auto takes it for what native lacks.
	Engine string
	// Pattern splits text for a rank file: a regex, or one of gpt2, cl100k, o200k,
	// llama3, qwen, qwen3.5, indic and tekken. A file X.json beside the rank file X
	// may give it instead, as "pattern", and the ids of "special_tokens".
	Pattern string
	// Warn, if not nil, is told of settings that are ignored, and of long waits.
	Warn func(message string)
}

func (o Options) warn(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}

// Load loads a tokenizer by name, which is one of:
//
//   - a tokenizer.json or tiktoken rank file, or a folder with a tokenizer.json;
//   - gpt2, or one of tiktoken's r50k_base, p50k_base, cl100k_base and o200k_base;
//   - a Hub repo, as [datasets/]owner/name[@revision][:path/in/repo].
//
// What is not in the user's Hub or tiktoken cache is downloaded once. Downloads
// and compiled tables are kept in $TOKPIPE_CACHE, by default ~/.cache/tokpipe.
func Load(ctx context.Context, name string, opt Options) (t *Tokenizer, err error) {
	src, err := find(ctx, name, opt)
	if err == nil {
		err = store.CheckNotOutput(src.path)
	}
	if err == nil {
		t, err = open(src, opt)
	}
	if err != nil {
		return nil, fmt.Errorf("tokenizer %s: %w", name, err)
	}
	return t, nil
}

// Parse is Load for the content of a file, which it keeps. It uses no cache.
func Parse(data []byte, opt Options) (*Tokenizer, error) {
	return open(&origin{name: "tokenizer", data: data, pattern: opt.Pattern}, opt)
}

func open(src *origin, opt Options) (*Tokenizer, error) {
	if !slices.Contains([]string{"", "auto", "native", "hf"}, opt.Engine) {
		return nil, fmt.Errorf("the engine is auto, native or hf, not %q", opt.Engine)
	}
	t := &Tokenizer{origin: src}
	if opt.Engine != "hf" {
		t.native, t.sha256 = readCompiled(src)
	}
	if t.native == nil {
		if err := t.compile(opt); err != nil {
			return nil, err
		}
	}
	if t.native != nil {
		t.spec, t.vocab = t.native.Spec, t.native.Vocab
		if t.native.Drops {
			opt.warn("%s has no token for some characters and no unknown token, so it leaves them out", t.Name())
		}
	}
	if len(t.spec.Ignored) > 0 {
		opt.warn("%s asks for %s, which is not applied: each text is encoded whole, and alike every time",
			t.Name(), strings.Join(t.spec.Ignored, " and "))
	}
	t.decoder = sync.OnceValues(func() (*engine.Decoder, error) { return engine.NewDecoder(t.spec, t.vocab) })
	return t, nil
}

// compile sets one of the engines.
func (t *Tokenizer) compile(opt Options) error {
	data, file, sum, err := t.origin.load()
	if err != nil {
		return err
	}
	t.sha256, t.spec, t.vocab = sum, &file.Spec, file.Vocab
	if opt.Engine != "hf" {
		if t.native, err = engine.Compile(file); err == nil {
			writeCompiled(t, data)
			return nil
		}
		if _, lacking := errors.AsType[*engine.UnsupportedError](err); !lacking || file.Tiktoken {
			return err
		}
		if opt.Engine == "native" {
			return fmt.Errorf("%w; try the hf engine", err)
		}
		if !hfengine.Available {
			_, absent := hfengine.New(data)
			return fmt.Errorf("%w, and %w", err, absent)
		}
		opt.warn("%s: %v, so the slower hf engine is used", t.Name(), err)
	}
	if file.Tiktoken {
		return errors.New("the hf engine reads no rank files; convert this one with bpetrain export")
	}
	if data, err = plainContent(data); err == nil {
		t.hf, err = hfengine.New(data)
	}
	return err
}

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
