package tokenizer

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tokpipe/pkg/internal/sections"
)

// padded copies one of testdata's tokenizers, and makes it large enough for its tables to be kept.
func padded(t *testing.T, name string) string {
	t.Setenv("TOKPIPE_CACHE", t.TempDir())
	path := writeFile(t, filepath.Join(t.TempDir(), name), string(readFile(t, "testdata/"+name))+strings.Repeat("\n", worthKeeping))
	if beside, err := os.ReadFile("testdata/" + name + ".json"); err == nil {
		writeFile(t, path+".json", string(beside))
	}
	return path
}

func mustLoad(t *testing.T, name string, opt Options) *Tokenizer {
	t.Helper()
	tok, err := Load(t.Context(), name, opt)
	if err != nil {
		t.Fatal(err)
	}
	return tok
}

func onlyCompiledFile(t *testing.T) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(os.Getenv("TOKPIPE_CACHE"), "compiled", "*"))
	if len(files) != 1 {
		t.Fatalf("the cache holds %q", files)
	}
	return files[0]
}

func TestKeptTablesGiveTheSameIDs(t *testing.T) {
	for _, g := range goldens(t) {
		t.Run(g.Tokenizer, func(t *testing.T) {
			path := padded(t, g.Tokenizer)
			first := mustLoad(t, path, Options{})
			kept, _ := keptPath(first.origin)
			if p, sum := readCompiled(kept); p == nil || sum != first.SHA256() {
				t.Fatal("the tables were not kept")
			}
			g.check(t, mustLoad(t, path, Options{}))
		})
	}
}

func TestDamagedTablesAreCompiledAgain(t *testing.T) {
	g, path := readGolden(t, "llama3.json"), padded(t, "llama3.json")
	mustLoad(t, path, Options{})
	kept := onlyCompiledFile(t)
	whole := string(readFile(t, kept))
	middle := len(whole) / 2
	for _, damaged := range []string{"", whole[:middle], whole[:middle] + string(^whole[middle]) + whole[middle+1:], whole + "x"} {
		writeFile(t, kept, damaged)
		g.check(t, mustLoad(t, path, Options{}))
		if string(readFile(t, kept)) != whole {
			t.Error("the tables were not written again")
		}
	}
}

func TestKeptTablesFollowTheFileAndItsPattern(t *testing.T) {
	path := padded(t, "ranks.tiktoken")
	encode := func(opt Options) string { return spell(mustEncode(t, mustLoad(t, path, opt), "1234 zzz")) }
	seen := map[string]bool{encode(Options{}): true, encode(Options{Pattern: `\d`}): true}
	writeFile(t, path+".json", `{"pattern": "z+"}`)
	seen[encode(Options{})] = true
	writeFile(t, path, string(readFile(t, path))+"enp6 480\n")
	if seen[encode(Options{})] = true; len(seen) != 4 {
		t.Errorf("four tokenizers gave %v", seen)
	}
}

func TestLoadWaitsForTheProcessThatCompiles(t *testing.T) {
	path := padded(t, "llama3.json")
	mustLoad(t, path, Options{})
	kept := onlyCompiledFile(t)
	// Tables with another checksum show whether they were read or made again.
	var w sections.Writer
	sections.Put(&w, []byte("theirs"))
	if err := errors.Join(mustLoad(t, path, Options{}).native.Save(&w), os.Remove(kept)); err != nil {
		t.Fatal(err)
	}
	done := takeTurn(t.Context(), kept)
	time.AfterFunc(50*time.Millisecond, func() {
		_ = os.WriteFile(kept, w.Bytes(), 0o666)
		done()
	})
	if got := mustLoad(t, path, Options{}).SHA256(); got != "theirs" {
		t.Error("the tables were compiled a second time")
	}
}

func TestUnusableCacheIsNoError(t *testing.T) {
	path := padded(t, "llama3.json")
	t.Setenv("TOKPIPE_CACHE", path)
	readGolden(t, "llama3.json").check(t, mustLoad(t, path, Options{}))
}

// Users' caches outlive an upgrade, and old tables read in a new way would give wrong ids.
func TestCompiledVersionMovesWithTheTables(t *testing.T) {
	digests := map[int]string{2: "61172bff337650d2", 3: "b09f111db0ee42b4", 4: "abd9787530442470", 5: "006fb8dda4bbcc0e"}
	var w sections.Writer
	for _, name := range []string{"llama3.json", "neox.json", "gemma.json", "mistral.json", "uncased.json", "unigram.json", "bert.json", "clip.json", "ranks.tiktoken"} {
		if err := small(t, name, "native").native.Save(&w); err != nil {
			t.Fatal(err)
		}
	}
	if got := checksum(w.Bytes())[:16]; got != digests[compiledVersion] {
		t.Errorf("the saved tables have changed: raise compiledVersion, and enter the digest %s for it here", got)
	}
}
