package chunk

import (
	"math/rand/v2"
	"testing"
)

// uneven returns sizes around scale, some of them zero, and which files can be divided.
func uneven(random *rand.Rand, scale int64) (sizes []int64, divisible func(int) bool) {
	for range random.IntN(12) {
		sizes = append(sizes, random.Int64N(1+scale*[]int64{0, 1, 1, 3, 20}[random.IntN(5)]))
	}
	plain := random.Uint64()
	return sizes, func(file int) bool { return plain>>file&1 == 1 }
}

func TestCutCoversEachByteOnceInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		size := 1 + random.Int64N(50)
		sizes, divisible := uneven(random, size)
		file, at := 0, int64(0)
		for _, spans := range Cut(sizes, size, divisible) {
			var bytes int64
			for _, s := range spans {
				if s.Index != file || s.From != at || s.Divided && (len(spans) > 1 || !divisible(file)) {
					t.Fatalf("%v by %d: %+v comes at byte %d of file %d", sizes, size, s, at, file)
				}
				bytes += s.To - s.From
				at = s.To
				if at == sizes[file] {
					file, at = file+1, 0
				}
			}
			mustBeLarge := len(spans) == 1 && !divisible(spans[0].Index)
			if len(spans) == 0 || bytes > size*3/2 && !mustBeLarge {
				t.Fatalf("%v by %d: a chunk is %+v", sizes, size, spans)
			}
		}
		if file != len(sizes) {
			t.Fatalf("%v by %d: the chunks end in file %d", sizes, size, file)
		}
	}
}

func TestSpreadTakesASampleOfTheRightSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		windows := []int{8, 128, 256}[random.IntN(3)]
		sizes, divisible := uneven(random, 1+random.Int64N(SampleBytes))
		spans := Spread(sizes, windows, divisible)
		var total, taken int64
		for _, size := range sizes {
			total += size
		}
		for i, s := range spans {
			taken += s.To - s.From
			if s.From < 0 || s.To > sizes[s.Index] || s.From > 0 && !s.Divided || s.Divided && !divisible(s.Index) {
				t.Fatalf("%v: %+v cannot be read", sizes, s)
			}
			for _, other := range spans[:i] {
				if other.Index == s.Index && other.From < s.To && s.From < other.To {
					t.Fatalf("%v: %+v overlaps %+v", sizes, s, other)
				}
			}
		}
		if taken != min(total, SampleBytes) {
			t.Fatalf("%v in %d windows: took %d bytes", sizes, windows, taken)
		}
	}
}
