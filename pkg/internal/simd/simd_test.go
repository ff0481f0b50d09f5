package simd

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// guarded returns a copy of values that ends where an unreadable page begins.
func guarded[T any](t *testing.T, values []T) []T {
	page, size := os.Getpagesize(), len(values)*int(unsafe.Sizeof(values[0]))
	end := (size/page + 1) * page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil || unix.Mprotect(memory[end:], unix.PROT_NONE) != nil {
		t.Fatal("cannot map memory", err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	out := unsafe.Slice((*T)(unsafe.Pointer(&memory[end-size])), len(values))
	copy(out, values)
	return out
}

// seed adds texts of every length up to a few blocks, and some long ones.
func seed(f *testing.F, pieces ...string) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 300 {
		var text []byte
		for size := n + n/280*3000; len(text) < size; {
			if len(pieces) == 0 {
				text = append(text, byte(random.Uint32()))
			} else {
				text = append(text, pieces[random.IntN(1+n%len(pieces))]...)
			}
		}
		f.Add(text)
	}
}

func words(data []byte) (out []uint32) {
	for ; len(data) >= 4; data = data[4:] {
		out = append(out, binary.LittleEndian.Uint32(data))
	}
	return out
}

func FuzzUnescape(f *testing.F) {
	seed(f, "plain text ", `\\`, `\n`, `\"`, "é", "a", `\/\b\f\r\t`, `\\\\\\`, strings.Repeat("x", 61), `\u00e9`, `"`, "\\\xee", "\x1f", `\`)
	f.Fuzz(func(t *testing.T, src []byte) { compareJSON(t, src, len(src), Unescape, unescapeGo) })
}

func FuzzEscape(f *testing.F) {
	seed(f, "plain text ", `\`, "\n", `"`, "é\xa2\xdc\x8a", "a", "\b\f\r\t/", strings.Repeat("x", 31), "\x00", "\x1f")
	f.Fuzz(func(t *testing.T, src []byte) { compareJSON(t, src, 2*len(src), Escape, escapeGo) })
}

func compareJSON(t *testing.T, src []byte, room int, kernel, twin func(dst, src []byte) (int, int)) {
	got, want := guarded(t, make([]byte, room)), make([]byte, room)
	read, written := kernel(got, guarded(t, src))
	if r, w := twin(want, src); read != r || !bytes.Equal(got[:written], want[:w]) {
		t.Fatalf("%q: %d bytes give %q, want %d and %q", src, read, got[:written], r, want[:w])
	}
}

func FuzzClassify(f *testing.F) {
	seed(f)
	sets := NewASCIISets([Sets]string{"abcxyz", "AZ", "0123456789", " ", "\r\n", "\x00\t\x7f", "'", "/?O_o"})
	f.Fuzz(func(t *testing.T, text []byte) {
		text = text[:min(len(text), Span)]
		var want Planes
		got := &guarded(t, []Planes{{}})[0]
		Classify(got, guarded(t, text), sets)
		if classifyGo(&want, 0, slices.Concat(text, make([]byte, -len(text)&63)), sets); *got != want {
			t.Fatalf("%q", text)
		}
	})
}

func FuzzFlatten(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		var windows []Window
		for w := words(data); len(w) >= 3; w = w[3:] {
			windows = append(windows, Window{(uint64(w[0])<<32 | uint64(w[1])) & (1<<WindowSize - 1), w[2]})
		}
		want := make([]uint32, WindowSize*len(windows))
		want = want[:flattenGo(want, windows)]
		if got := Flatten(guarded(t, make([]uint32, len(want)+8))[:0], guarded(t, windows), len(want)); !slices.Equal(got, want) {
			t.Fatalf("%v: %v", windows, got)
		}
	})
}

func FuzzLookup(f *testing.F) {
	seed(f, "a", "b", "\x00", "cd", "\x07", "\x10", "\x13")
	f.Fuzz(func(t *testing.T, data []byte) {
		text, bounds := guarded(t, slices.Concat(bytes.ToValidUTF8(data, nil), make([]byte, KeyBytes))), []uint32{0}
		for at, end := 0, len(text)-KeyBytes; at < end && len(bounds) <= LookupBatch; bounds = append(bounds, uint32(at)) {
			at = min(at+1+int(text[at])%24, end)
		}
		n, table := len(bounds)-1, guarded(t, make([]Bucket, 8))
		for i := 0; i < n; i += 2 {
			key := MakeKey(text, bounds[i], bounds[i+1])
			if b := &table[key.Hash()%8]; key != (Key{}) && key != b.Keys[0] && key != b.Keys[1] {
				b.Keys[i/2%2], b.Values[i/2%2] = key, Value{uint64(i), 1 << 56}
			}
		}
		got, want, wantMissed := guarded(t, make([]Value, n)), make([]Value, n), make([]uint32, n)
		missed := Lookup(got, guarded(t, make([]uint32, n))[:0], 5, table, text, guarded(t, bounds))
		if wantMissed = wantMissed[:lookupGo(want, wantMissed, 5, table, text, bounds)]; !slices.Equal(got, want) || !slices.Equal(missed, wantMissed) {
			t.Fatalf("%q: %v and %v, want %v and %v", text, got, missed, want, wantMissed)
		}
	})
}

func FuzzEmitAndNarrow(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, p := range []Packing{3, 2} {
			ids := words(data)
			for i := range ids {
				ids[i] &= 1<<(8*p) - 1
			}
			var values []Value
			for at, n := 0, 0; at < len(ids); at += n {
				if ids[at]%5 == 0 {
					values = append(values, p.Pack(nil))
				}
				if n = min(1+int(ids[at]%13), len(ids)-at); p.Fits(n) {
					values = append(values, p.Pack(ids[at:at+n]))
				} else {
					values = append(values, ArenaValue(at, n))
				}
			}
			arena, twin := guarded(t, slices.Concat(ids, make([]uint32, EmitSlack))), make([]uint32, len(ids)+EmitSlack)
			got := Emit(guarded(t, twin)[:0], guarded(t, values), arena, p)
			if !slices.Equal(got, ids) || !slices.Equal(twin[:emitGo(twin, values, arena, p)], ids) {
				t.Fatalf("%v in %d bytes each: %v", ids, p, got)
			}
			if narrow, want := guarded(t, make([]byte, 2*len(ids))), make([]byte, 2*len(ids)); p == 2 {
				Narrow(narrow, guarded(t, ids))
				if narrowGo(want, ids); !bytes.Equal(narrow, want) {
					t.Fatalf("%v: %x", ids, narrow)
				}
			}
		}
	})
}

func FuzzMinima(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		pool, numbers := (*[PoolSize]uint32)(guarded(t, slices.Repeat([]uint32{^uint32(0)}, PoolSize))), words(data)
		for _, candidate := range numbers[:len(numbers)/2] {
			pool[candidate%PoolSize] = candidate
		}
		for width := MinRow; width <= 256; width *= 2 {
			got, want := Minima(guarded(t, numbers), pool, width), slices.Clone(numbers)
			if want = want[:minimaGo(want, pool, width)]; !slices.Equal(got, want) {
				t.Fatalf("width %d: %v, want %v", width, got, want)
			}
		}
	})
}
