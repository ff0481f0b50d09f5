package dedup

import (
	"strconv"
	"testing"
	"unsafe"

	"github.com/zeebo/xxh3"
)

func TestEpochsOfTheFirstSourceStay(t *testing.T) {
	var s Set
	defer s.Release()
	for i, step := range []struct {
		source int
		epoch  int64
		keep   bool
	}{{0, 1, true}, {0, 1, false}, {1, 1, false}, {1, 2, false}, {0, 2, true}, {0, 2, false}, {MaxSources - 1, 3, false}, {0, 3, true}} {
		if keep, err := s.Add(xxh3.HashString128("a"), step.source, step.epoch); keep != step.keep || err != nil {
			t.Errorf("step %d: %v, %v", i, keep, err)
		}
	}
}

func TestRemembersAllInAtMost32BytesEach(t *testing.T) {
	var s Set
	defer s.Release()
	const docs = 600_000
	for pass, want := range []bool{true, false} {
		for i := 1; i <= docs; i++ {
			if keep, err := s.Add(xxh3.HashString128(strconv.Itoa(i)), 0, 1); keep != want || err != nil {
				t.Fatalf("pass %d, document %d: %v, %v", pass, i, keep, err)
			}
			// Fewer documents than this fit in the 4 MiB of the smallest tables.
			if i < 150_000 || i%5000 != 0 {
				continue
			}
			size := 0
			for _, table := range &s.tables {
				size += len(table.entries) * int(unsafe.Sizeof(entry{}))
			}
			if pass == 0 && size > 32*i {
				t.Fatalf("%d bytes for %d documents", size, i)
			}
		}
	}
}
