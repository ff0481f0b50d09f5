package tokenizer

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"tokpipe/internal/store"
	"tokpipe/pkg/hub"
	"tokpipe/pkg/internal/tokconfig"
)

// ReadBeside reads a text file of the folder or Hub repo that the tokenizer came from, such
// as tokenizer_config.json. If there is no such file, the error matches fs.ErrNotExist.
func (t *Tokenizer) ReadBeside(ctx context.Context, name string) ([]byte, error) {
	if t.origin.beside == nil || !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return fetcher(ctx, t.origin.beside)(name)
}

// NamedID returns the token with a role, such as "bos_token", "eos_token" or "pad_token": the one that
// tokenizer_config.json names, or else the tokenizer's own file. It makes no request, so for a
// Hub repo it sees a configuration only if that is in a cache. One that cannot be read names nothing.
func (t *Tokenizer) NamedID(role string) (id uint32, ok bool) {
	own := map[string]string{"bos_token": t.spec.BOSToken, "eos_token": t.spec.EOSToken, "pad_token": t.spec.PadToken}
	for _, token := range []string{t.specials().Named[role].Content, own[role]} {
		if token != "" {
			return t.ID(token)
		}
	}
	return 0, false
}

// specialsAtHand reads the configuration if that takes no request.
func (o *origin) specialsAtHand() (specials tokconfig.Specials) {
	if o.beside == nil {
		return specials
	}
	config, err := tokconfig.Read(func(name string) ([]byte, error) {
		local, err := o.beside.atHand(name)
		if err != nil {
			return nil, err
		}
		return store.Local(local, nil).ReadText(context.Background())
	})
	if err == nil {
		specials, _ = config.Specials()
	}
	return specials
}

// neighbours give the local path of a file that lies beside a tokenizer, or an error that matches fs.ErrNotExist.
type neighbours interface {
	fetch(ctx context.Context, name string) (string, error)
	// atHand is fetch without a request.
	atHand(name string) (string, error)
}

type localFolder string

func localNeighbours(tokenizerPath string) neighbours {
	return localFolder(filepath.Dir(tokenizerPath))
}

func (f localFolder) fetch(_ context.Context, name string) (string, error) { return f.atHand(name) }

func (f localFolder) atHand(name string) (string, error) {
	local := filepath.Join(string(f), name)
	_, err := os.Stat(local)
	return local, err
}

type hubFolder struct {
	client           *hub.Client
	repo             hub.Repo
	revision, folder string
	// doubt says that one of the cached copies may be damaged.
	doubt bool
}

// get is for a file that has to be there.
func (f hubFolder) get(ctx context.Context, name string) (string, error) {
	if f.doubt {
		return f.client.CheckedFile(ctx, f.repo, f.revision, path.Join(f.folder, name))
	}
	return f.client.CachedFile(ctx, f.repo, f.revision, path.Join(f.folder, name))
}

func (f hubFolder) fetch(ctx context.Context, name string) (string, error) {
	local, err := f.client.CachedOptionalFile(ctx, f.repo, f.revision, path.Join(f.folder, name))
	if err == nil && f.doubt {
		return f.get(ctx, name)
	}
	return local, err
}

func (f hubFolder) atHand(name string) (string, error) {
	if local, ok := hub.Cached(f.repo, f.revision, path.Join(f.folder, name)); ok {
		return local, nil
	}
	return "", fs.ErrNotExist
}
