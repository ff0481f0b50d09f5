package train_test

import (
	"context"
	"io"
	"slices"
	"testing"

	"tokpipe/pkg/progress"
	"tokpipe/pkg/tokenizer"
	"tokpipe/pkg/train"
)

func listen(t *testing.T, reports *[]progress.Report) context.Context {
	return progress.With(t.Context(), func(r progress.Report) { *reports = append(*reports, r) })
}

func TestTrainReportsToTheContextAndToItsOption(t *testing.T) {
	var sent []progress.Report
	var told []train.Progress
	opt := train.Options{VocabSize: 258, Progress: func(p train.Progress) { told = append(told, p) }}
	if _, err := train.Train(listen(t, &sent), io.Discard, corpus(t, "ab ab"), opt); err != nil {
		t.Fatal(err)
	}
	wantSent := []progress.Report{{Phase: "counting", Done: 17, Total: 17, Unit: "bytes"}, {Phase: "merging", Done: 257, Total: 258, Unit: "entries"}}
	wantTold := []train.Progress{{Done: 17, Total: 17}, {Merging: true, Done: 257, Total: 258}}
	if !slices.Equal(sent, wantSent) || !slices.Equal(told, wantTold) {
		t.Errorf("sent %+v, told %+v", sent, told)
	}
}

func TestAuditReportsToTheContextAndToItsOption(t *testing.T) {
	paths := corpus(t, "ab ab")
	file, _ := learn(t, paths, train.Options{VocabSize: 258})
	tok, err := tokenizer.Parse(file, tokenizer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var sent []progress.Report
	var told []int64
	opt := train.AuditOptions{Progress: func(done, total int64) { told = append(told, done, total) }}
	if _, err := train.Audit(listen(t, &sent), []train.Subject{{Tokenizer: tok}}, paths, opt); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(sent, []progress.Report{{Done: 17, Total: 17, Unit: "bytes"}}) || !slices.Equal(told, []int64{17, 17}) {
		t.Errorf("sent %+v, told %v", sent, told)
	}
}
