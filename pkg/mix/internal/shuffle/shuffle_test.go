package shuffle

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"tokpipe/pkg/internal/docs"
	"tokpipe/pkg/tokstream"
)

func sample(n, longest int) []docs.Doc {
	random := rand.New(rand.NewPCG(1, 2))
	all := make([]docs.Doc, n)
	for i := range all {
		data := fmt.Sprint(i, strings.Repeat("x", random.IntN(longest)))
		all[i].Doc = tokstream.Doc{Source: []string{"", "a", "b"}[i%3], TextBytes: i, OwnEOS: i%5 == 0}
		all[i].SetSlices([]byte(data), len(data)/2, len(data)/8) // Ids, a mask and a record.
	}
	return all
}

// shuffled uses a window of -size documents if size is below zero, and else size bytes of memory.
func shuffled(t *testing.T, all []docs.Doc, seed uint64, size int64) (out []docs.Doc) {
	t.Helper()
	emit := func(d *docs.Doc) error {
		out = append(out, *d)
		out[len(out)-1].SetSlices(d.AppendSlices(nil), len(d.IDs), len(d.Loss))
		return nil
	}
	s := NewWindow(NewRandom(seed, 0), -size, emit)
	if size > 0 {
		var err error
		if s, err = NewFull(NewRandom(seed, 0), size); err != nil {
			t.Fatal(err)
		}
	}
	defer s.Release()
	for i := range all {
		if err := s.Add(&all[i], all[i].Size() == 0); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Drain(t.Context(), emit); err != nil {
		t.Fatal(err)
	}
	return out
}

func order(all []docs.Doc) (numbers []int) {
	for _, d := range all {
		if d.Size() > 0 {
			numbers = append(numbers, d.TextBytes)
		}
	}
	return numbers
}

func TestEveryDocumentComesBackOnce(t *testing.T) {
	all := sample(3000, 200)
	for _, size := range []int64{1 << 20, 5000, -1, -100, -5000} {
		out := shuffled(t, all, 7, size)
		slices.SortFunc(out, func(a, b docs.Doc) int { return a.TextBytes - b.TextBytes })
		if !reflect.DeepEqual(out, all) {
			t.Errorf("size %d changed the documents", size)
		}
	}
}

func TestOrderDoesNotDependOnMemory(t *testing.T) {
	all := sample(3000, 600)
	want := shuffled(t, all, 7, 1<<24)
	// At 1 no document fits, at 300 some do, and both need several rounds of merging.
	for _, memory := range []int64{1, 300, 4096, 100_000} {
		if !reflect.DeepEqual(shuffled(t, all, 7, memory), want) {
			t.Errorf("another order with %d bytes", memory)
		}
	}
}

// A corpus that was built with a seed has to be built again by a later release.
func TestASeedKeepsItsOrder(t *testing.T) {
	if got := (&Random{1234567}).next(); got != 6457827717110365317 {
		t.Errorf("SplitMix64 starts with %d", got)
	}
	for size, want := range map[int64]string{1000: "[0 7 8 2 5 9 4 6 3 1]", -4: "[0 3 1 5 2 6 7 4 8 9]"} {
		if got := fmt.Sprint(order(shuffled(t, sample(10, 5), 0, size))); got != want {
			t.Errorf("size %d: %s, want %s", size, got, want)
		}
	}
}

func TestEveryOrderIsAsLikely(t *testing.T) {
	const orders, each = 24, 200
	for _, size := range []int64{4096, -4} {
		seen := map[string]float64{}
		for seed := range uint64(orders * each) {
			seen[fmt.Sprint(order(shuffled(t, sample(4, 2), seed, size)))]++
		}
		var chiSquared float64
		for _, n := range seen {
			chiSquared += (n - each) * (n - each) / each
		}
		if len(seen) != orders || chiSquared > 49.7 { // 23 degrees of freedom, p = 0.001
			t.Errorf("size %d: %d orders, chi squared %.1f", size, len(seen), chiSquared)
		}
	}
}

func TestEmptyDocumentsDoNotMoveTheRest(t *testing.T) {
	all := sample(500, 20)
	var padded []docs.Doc
	for _, d := range all {
		padded = append(padded, docs.Doc{}, d)
	}
	for _, size := range []int64{2000, -50} {
		got := shuffled(t, padded, 3, size)
		if len(got) != len(padded) || !slices.Equal(order(got), order(shuffled(t, all, 3, size))) {
			t.Errorf("size %d", size)
		}
	}
}

func TestSpillNamesItsCure(t *testing.T) {
	dir := t.TempDir()

	t.Setenv("TMPDIR", filepath.Join(dir, "missing"))
	s, _ := NewFull(NewRandom(0, 0), 1)
	defer s.Release()
	if err := s.Add(&docs.Doc{Record: []byte("x")}, false); err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("got %v", err)
	}
}

func TestDrainStopsWhenInterrupted(t *testing.T) {
	full, _ := NewFull(NewRandom(0, 0), 2000)
	for _, s := range []Shuffler{full, NewWindow(NewRandom(0, 0), 100, nil)} {
		for _, d := range sample(100, 20) {
			if err := s.Add(&d, false); err != nil {
				t.Fatal(err)
			}
		}
		ctx, stop := context.WithCancel(t.Context())
		emitted := 0
		err := s.Drain(ctx, func(*docs.Doc) error { emitted++; stop(); return nil })
		if emitted != 1 || !errors.Is(err, context.Canceled) {
			t.Errorf("%T: %d documents, %v", s, emitted, err)
		}
		s.Release()
	}
}
