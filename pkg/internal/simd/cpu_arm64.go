//go:build !purego

package simd

// vector is true, since every arm64 CPU has NEON.
const vector = true
