package mix

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"tokpipe/pkg/tokstream"
)

// item is a document of either kind. In a token stream each byte of its text is an id, and an EOS follows.
type item struct {
	Text   string `json:"text"`
	Source string `json:"_source,omitempty"`
}

var testHeader = tokstream.Header{
	Tokenizer: "bytes", SHA256: "00", VocabSize: 257, MaxID: 256, Width: 2,
	BOS: tokstream.None, EOS: 256, Pad: tokstream.None, AddedEOS: true,
}

func records(texts ...string) string {
	lines := "\n"
	for _, text := range texts {
		line, _ := json.Marshal(item{Text: text})
		lines += string(line) + "\n"
	}
	return lines
}

func stream(h tokstream.Header, texts ...string) string {
	var out bytes.Buffer
	w, _ := tokstream.NewWriter(&out, h)
	for _, text := range texts {
		var ids []uint32
		for _, b := range []byte(text) {
			ids = append(ids, uint32(b))
		}
		_ = w.Write(tokstream.Doc{IDs: tokstream.AppendIDs(nil, append(ids, 256), 2), TextBytes: len(text)})
	}
	_ = w.Close()
	return out.String()
}

func numbered(prefix string, n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprint(prefix, i))
	}
	return texts
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
}

// inFolder moves the test to a folder with these files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range files {
		write(t, path, content)
	}
}

type result struct {
	Stats
	output   []byte
	warnings []string
	err      error
}

// attempt mixes the sources that args spell, by documents unless opt says otherwise.
func attempt(t *testing.T, opt Options, args ...string) (r result) {
	t.Helper()
	for _, arg := range args {
		source, err := ParseSource(arg)
		if err != nil {
			return result{err: err}
		}
		opt.Sources = append(opt.Sources, source)
	}
	if opt.By == "" {
		opt.By = Docs
	}
	var mu sync.Mutex
	if opt.Warn == nil {
		opt.Warn = func(message string) {
			mu.Lock()
			defer mu.Unlock()
			r.warnings = append(r.warnings, message)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out bytes.Buffer
	r.Stats, r.err = Run(ctx, &out, opt)
	r.output = out.Bytes()
	if ctx.Err() != nil {
		t.Fatalf("%q hung", args)
	}
	return r
}

func mixed(t *testing.T, opt Options, args ...string) result {
	t.Helper()
	r := attempt(t, opt, args...)
	if r.err != nil {
		t.Fatalf("%q: %v", args, r.err)
	}
	return r
}

// read returns an error for output that does not look finished.
func (r result) read() (items []item, err error) {
	if !tokstream.IsStream(r.output) {
		if len(r.output) == 0 {
			return nil, io.ErrUnexpectedEOF
		}
		for d := json.NewDecoder(bytes.NewReader(r.output)); d.More() && err == nil; {
			items = append(items, item{})
			err = d.Decode(&items[len(items)-1])
		}
		return items, err
	}
	in, err := tokstream.NewReader(bytes.NewReader(r.output), "output")
	var block tokstream.Block
	for err == nil {
		if err = in.Next(&block); err != nil {
			break
		}
		for _, d := range block.Docs {
			var text []byte
			for _, id := range tokstream.ParseIDs(nil, d.IDs, 2)[:d.TextBytes] {
				text = append(text, byte(id))
			}
			items = append(items, item{string(text), d.Source})
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return items, err
}

func (r result) items(t *testing.T) []item {
	t.Helper()
	items, err := r.read()
	if err != nil {
		t.Fatal(err)
	}
	return items
}

func (r result) texts(t *testing.T) string {
	t.Helper()
	var texts []string
	for _, it := range r.items(t) {
		texts = append(texts, it.Text)
	}
	return strings.Join(texts, " ")
}

func (r result) mustFail(t *testing.T, message string) {
	t.Helper()
	if r.err == nil || !strings.Contains(r.err.Error(), message) {
		t.Errorf("got %v, want an error with %q", r.err, message)
	}
	if _, err := r.read(); err == nil {
		t.Errorf("%q: the output looks finished", message)
	}
}
