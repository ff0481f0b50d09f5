//go:build !amd64 || purego

package simd

// wide is false where there is no AVX-512.
const wide = false

func unescapeWide(_, _ []byte) (read, written int) { panic("simd: this build has no AVX-512") }
func escapeWide(_, _ []byte) (read, written int)   { panic("simd: this build has no AVX-512") }
