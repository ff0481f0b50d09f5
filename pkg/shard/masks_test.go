package shard_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"tokpipe/pkg/internal/corpus"
	"tokpipe/pkg/internal/corpus/formats"
	"tokpipe/pkg/internal/corpus/table"
	"tokpipe/pkg/internal/mask"
	"tokpipe/pkg/part"
	"tokpipe/pkg/shard"
	"tokpipe/pkg/tokstream"
)

var maskFormats = []string{"bin", "npy", "olmo", "pt", "parquet"}

// spelled makes documents of words whose letters are tokens. A capital carries loss, and a word with a dot has no mask.
func spelled(words string) (docs []tokstream.Doc) {
	for word := range strings.FieldsSeq(words) {
		word, isPlain := strings.CutSuffix(word, ".")
		var d tokstream.Doc
		var flags []byte
		for _, c := range []byte(word) {
			d.IDs = append(d.IDs, c|0x20, 0)
			flags = append(flags, ^c>>5&1)
		}
		if !isPlain {
			d.Loss = mask.AppendFromFlags(nil, flags)
		}
		docs = append(docs, d)
	}
	return docs
}

// chatHeader is for spelled documents, which have no delimiter. Padding is an underscore.
func chatHeader() tokstream.Header {
	h := header(999)
	h.AddedEOS = false
	h.Pad = '_'
	return h
}

// mixedDocs has its first mask late, and some loss in each document.
func mixedDocs(h tokstream.Header, seed uint64, n int) []tokstream.Doc {
	random := rand.New(rand.NewPCG(seed, 1))
	docs := randomDocs(h, seed, n)
	for i := n / 2; i < n; i++ {
		if random.IntN(4) == 0 {
			continue
		}
		tokens := len(docs[i].IDs) / h.Width
		docs[i].Loss = mask.AppendClear(nil, tokens)
		for range 3 {
			start := random.IntN(tokens)
			mask.Set(docs[i].Loss, start, min(tokens, start+1+random.IntN(20)))
		}
	}
	return docs
}

func trainedIn(h tokstream.Header, docs []tokstream.Doc) (trained int64) {
	for _, d := range docs {
		trained += int64(mask.Count(d.Loss, len(d.IDs)/h.Width))
	}
	return trained
}

func TestMasksSurviveEveryFormatThatHasThem(t *testing.T) {
	h := header(999)
	docs := mixedDocs(h, 1, 80)
	for _, format := range maskFormats {
		for _, s := range []shard.Settings{
			{ShardTokens: 1000, ValFraction: 0.1},
			{SeqLen: 160, Pad: true, ShardTokens: 1000},
			{SeqLen: 160, Pack: "best-fit", ShardTokens: 1000},
		} {
			s.Format = format
			dir, stats := pack(t, h, docs, shard.PackOptions{Settings: s})
			if !reflect.DeepEqual(cat(t, dir, shard.CatOptions{}), docs) || stats.Trained != trainedIn(h, docs) {
				t.Errorf("%+v: other documents, or %d trained tokens", s, stats.Trained)
			}
		}
	}
}

func TestRowsOfConversations(t *testing.T) {
	for _, c := range []struct {
		settings shard.Settings
		most     int64
		in, rows string
		removed  shard.Removed
	}{
		{in: "aB cdE fG hIjkl", rows: "aB__ cdE_ fG__", removed: shard.Removed{OverlongDocs: 1, OverlongTokens: 5}},
		{in: "aB cD ef G", rows: "aBcD G___", removed: shard.Removed{NoLossRows: 1, NoLossTokens: 2}},
		{in: "abcdef. gH ijK lmn. op.", rows: "ABCD EFgH ijKL MNOP"},
		{in: "abc. dE fg. hi.", rows: "ABC_ dEFG"},
		{in: "aB c.", rows: "aBC_"},
		{settings: shard.Settings{Pack: "best-fit"}, in: "abC dE F gH iJklm", rows: "abCF dEgH", removed: shard.Removed{OverlongDocs: 1, OverlongTokens: 5}},
		{settings: shard.Settings{Overlong: "truncate"}, in: "A bCdeF ghijK lmnop.", rows: "A___ bCde LMNO",
			removed: shard.Removed{TruncatedDocs: 3, OverlongTokens: 3, NoLossRows: 1, NoLossTokens: 4}},
		{settings: shard.Settings{Overlong: "drop"}, in: "abc. defgh. iJklm N", rows: "ABCN", removed: shard.Removed{OverlongDocs: 2, OverlongTokens: 10}},
		{settings: shard.Settings{Overlong: "split", Pack: "best-fit"}, in: "abcdEfghijklmN oP", rows: "Efgh mNoP", removed: shard.Removed{NoLossRows: 2, NoLossTokens: 8}},
		{most: 4, in: "aB cDe fG", rows: "aBcD"},
		{most: 3, in: "aB cDe F", rows: "aB__", removed: shard.Removed{NoLossRows: 1, NoLossTokens: 1}},
	} {
		opt := shard.PackOptions{Settings: c.settings, Destination: shard.Destination{MaxTokens: c.most}}
		opt.Settings.SeqLen = 4
		dir, stats := pack(t, chatHeader(), spelled(c.in), opt)
		files := contents(t, dir)
		var rows []byte
		for i, flag := range []byte(files["masks/train.bin"]) {
			if i > 0 && i%4 == 0 {
				rows = append(rows, ' ')
			}
			rows = append(rows, files["train.bin"][2*i]^flag<<5)
		}
		if string(rows) != c.rows || stats.Removed != c.removed {
			t.Errorf("%q under %+v gave %q, %+v", c.in, c.settings, rows, stats.Removed)
		}
		opt.Settings.Format = "parquet"
		tableDir, tableStats := pack(t, chatHeader(), spelled(c.in), opt)
		isSame := reflect.DeepEqual(cat(t, tableDir, shard.CatOptions{}), cat(t, dir, shard.CatOptions{}))
		if !isSame || tableStats.Rows != int64(len(strings.Fields(c.rows))) || tableStats.Padding > 0 != c.settings.Pad {
			t.Errorf("%q under %+v gave other Parquet: %+v", c.in, c.settings, tableStats)
		}
	}
}

func TestSplittingLosesNoTrainedTokenAndLeavesNoRowWithout(t *testing.T) {
	h := header(999)
	for seed := range uint64(4) {
		docs := mixedDocs(h, seed, 60)
		s := shard.Settings{Format: "parquet", SeqLen: 5 + 3*int64(seed), Overlong: "split", Pad: true, Pack: []string{"concat", "best-fit"}[seed%2]}
		dir, stats := pack(t, h, docs, shard.PackOptions{Settings: s})
		file := strings.NewReader(contents(t, dir)["train_000000.parquet"])
		r, err := table.Open(io.NewSectionReader(file, 0, file.Size()), true, stats.Tokens)
		must(t, err)
		flags, _, err := r.AppendFlags(nil, 0)
		must(t, err)
		for row := range slices.Chunk(flags, int(s.SeqLen)) {
			if !bytes.Contains(row, []byte{1}) {
				t.Fatalf("seed %d: a row has no loss", seed)
			}
		}
		kept := cat(t, dir, shard.CatOptions{})
		if trainedIn(h, kept) != trainedIn(h, docs) || countOf(kept).Tokens+stats.NoLossTokens != countOf(docs).Tokens || stats.NoLossRows == 0 {
			t.Errorf("seed %d: %+v", seed, stats)
		}
	}
}

func TestSplittingLeavesAFlatFileWhole(t *testing.T) {
	docs := spelled("aB cdefghIjklm nO")
	opt := shard.PackOptions{Settings: shard.Settings{SeqLen: 4, Overlong: "split", Pad: true}}
	dir, stats := pack(t, chatHeader(), docs, opt)
	if !reflect.DeepEqual(cat(t, dir, shard.CatOptions{}), docs) || stats.Removed != (shard.Removed{}) {
		t.Errorf("%+v", stats)
	}
	opt.Settings.Format = "parquet"
	dir, stats = pack(t, chatHeader(), docs, opt)
	if !reflect.DeepEqual(cat(t, dir, shard.CatOptions{}), spelled("aB cd Ijkl nO")) || stats.Removed != (shard.Removed{NoLossRows: 2, NoLossTokens: 5}) {
		t.Errorf("Parquet: %+v", stats)
	}
}

func TestABudgetThatEndsInAPromptSaysSo(t *testing.T) {
	for most, want := range map[int64]string{3: "1 token short of --max-tokens", 4: ""} {
		var warning string
		opt := shard.PackOptions{Destination: shard.Destination{MaxTokens: most, Warn: func(w string) { warning += w }}}
		pack(t, chatHeader(), spelled("aB cDe"), opt)
		if !strings.Contains(warning, want) || want == "" && warning != "" {
			t.Errorf("%d tokens: %q", most, warning)
		}
	}
	_, _, err := tryPack(t, chatHeader(), spelled("abC"), shard.PackOptions{Destination: shard.Destination{MaxTokens: 2}})
	wantError(t, err, "--max-tokens 2 ends before")
}

func TestAMaskIsNeverLostUnasked(t *testing.T) {
	h := chatHeader()
	for _, format := range []string{"llmc", "megatron", "nanotron"} {
		opt := shard.PackOptions{Settings: shard.Settings{Format: format}}
		dir, _, err := tryPack(t, h, spelled("ab. cD"), opt)
		wantError(t, err, "--drop-mask")
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s left a folder", format)
		}
		plain, _ := pack(t, h, spelled("ab. cd."), opt)
		full, _ := pack(t, h, spelled("ab. CD"), opt)
		opt.DropMask = true
		dropped, stats := pack(t, h, spelled("ab. cD"), opt)
		if want := contents(t, plain); !reflect.DeepEqual(contents(t, dropped), want) || !reflect.DeepEqual(contents(t, full), want) || stats.DroppedMasks != 1 {
			t.Errorf("%s differs from a corpus that never had masks", format)
		}
	}
	_, err := shard.Pack(t.Context(), []string{streamFile(t, h, spelled("aB"))}, shard.PackOptions{Out: io.Discard})
	wantError(t, err, "bare ids would lose")
}

func TestNothingLeftIsAnErrorThatSaysWhy(t *testing.T) {
	for want, c := range map[string]struct{ in, overlong string }{
		"fits a row of 2 tokens":     {"abC", ""},
		"loss in its first 2 tokens": {"abC", "truncate"},
		"no token of the input":      {"ab", ""},
	} {
		_, _, err := tryPack(t, chatHeader(), spelled(c.in), shard.PackOptions{Settings: shard.Settings{SeqLen: 2, Overlong: c.overlong}})
		wantError(t, err, want)
	}
}

func TestOnlyParquetNeedsNoPadID(t *testing.T) {
	h := chatHeader()
	h.Pad = tokstream.None
	h.EOS = tokstream.None
	opt := shard.PackOptions{Settings: shard.Settings{SeqLen: 4}}
	_, _, err := tryPack(t, h, spelled("abC dE"), opt)
	wantError(t, err, "no pad or EOS id")
	opt.Settings.Format = "parquet"
	pack(t, h, spelled("abC dE"), opt)
}

func TestAFinalEOSUnderAMaskStaysAtTheEnd(t *testing.T) {
	h := header(999)
	docs := []tokstream.Doc{doc(h, 1), doc(h, 2, eos, 3)}
	docs[1].Loss = []byte{0b1100}
	dir, _ := pack(t, h, docs, shard.PackOptions{Settings: shard.Settings{Format: "npy"}})
	if got := contents(t, dir)["corpus_train_000001.npy"][128:]; got != string(tokstream.AppendIDs(nil, []uint32{eos, 1, 2, eos, 3, eos}, 2)) {
		t.Errorf("%q", got)
	}
	var warnings []string
	opt := shard.PackOptions{Settings: shard.Settings{Format: "olmo"}}
	opt.Warn = func(warning string) { warnings = append(warnings, warning) }
	pack(t, h, append(docs, docs...), opt)
	if !slices.Equal(warnings, []string{formats.EOSWarning}) {
		t.Error(warnings)
	}
}

func TestMergedPartsWithMasksAreOneRun(t *testing.T) {
	h := header(999)
	docs := append(mixedDocs(h, 2, 90), spelled("none")...)
	for _, format := range []string{"olmo", "parquet"} {
		opt := shard.PackOptions{Settings: shard.Settings{Format: format, SeqLen: 64, Pack: "best-fit", ShardTokens: 2000, ValFraction: 0.1}}
		whole, stats := pack(t, h, docs, opt)
		var dirs []string
		for i, some := range [][]tokstream.Doc{docs[:30], nil, docs[30:]} {
			opt.Read.Part = part.Part{Index: i, Count: 3}
			dir, _ := pack(t, h, some, opt)
			dirs = append(dirs, dir)
		}
		merged := filepath.Join(t.TempDir(), "merged")
		_, err := shard.Merge(t.Context(), dirs, shard.MergeOptions{Destination: shard.Destination{Dir: merged}})
		must(t, err)
		if !reflect.DeepEqual(contents(t, merged), contents(t, whole)) || stats.OverlongDocs == 0 || stats.NoLossRows != 1 {
			t.Errorf("%s: the merged parts differ from one run, of %+v", format, stats)
		}
		// Nothing of the masks stays behind when a corpus without them takes their place.
		opt = shard.PackOptions{Destination: shard.Destination{Dir: merged, Force: true}}
		pack(t, h, docs[:5], opt)
		if entries, _ := os.ReadDir(merged); len(entries) != 4 {
			t.Errorf("%s left %v", format, entries)
		}
	}
}

func TestVerifyHoldsMaskFilesToTheManifest(t *testing.T) {
	for _, format := range []string{"npy", "pt"} {
		dir, _ := pack(t, chatHeader(), spelled("aB cDe"), shard.PackOptions{Settings: shard.Settings{Format: format, ShardTokens: 100}})
		c, err := corpus.Open(dir)
		must(t, err)
		name := c.Shards[0].Mask
		path := filepath.Join(dir, name)
		whole := contents(t, dir)[name]
		for damage, want := range map[string]string{"\x00\x01\x01\x01\x00": "SHA-256", "\x00\x02\x00\x01\x00": "neither 0 nor 1"} {
			must(t, os.WriteFile(path, []byte(strings.Replace(whole, "\x00\x01\x00\x01\x00", damage, 1)), 0o666))
			wantError(t, verify(t, dir), want)
		}
		stray := strings.Replace(name, "00000", "00007", 1)
		must(t, os.Rename(path, filepath.Join(dir, stray)))
		wantError(t, verify(t, dir), name+": it is missing")
		wantError(t, verify(t, dir), stray+": it is not in the manifest")
	}
}

func TestInfoGivesTheTrainedShareBySource(t *testing.T) {
	docs := spelled("abcD efGH ij.")
	docs[0].Source = "chat/a"
	docs[1].Source = "chat/b"
	dir, _ := pack(t, chatHeader(), docs, shard.PackOptions{Settings: shard.Settings{SeqLen: 5, Pad: true}})
	for _, path := range []string{dir, streamFile(t, chatHeader(), docs)} {
		info, err := shard.Describe(t.Context(), path, 0, nil)
		must(t, err)
		chat := info.Groups["chat"]
		if info.Trained != 5 || chat.Trained != 3 || chat.TrainedFraction != 3.0/8 || chat.TrainedShare != 0.6 || info.Sources["unnamed"].TrainedFraction != 1 {
			t.Errorf("%+v", info)
		}
		if report := strings.Join(strings.Fields(info.String()), " "); !strings.Contains(report, "chat/a 1 4 1 25.0% 20.0%") {
			t.Error(report)
		}
	}
}

func TestParquetOfManyRowGroups(t *testing.T) {
	h := header(999)
	docs := mixedDocs(h, 3, 4*table.GroupTokens/40)
	opt := shard.PackOptions{Settings: shard.Settings{Format: "parquet", SeqLen: 256, Pack: "best-fit", ShardTokens: 3 * table.GroupTokens}}
	dir, _ := pack(t, h, docs, opt)
	opt.Jobs = 3
	again, _ := pack(t, h, docs, opt)
	if !reflect.DeepEqual(cat(t, dir, shard.CatOptions{}), docs) || !reflect.DeepEqual(contents(t, dir), contents(t, again)) {
		t.Error("other documents, or other bytes on more cores")
	}
}

// Training's documents wait in the index for validation's, whose window fills later.
func TestManyShortDocumentsKeepTheirOrder(t *testing.T) {
	docs := make([]tokstream.Doc, 3000)
	for i := range docs {
		docs[i] = doc(header(9999), uint32(i))
	}
	dir, _ := pack(t, header(9999), docs, shard.PackOptions{Settings: shard.Settings{SeqLen: 8, Pack: "best-fit", ValFraction: 0.3}})
	if !reflect.DeepEqual(cat(t, dir, shard.CatOptions{}), docs) {
		t.Error("other documents")
	}
}

func TestParquetKeepsClearOfWhatDatasetsWouldLoad(t *testing.T) {
	wantError(t, shard.Settings{Format: "parquet", Name: "my-test2"}.Check(), `"test"`)
	must(t, shard.Settings{Format: "parquet", Name: "latest"}.Check())
	for name, want := range map[string]bool{
		"old.parquet": true, "test.jsonl": true, "eval": true, "train": true, "val_stats.json": true, "train/x.parquet": true,
		"train.log": true, "README.md": false, "manifest.json": false, "contest.txt": false, ".test.swp": false,
	} {
		if formats.Loads(formats.ByName["parquet"], formats.Layout{ShardTokens: 1}, name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

// testdata/masks was written by the first build that had masks. It must open in every later one.
func TestCorporaWithMasksStillOpen(t *testing.T) {
	want := sampleWithMasks(t)
	if len(want) != 4 || !bytes.Equal(want[1].Loss, []byte{0x80, 3}) || want[0].Loss != nil {
		t.Fatalf("%v", want)
	}
	for _, format := range maskFormats {
		dir := "testdata/masks/" + format
		must(t, verify(t, dir))
		if !reflect.DeepEqual(cat(t, dir, shard.CatOptions{}), want) {
			t.Errorf("%s: other documents", format)
		}
	}
}

func sampleWithMasks(t *testing.T) []tokstream.Doc {
	file, err := os.Open("testdata/masks/docs.tok")
	must(t, err)
	defer file.Close()
	return readStream(t, file)
}

// FuzzParquet holds that no damage gets a panic or a wrong length out of the reader, which cat uses before any checksum is known.
func FuzzParquet(f *testing.F) {
	data, err := os.ReadFile("testdata/masks/parquet/train_000000.parquet")
	must(f, err)
	f.Add(data, true, uint16(23))
	f.Fuzz(func(t *testing.T, data []byte, packed bool, tokens uint16) {
		r, err := table.Open(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), packed, int64(tokens))
		if err != nil || tokens == 0 {
			return
		}
		ids, start, idsErr := r.AppendIDs(nil, int64(tokens)-1)
		flags, _, flagsErr := r.AppendFlags(nil, int64(tokens)-1)
		if errors.Join(idsErr, flagsErr) == nil && (len(ids) != 4*len(flags) || int(start)+len(flags) != int(tokens)) {
			t.Errorf("%d bytes of ids and %d flags from token %d", len(ids), len(flags), start)
		}
		totals, err := r.Verify(t.Context(), 999, 12)
		if err == nil && (totals.Rows > int64(tokens) || totals.Trained > int64(tokens)) {
			t.Error(totals)
		}
	})
}
