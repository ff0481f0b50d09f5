// Package simd holds the vector kernels. Each has a plain Go twin, named ...Go,
// that defines the right answer and runs on other CPUs and under the purego tag.
//
// A call into assembly is never inlined, so each kernel does a batch of work.
// The exported wrappers check the bounds that the assembly relies on.
// Everything here assumes a little-endian CPU.
package simd
