package dataset_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tokpipe/internal/clitest"
)

func TestChunksOfTheHub(t *testing.T) {
	bothFormats(t, func(t *testing.T, extension string) {
		files, _ := shards(t, 2, extension, 20)
		h, dir := newHub(t, files), t.TempDir()
		size := len(files["data/train-00000-of-00002."+extension]) / 2
		shell := func(script string) string {
			t.Helper()
			return clitest.MustShell(t, dir, fmt.Sprintf(`
				export HF_ENDPOINT=%s HF_HUB_OFFLINE=0 TOKPIPE_CHUNK_SIZE=%d TOKPIPE_LOCK=lock
				mix() { mixjsonl "$@" 'cmd:hfstream -q %s'; }
				%s`, h.url, size, repo, script))
		}
		wantCached := func(built, listings int) {
			t.Helper()
			before := h.count("/tree/")
			said := shell("mix --cache cache 2>&1 > got; cmp got want")
			if listed := h.count("/tree/") - before; listed != listings || !strings.Contains(said, fmt.Sprint(" ", built, " chunks built")) {
				t.Fatalf("want %d chunks and %d requests for listings, got %d: %s", built, listings, listed, said)
			}
		}
		shell("mix --to stream > want")
		oneListing := h.count("/tree/")
		// A run that only fills the lock file sees no files, which must not be remembered.
		shell("TOKPIPE_LOCK_ONLY=1 mix --cache cache --fill")
		calls := h.count("/api/")
		wantCached(4, oneListing)
		if calls = h.count("/api/") - calls; calls > oneListing+1 {
			t.Errorf("four chunks took %d calls of the API", calls)
		}
		wantCached(0, 0)

		listings, _ := filepath.Glob(filepath.Join(dir, "cache", "listings", "*"))
		listing, err := os.ReadFile(listings[0])
		if err != nil {
			t.Fatal(err)
		}
		for _, damaged := range []string{string(listing[:len(listing)/2]), strings.Replace(string(listing), "00001", "00000", 1)} {
			if err := os.WriteFile(listings[0], []byte(damaged), 0o666); err != nil {
				t.Fatal(err)
			}
			wantCached(0, oneListing)
		}

		first, second := "data/train-00000-of-00002."+extension, "data/train-00001-of-00002."+extension
		h.commit(map[string][]byte{first: files[second], second: files[first]})
		wantCached(0, 0)
		shell("rm lock; mix --to stream > want")
		wantCached(4, oneListing)
	})
}
