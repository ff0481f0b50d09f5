//go:build !hf

package hfengine

import (
	"strings"
	"testing"
)

func TestSaysHowToGetTheEngine(t *testing.T) {
	if _, err := New([]byte("{}")); err == nil || !strings.Contains(err.Error(), "make hf") {
		t.Errorf("got %v", err)
	}
}
