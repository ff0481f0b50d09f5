package tokenizer

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // tiktoken names its cache files so
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"tokpipe/internal/human"
	"tokpipe/internal/jsonx"
	"tokpipe/internal/store"
	"tokpipe/pkg/hub"
	"tokpipe/pkg/internal/hubname"
)

// find resolves a name, and downloads what is missing. Under doubt it checks the downloads that it has.
func find(ctx context.Context, name string, opt Options, doubt bool) (*origin, error) {
	src := &origin{name: name, pattern: opt.Pattern}
	_, isEncoding := encodings[name]
	info, err := os.Stat(name)
	inFolder := ""
	if err == nil && info.IsDir() {
		inFolder = firstInFolder(name)
	}
	// A folder hides one of the built-in names only with a tokenizer.json, as it always has.
	switch {
	case err == nil && !info.IsDir():
		src.name = filepath.Base(name)
		return src, src.useFile(ctx, name, info)
	case inFolder == standardFile:
		return src, src.useFolder(ctx, name, inFolder)
	case isEncoding:
		return src, src.useEncoding(ctx, name, opt)
	case name == harmony:
		return src, src.useHarmony(ctx, opt)
	case name == "gpt2":
		return src, src.useHub(ctx, "openai-community/gpt2", opt, doubt)
	case inFolder != "":
		return src, src.useFolder(ctx, name, inFolder)
	case err == nil:
		return nil, fmt.Errorf("the folder has no %s, nor %s", standardFile, otherFiles())
	case !errors.Is(err, fs.ErrNotExist) || hubname.LooksLikePath(name, ".json", ".tiktoken", ".model", ".txt", ".gz", ".zst"):
		return nil, errors.Unwrap(err)
	}
	if err := store.RefuseURL(name, "download the file, or for the Hub write owner/name[:path]"); err != nil {
		return nil, err
	}
	// A name that is close to a built-in one may be a repo, as gpt2-xl is. So the Hub is asked, and each wait for it has the hint.
	hint := human.Suggest(name, append(slices.Sorted(maps.Keys(encodings)), harmony, "gpt2"))
	hinting := Options{Warn: func(line string) { opt.warn("%s%s", line, hint) }}
	if err := src.useHub(ctx, name, hinting, doubt); err != nil {
		return src, fmt.Errorf("%w%s", err, hint)
	}
	return src, nil
}

func (o *origin) useFile(ctx context.Context, name string, info fs.FileInfo) (err error) {
	if !info.Mode().IsRegular() { // a pipe can be read only once
		o.data, err = os.ReadFile(name)
		return err
	}
	o.path = name
	o.beside = localNeighbours(name)
	return o.gather(ctx, filepath.Base(name))
}

// encodingsURL is where tiktoken gets its rank files. Tests point it at a server of their own.
var encodingsURL = "https://openaipublic.blob.core.windows.net/encodings/"

// encodings are tiktoken's own.
var encodings = map[string]struct {
	sha256 string
	sidecar
}{
	"r50k_base": {"306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
		sidecar{"gpt2", map[string]uint32{"<|endoftext|>": 50256}}},
	"p50k_base": {"94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
		sidecar{"gpt2", map[string]uint32{"<|endoftext|>": 50256}}},
	"cl100k_base": {"223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
		sidecar{"cl100k", map[string]uint32{"<|endoftext|>": 100257, "<|fim_prefix|>": 100258,
			"<|fim_middle|>": 100259, "<|fim_suffix|>": 100260, "<|endofprompt|>": 100276}}},
	"o200k_base": {"446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
		sidecar{"o200k", map[string]uint32{"<|endoftext|>": 199999, "<|endofprompt|>": 200018}}},
}

// knownSettings recognizes one of tiktoken's rank files under any name.
func knownSettings(sha256 string) sidecar {
	for _, e := range encodings {
		if e.sha256 == sha256 {
			return e.sidecar
		}
	}
	return sidecar{}
}

// harmony is o200k_base with the special tokens of gpt-oss.
const harmony = "o200k_harmony"

func (o *origin) useHarmony(ctx context.Context, opt Options) (err error) {
	const base, firstID, lastID = "o200k_base", 200000, 201087
	named := map[uint32]string{200002: "return", 200003: "constrain", 200005: "channel", 200006: "start", 200007: "end", 200008: "message", 200012: "call"}
	specials := maps.Clone(encodings[base].Specials)
	specials["<|startoftext|>"] = 199998
	for id := uint32(firstID); id <= lastID; id++ {
		specials["<|"+cmp.Or(named[id], fmt.Sprint("reserved_", id))+"|>"] = id
	}
	if o.sidecar, err = jsonx.Marshal(sidecar{encodings[base].Pattern, specials}); err != nil {
		return err
	}
	return o.useEncoding(ctx, base, opt)
}

// useEncoding finds the rank file of that name in tiktoken's cache or ours, or downloads it.
func (o *origin) useEncoding(ctx context.Context, name string, opt Options) error {
	url, want := encodingsURL+name+".tiktoken", encodings[name].sha256
	key := sha1.Sum([]byte(url)) //nolint:gosec // a name, not a check
	folder := cmp.Or(os.Getenv("TIKTOKEN_CACHE_DIR"), os.Getenv("DATA_GYM_CACHE_DIR"), filepath.Join(os.TempDir(), "data-gym-cache"))
	ours := filepath.Join(hub.CacheDir(), "tiktoken", name+".tiktoken")
	for _, path := range []string{filepath.Join(folder, hex.EncodeToString(key[:])), ours} {
		if data, err := os.ReadFile(path); err == nil && checksum(data) == want {
			o.path = path
			return nil
		}
	}
	data, err := hub.New(opt.Warn).Download(ctx, url)
	if err != nil {
		return fmt.Errorf("%w (or name a copy of %s.tiktoken)", err, name)
	}
	if got := checksum(data); got != want {
		return fmt.Errorf("%s has the SHA-256 %s, not %s; something between here and there has changed it", url, got, want)
	}
	o.data = data
	if os.MkdirAll(filepath.Dir(ours), 0o777) == nil {
		_ = store.WriteFile(ours, data) // without a cache we only download again
	}
	return nil
}
