package sift

import (
	"io"
	"strings"
	"testing"

	"tokpipe/pkg/jsonl"
)

func TestRunRefusesWhatCheckRefuses(t *testing.T) {
	opt := Options{Files: []string{"-"}, Read: jsonl.ReadOptions{Stdin: strings.NewReader(`{"text":"a"}` + "\n")}, Lang: []string{"en"}}
	_, err := Run(t.Context(), io.Discard, opt)
	if err == nil || !strings.Contains(err.Error(), "needs a model called lang") {
		t.Errorf("--lang without a model gave %v", err)
	}
}
