package pipelinetest

import (
	"bytes"
	"context"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"testing"

	"tokpipe/pkg/dataset"
	"tokpipe/pkg/jsonl"
	"tokpipe/pkg/mix"
	"tokpipe/pkg/shard"
	"tokpipe/pkg/synth"
	"tokpipe/pkg/train"
)

func TestAReaderGivesWhatAFileGives(t *testing.T) {
	type entry = func(ctx context.Context, w io.Writer, path string, read jsonl.ReadOptions) error
	entries := map[string]entry{
		"dataset": func(ctx context.Context, w io.Writer, path string, read jsonl.ReadOptions) error {
			_, err := dataset.Run(ctx, w, dataset.Options{Sources: []string{path}, Read: read})
			return err
		},
		"mix": func(ctx context.Context, w io.Writer, path string, read jsonl.ReadOptions) error {
			_, err := mix.Run(ctx, w, mix.Options{Sources: []mix.Source{{Name: "a", Path: path}}, Read: read})
			return err
		},
		"synth": func(ctx context.Context, w io.Writer, path string, read jsonl.ReadOptions) error {
			_, err := synth.Convert(ctx, w, []string{path}, synth.ConvertOptions{From: "messages", Read: read})
			return err
		},
		"train": func(ctx context.Context, w io.Writer, path string, read jsonl.ReadOptions) error {
			_, err := train.Train(ctx, w, []string{path}, train.Options{Read: read})
			return err
		},
		"shard": func(ctx context.Context, w io.Writer, path string, read jsonl.ReadOptions) error {
			_, err := shard.Pack(ctx, []string{path}, shard.PackOptions{Out: w, Read: read})
			return err
		},
	}
	file := filepath.Join(t.TempDir(), "in.jsonl")
	if err := os.WriteFile(file, []byte(everyToolsRecord), 0o666); err != nil {
		t.Fatal(err)
	}
	compressed, _ := hex.DecodeString(everyToolsRecordBzip2)
	for name, run := range entries {
		var got, want bytes.Buffer
		if err := run(t.Context(), &want, file, jsonl.ReadOptions{}); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		err := run(t.Context(), &got, "-", jsonl.ReadOptions{Stdin: bytes.NewReader(compressed)})
		if err != nil || got.String() != want.String() {
			t.Errorf("%s: got %q, %v; want %q", name, &got, err, &want)
		}
	}
}
