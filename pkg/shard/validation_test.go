package shard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tokpipe/pkg/part"
	"tokpipe/pkg/shard"
	"tokpipe/pkg/tokstream"
)

var heldOut = shard.Settings{ValFraction: 0.2}

func ofSource(docs []tokstream.Doc, name string) []tokstream.Doc {
	return slices.DeleteFunc(slices.Clone(docs), func(d tokstream.Doc) bool { return d.Source != name })
}

func countOf(docs []tokstream.Doc) (c shard.Count) {
	for _, d := range docs {
		c.Docs++
		c.Tokens += int64(len(d.IDs) / 2)
	}
	return c
}

// mergeOf packs each list of documents as a part, and merges them.
func mergeOf(t *testing.T, s shard.Settings, parts ...[]tokstream.Doc) (dir string, stats shard.Stats, warnings []string) {
	var dirs []string
	for i, docs := range parts {
		opt := shard.PackOptions{Settings: s}
		opt.Read.Part = part.Part{Index: i, Count: len(parts)}
		dir, _ := pack(t, header(999), docs, opt)
		dirs = append(dirs, dir)
	}
	dir = filepath.Join(t.TempDir(), "merged")
	warn := func(message string) { warnings = append(warnings, message) }
	stats, err := shard.Merge(t.Context(), dirs, shard.MergeOptions{Destination: shard.Destination{Dir: dir, Warn: warn}})
	must(t, err)
	return dir, stats, warnings
}

func TestALaterEpochAddsNothingToValidation(t *testing.T) {
	h := header(999)
	docs := randomDocs(h, 7, 500)
	once, first := pack(t, h, docs, shard.PackOptions{Settings: heldOut})
	val, train := cat(t, once, shard.CatOptions{Split: "val"}), cat(t, once, shard.CatOptions{Split: "train"})
	check := func(dir string, stats shard.Stats) {
		t.Helper()
		sameVal := reflect.DeepEqual(cat(t, dir, shard.CatOptions{Split: "val"}), val)
		sameTrain := reflect.DeepEqual(cat(t, dir, shard.CatOptions{Split: "train"}), slices.Repeat(train, 3))
		counted := strings.Contains(stats.String(), fmt.Sprint(2*len(val), " repeated documents dropped"))
		if !sameVal || !sameTrain || !counted || stats.RepeatedVal != int64(2*len(val)) {
			t.Errorf("validation is the same: %v; training: %v; %v", sameVal, sameTrain, stats)
		}
	}
	check(pack(t, h, slices.Repeat(docs, 3), shard.PackOptions{Settings: heldOut}))
	merged, stats, _ := mergeOf(t, heldOut, docs, docs, docs)
	check(merged, stats)

	most := 2 * first.Tokens
	_, stats = pack(t, h, slices.Repeat(docs, 3), shard.PackOptions{Settings: heldOut, Destination: shard.Destination{MaxTokens: most}})
	if stats.Tokens != most || stats.Splits["val"] != countOf(val) {
		t.Errorf("%v, want %d tokens", stats, most)
	}
}

func TestInfoAndCatGoBySource(t *testing.T) {
	h := header(999)
	docs := randomDocs(h, 8, 300)
	for i := range docs {
		docs[i].Source = []string{"web/a", "web/b", "code"}[i%3]
	}
	dir, _ := pack(t, h, docs, shard.PackOptions{Settings: heldOut})
	info, err := shard.Describe(t.Context(), dir, 0, nil)
	must(t, err)
	val := cat(t, dir, shard.CatOptions{Split: "val"})
	for _, name := range []string{"web/a", "web/b", "code"} {
		all, held := ofSource(docs, name), ofSource(val, name)
		row := regexp.MustCompile(fmt.Sprintf(`\n%s +100 +%d +%d +%d `, name, countOf(all).Tokens, len(held), countOf(held).Tokens))
		if info.Sources[name].Val != countOf(held) || !row.MatchString(strings.ReplaceAll(info.String(), ",", "")) {
			t.Errorf("%s has %+v in validation, and info says\n%v", name, countOf(held), info)
		}
		for opt, want := range map[*shard.CatOptions][]tokstream.Doc{
			{Source: name}: all, {Source: name, Split: "val"}: held, {Source: name, Split: "val", Doc: new(int64(3))}: held[3:4],
		} {
			if !reflect.DeepEqual(cat(t, dir, *opt), want) {
				t.Errorf("%+v gives other documents", *opt)
			}
		}
		_, err := shard.Cat(t.Context(), nil, dir, shard.CatOptions{Source: name, Split: "val", Doc: new(int64(len(held)))})
		wantError(t, err, fmt.Sprint("among ", len(held)))
	}
	if want := countOf(append(ofSource(val, "web/a"), ofSource(val, "web/b")...)); info.Groups["web"].Val != want {
		t.Errorf("the group has %+v, want %+v", info.Groups["web"].Val, want)
	}
	_, err = shard.Cat(t.Context(), nil, dir, shard.CatOptions{Source: "wiki"})
	wantError(t, err, "it has code, web/a, web/b")
}

func TestInfoOfAStreamIsThatOfItsCorpus(t *testing.T) {
	h := header(999)
	docs := append(randomDocs(h, 9, 300), tokstream.Doc{Source: "empty"})
	dir, _ := pack(t, h, docs, shard.PackOptions{})
	want, err := shard.Describe(t.Context(), dir, 10, nil)
	must(t, err)
	path := streamFile(t, h, docs)
	got, err := shard.Describe(t.Context(), path, 10, nil)
	must(t, err)
	stat, err := os.Stat(path)
	must(t, err)
	want.Format, want.Shards, want.Bytes = "stream", 0, stat.Size()
	want.Paste = nil
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%+v\nwant %+v", *got, *want)
	}
	must(t, os.Truncate(path, stat.Size()-1))
	_, err = shard.Describe(t.Context(), path, 0, nil)
	wantError(t, err, "no end record")
	_, err = shard.Describe(t.Context(), streamFile(t, h, []tokstream.Doc{doc(h, 5000)}), 0, nil)
	wantError(t, err, "the id 5000")
}
