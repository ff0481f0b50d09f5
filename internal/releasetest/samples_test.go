package releasetest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestSamples runs each release's own table, so testdata/samples.txt is free to use newer flags.
func TestSamples(t *testing.T) {
	b := today(t)
	eachRelease(t, func(t *testing.T, release string) {
		samples := strings.Split(read(t, filepath.Join(release, "samples.txt")), "\n$ ")[1:]
		if len(samples) == 0 {
			t.Fatal("no sample is recorded")
		}
		for i, sample := range samples {
			t.Run(fmt.Sprint(i+1), func(t *testing.T) {
				t.Parallel()
				command, results, _ := strings.Cut(sample, "\n")
				then := lines(results)
				now := b.sample(t, release, command)
				if lost := without(then, now); len(lost) > 0 {
					t.Errorf("%s\nthe release gave:\n\t%s\ntoday gives:\n\t%s",
						command, strings.Join(lost, "\n\t"), strings.Join(without(now, then), "\n\t"))
				}
			})
		}
	})
}

func (b build) recordStored(t *testing.T, release string) {
	dir := workDir(t, release)
	must(t, os.Mkdir(filepath.Join(release, "stored"), 0o777))
	b.run(t, dir, read(t, filepath.Join(testdata(), "stored.sh")))
}

func (b build) recordSamples(t *testing.T, release string) {
	record := "# Written by scripts/dev/record-release.sh.\n"
	for i, command := range lines(read(t, filepath.Join(testdata(), "samples.txt"))) {
		if strings.HasPrefix(command, "#") {
			continue
		}
		t.Run(fmt.Sprint(i+1), func(t *testing.T) {
			results := b.sample(t, release, command)
			again := b.sample(t, release, command)
			if !slices.Equal(results, again) {
				t.Fatalf("%s\ngives other results each time: %q", command, without(results, again))
			}
			record += "\n$ " + command + "\n" + strings.Join(results, "\n") + "\n"
		})
	}
	write(t, filepath.Join(release, "samples.txt"), record)
}

// workDir is an empty folder but for links to the inputs and to the files that the release stored.
func workDir(t *testing.T, release string) string {
	dir := t.TempDir()
	must(t, os.Symlink(filepath.Join(testdata(), "in"), filepath.Join(dir, "in")))
	must(t, os.Symlink(filepath.Join(release, "stored"), filepath.Join(dir, "stored")))
	return dir
}

// sample runs a command, and describes its stdout and each file that it leaves, one fact a line.
func (b build) sample(t *testing.T, release, command string) []string {
	dir := workDir(t, release)
	facts := describe(t, "stdout", b.run(t, dir, command))
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			// A report may name a file by its absolute path, which differs from run to run.
			content := strings.ReplaceAll(read(t, filepath.Join(dir, name)), dir, "$PWD")
			facts = append(facts, describe(t, name, content)...)
		}
		return err
	}))
	return facts
}

// describe goes by the file's ending, as the top of testdata/samples.txt explains.
func describe(t *testing.T, name, content string) []string {
	ending := filepath.Ext(name)
	if ending != ".report" && ending != ".fields" {
		sum := sha256.Sum256([]byte(content))
		return []string{fmt.Sprintf("%s has %d bytes, %x", name, len(content), sum[:8])}
	}
	var facts []string
	decoder := json.NewDecoder(strings.NewReader(content))
	decoder.UseNumber()
	for decoder.More() {
		var value any
		must(t, decoder.Decode(&value))
		if ending == ".report" {
			facts = append(facts, values(name+" ", value)...)
		} else {
			facts = append(facts, fields(name+" ", value)...)
		}
	}
	slices.Sort(facts)
	return slices.Compact(facts)
}

// values lists each value under its path. An object may gain keys unnoticed, but a list keeps its length.
func values(path string, value any) []string {
	var facts []string
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			facts = append(facts, values(path+"."+key, member)...)
		}
		if len(value) == 0 {
			facts = append(facts, path+" = {}")
		}
	case []any:
		facts = append(facts, fmt.Sprintf("%s has %d items", path, len(value)))
		for i, item := range value {
			facts = append(facts, values(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	case string:
		facts = append(facts, fmt.Sprintf("%s = %q", path, value))
	case nil:
		facts = append(facts, path+" = null")
	default:
		facts = append(facts, fmt.Sprintf("%s = %v", path, value))
	}
	return facts
}

// fields lists each path with its type. It leaves out a tool's parameters, whose names are wording.
func fields(path string, value any) []string {
	var facts []string
	switch value := value.(type) {
	case map[string]any:
		if strings.HasSuffix(path, ".parameters") || strings.HasSuffix(path, ".params") {
			return []string{path + " is an object"}
		}
		for key, member := range value {
			facts = append(facts, fields(path+"."+key, member)...)
		}
	case []any:
		for _, item := range value {
			facts = append(facts, fields(path+"[]", item)...)
		}
	case json.Number:
		facts = append(facts, path+" is a number")
	case nil:
		facts = append(facts, path+" is null")
	default:
		facts = append(facts, fmt.Sprintf("%s is a %T", path, value))
	}
	return facts
}

func TestWhatMayChange(t *testing.T) {
	const then = `{"docs":1,"sources":[{"name":"a"}]}`
	for _, c := range []struct {
		file, now string
		kept      bool
	}{
		{"x.jsonl", then, true},
		{"x.jsonl", `{"docs":2,"sources":[{"name":"a"}]}`, false},
		{"x.report", `{"new":0,"sources":[{"name":"a","new":0}],"docs":1}`, true},
		{"x.report", `{"sources":[{"name":"a"}]}`, false},
		{"x.report", `{"docs":2,"sources":[{"name":"a"}]}`, false},
		{"x.report", `{"docs":"1","sources":[{"name":"a"}]}`, false},
		{"x.report", `{"docs":1,"sources":[{"name":"a"},{"name":"b"}]}`, false},
		{"x.fields", `{"docs":2,"sources":[{"name":"b"},{"new":0}]}`, true},
		{"x.fields", `{"docs":"1","sources":[{"name":"a"}]}`, false},
		{"x.fields", `{"docs":1,"sources":[{"title":"a"}]}`, false},
	} {
		lost := without(describe(t, c.file, then), describe(t, c.file, c.now))
		if c.kept != (len(lost) == 0) {
			t.Errorf("%s with %s lost %q", c.file, c.now, lost)
		}
	}
}
