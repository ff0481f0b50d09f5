package push

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"tokpipe/internal/human"
	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/manifest"
)

// claimName is the file that marks an unfinished push. It is hidden, so that no trainer's glob finds it.
const claimName = ".packbin-push.json"

// claim says whose the files of a destination are while it has no manifest.
type claim struct {
	// Manifest is the SHA-256 of the manifest to come.
	Manifest string `json:"manifest_sha256"`
	// Files are those of that corpus, and of any that it replaces.
	Files []string `json:"files"`
}

// filesAtOnce is how many files are compared, sent or removed side by side.
const filesAtOnce = 8

// plan is what a target holds, and what has to be done to it.
type plan struct {
	there map[string]bool
	// manifest is the one that is there, or nil.
	manifest []byte
	// claimedBy is the Manifest of the claim that is there, and claim is ours.
	claimedBy string
	claim     claim

	send   []manifest.File
	remove []string
}

// isDone reports whether the target needs nothing but to be rid of a claim.
func (todo *plan) isDone(p *push) bool {
	return bytes.Equal(todo.manifest, p.manifestData) && todo.send == nil && todo.remove == nil
}

func (c claim) encode() []byte {
	data, _ := jsonx.MarshalIndent(c) // Strings cannot fail.
	return data
}

// decodeClaim takes what is no claim for one that nobody can finish.
func decodeClaim(data []byte) claim {
	var c claim
	if jsonx.Unmarshal(data, &c) != nil || c.Manifest == "" {
		return claim{Manifest: "unknown"}
	}
	return c
}

// survey fills all of a plan but send, and refuses a target that is not ours to write.
func (p *push) survey(ctx context.Context) (*plan, error) {
	if err := p.target.open(ctx); err != nil {
		return nil, err
	}
	todo := &plan{there: map[string]bool{}}
	if err := p.listInto(ctx, todo.there, []string{"."}); err != nil {
		return nil, err
	}
	pushed, err := p.readRecords(ctx, todo)
	if err != nil {
		return nil, err
	}
	switch {
	case p.opt.Force:
	case todo.there[manifest.Name] && !bytes.Equal(todo.manifest, p.manifestData):
		return nil, fmt.Errorf("%s already holds another corpus: replace it with --force, or choose another place", p.opt.URL)
	case todo.there[claimName] && todo.claimedBy != p.manifestFile.SHA256:
		return nil, fmt.Errorf("%s holds an unfinished push of another corpus: if that is no longer running, replace it with --force", p.opt.URL)
	}
	names := sortedSet(slices.Concat(pushed, p.Paths()))
	todo.claim = claim{Manifest: p.manifestFile.SHA256, Files: names}
	folders := slices.Clone(manifest.Splits[:])
	for _, name := range names {
		if folder := path.Dir(name); folder != "." {
			folders = append(folders, folder)
		}
	}
	if err := p.listInto(ctx, todo.there, sortedSet(folders)); err != nil {
		return nil, err
	}
	return todo, p.sortOut(todo, sortedSet(pushed))
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (p *push) listInto(ctx context.Context, there map[string]bool, folders []string) error {
	for _, folder := range folders {
		names, err := p.target.list(ctx, folder)
		if err != nil {
			return err
		}
		for _, name := range names {
			there[name] = true
		}
	}
	return nil
}

// readRecords reads the manifest and the claim that are there, and returns the files that they name.
func (p *push) readRecords(ctx context.Context, todo *plan) (pushed []string, err error) {
	if todo.there[manifest.Name] {
		if todo.manifest, err = p.target.read(ctx, manifest.Name); err != nil {
			return nil, err
		}
		if old, err := manifest.Decode(todo.manifest); err == nil {
			pushed = old.Paths()
		}
	}
	if todo.there[claimName] {
		data, err := p.target.read(ctx, claimName)
		if err != nil {
			return nil, err
		}
		old := decodeClaim(data)
		todo.claimedBy = old.Manifest
		pushed = append(pushed, old.Files...)
	}
	return slices.DeleteFunc(pushed, func(name string) bool { return !fs.ValidPath(name) }), nil
}

// sortOut decides on each file that is there. Only those that a manifest or a claim names, in pushed, are ever removed.
func (p *push) sortOut(todo *plan, pushed []string) error {
	ours := sortedSet(p.Paths())
	var inTheWay, strays []string
	for _, name := range slices.Sorted(maps.Keys(todo.there)) {
		_, isOurs := slices.BinarySearch(ours, name)
		_, wasPushed := slices.BinarySearch(pushed, name)
		switch {
		case name == manifest.Name || name == claimName:
		case wasPushed && !isOurs:
			todo.remove = append(todo.remove, name)
		case !wasPushed && isOurs && !p.opt.Force:
			inTheWay = append(inTheWay, name)
		case !wasPushed && !isOurs && formats.Loads(p.FileFormat(), p.Layout(), name):
			strays = append(strays, name)
		}
	}
	if strays != nil {
		return fmt.Errorf("%s holds files of no known corpus that the trainer would load with this one (%s): move them away, or choose another place",
			p.opt.URL, human.Some(strays, 5))
	}
	if inTheWay != nil {
		return fmt.Errorf("%s holds files of no known corpus that this one would overwrite (%s): allow that with --force, or choose another place",
			p.opt.URL, human.Some(inTheWay, 5))
	}
	return nil
}

// lacking returns the files of the corpus that the target does not hold. A nil there means that all may be there.
func (p *push) lacking(ctx context.Context, there map[string]bool) (lacked []manifest.File, err error) {
	files := p.AllFiles()
	held := make([]bool, len(files))
	err = each(ctx, len(files), func(ctx context.Context, i int) (err error) {
		if there == nil || there[files[i].Path] {
			held[i], err = p.target.holds(ctx, p, files[i])
		}
		if held[i] {
			p.count(ctx, files[i], 0)
		}
		return err
	})
	for i, f := range files {
		if !held[i] {
			lacked = append(lacked, f)
		}
	}
	return lacked, err
}

// each calls do for 0 to n-1, a few at a time, until one fails.
func each(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for i := 0; i < n && groupCtx.Err() == nil; i++ {
		group.Go(func() error { return do(groupCtx, i) })
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}
