package tokenizer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"tokpipe/internal/store"
	"tokpipe/pkg/internal/engine"
	"tokpipe/pkg/internal/hfengine"
)

// Options are the choices of Load and Parse. The zero value suits most callers.
type Options struct {
	// Engine is "native", "hf" or "auto", the default. hf is Hugging Face's own
	// library, in builds with the tag hf; auto takes it for what native lacks.
	Engine string
	// Pattern splits text for a rank file: a regex, or one of gpt2, cl100k, o200k,
	// llama3, qwen, qwen3.5, indic, tekken and kimi. A file X.json beside the rank file X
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
//   - a tokenizer.json, tekken.json, SentencePiece model, tiktoken rank file, vocab.json or vocab.txt;
//   - a folder, which stands for the first of those in it, with the settings beside that;
//   - gpt2, or one of tiktoken's r50k_base, p50k_base, cl100k_base, o200k_base and o200k_harmony;
//   - a Hub repo, as [datasets/]owner/name[@revision][:path/in/repo].
//
// What is not in the user's Hub or tiktoken cache is downloaded once. Downloads
// and compiled tables are kept in $TOKPIPE_CACHE, by default ~/.cache/tokpipe.
func Load(ctx context.Context, name string, opt Options) (t *Tokenizer, err error) {
	t, isDownload, err := load(ctx, name, opt, false)
	if _, damaged := errors.AsType[unreadable](err); damaged && isDownload {
		first := err
		if t, _, err = load(ctx, name, opt, true); err != nil && err.Error() != first.Error() {
			err = fmt.Errorf("%w; to mend the cached copy: %w", first, err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("tokenizer %s: %w", name, err)
	}
	return t, nil
}

func load(ctx context.Context, name string, opt Options, doubt bool) (t *Tokenizer, isDownload bool, err error) {
	src, err := find(ctx, name, opt, doubt)
	if err != nil {
		return nil, false, err
	}
	if err := store.CheckNotOutput(src.path); err != nil {
		return nil, false, err
	}
	t, err = open(ctx, src, opt)
	return t, src.isDownload, err
}

// Parse is Load for the content of a file, which it keeps. It uses no cache.
func Parse(data []byte, opt Options) (*Tokenizer, error) {
	return open(context.Background(), &origin{name: "tokenizer", data: data, pattern: opt.Pattern}, opt)
}

func open(ctx context.Context, src *origin, opt Options) (*Tokenizer, error) {
	if !slices.Contains([]string{"", "auto", "native", "hf"}, opt.Engine) {
		return nil, fmt.Errorf("the engine is auto, native or hf, not %q", opt.Engine)
	}
	t := &Tokenizer{origin: src, warn: opt.warn, specials: sync.OnceValue(src.specialsAtHand)}
	if err := t.setEngine(ctx, opt); err != nil {
		return nil, err
	}
	if t.native != nil {
		t.spec, t.vocab = t.native.Spec, t.native.Vocab
	}
	if len(t.spec.Ignored) > 0 {
		opt.warn("%s asks for %s, which is not applied: each text is encoded whole, and alike every time",
			t.Name(), strings.Join(t.spec.Ignored, " and "))
	}
	t.decoder = sync.OnceValues(func() (*engine.Decoder, error) { return engine.NewDecoder(t.spec, t.vocab) })
	return t, nil
}

// setEngine takes the kept tables if there are any. Of processes that find none at once, one compiles and the others wait.
func (t *Tokenizer) setEngine(ctx context.Context, opt Options) error {
	path, ok := keptPath(t.origin)
	if !ok || opt.Engine == "hf" {
		return t.compile(opt)
	}
	if t.native, t.sha256 = readCompiled(path); t.native != nil {
		return nil
	}
	defer takeTurn(ctx, path)()
	if t.native, t.sha256 = readCompiled(path); t.native != nil {
		return nil
	}
	return t.compile(opt)
}

// compile sets one of the engines.
func (t *Tokenizer) compile(opt Options) error {
	data, file, err := t.origin.load()
	if err != nil {
		return err
	}
	t.sha256, t.spec, t.vocab = file.sum, &file.Spec, file.Vocab
	if opt.Engine != "hf" {
		if t.native, err = engine.Compile(file.File); err == nil {
			writeCompiled(t, data)
			return nil
		}
		if _, lacking := errors.AsType[*engine.UnsupportedError](err); !lacking || file.json == nil {
			return err
		}
		if opt.Engine == "native" {
			return fmt.Errorf("%w; try the hf engine", err)
		}
		if !hfengine.Available {
			_, absent := hfengine.New(file.json)
			return fmt.Errorf("%w, and %w", err, absent)
		}
		opt.warn("%s: %v, so the slower hf engine is used", t.Name(), err)
	}
	if file.json == nil {
		return errors.New("the hf engine reads no rank files, tekken.json or SentencePiece models; convert this one with bpetrain export")
	}
	t.hf, err = hfengine.New(file.json)
	return err
}
