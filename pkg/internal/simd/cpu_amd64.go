//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// vector says whether the assembly may run. GODEBUG=cpu.avx2=off turns it off.
var vector = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// wide says the same of the two AVX-512 kernels.
var wide = vector && cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL &&
	cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512VBMI2

//go:noescape
func unescapeWide(dst, src []byte) (read, written int)

//go:noescape
func escapeWide(dst, src []byte) (read, written int)
