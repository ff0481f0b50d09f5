package simd

import "runtime"

// Prefetch starts to bring table[i], for each i of places, into the CPU's cache.
func Prefetch(table, places []uint64) {
	if vector {
		prefetchVector(&table[0], places)
		return
	}
	// Go has no prefetch, but these loads at least do not wait for each other.
	var touched uint64
	for _, i := range places {
		touched |= table[i]
	}
	runtime.KeepAlive(touched)
}
