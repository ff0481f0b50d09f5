//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define PLANE (const_Span/8+8)

// NEON has no move-mask. Each lane of V12 to V15 keeps the bit of its place, and
// pairwise sums gather the 64 of them into plane k.
#define STORE(k) \
	VAND  V24.B16, V12.B16, V12.B16 \
	VAND  V24.B16, V13.B16, V13.B16 \
	VAND  V24.B16, V14.B16, V14.B16 \
	VAND  V24.B16, V15.B16, V15.B16 \
	VADDP V13.B16, V12.B16, V12.B16 \
	VADDP V15.B16, V14.B16, V14.B16 \
	VADDP V14.B16, V12.B16, V12.B16 \
	VADDP V12.B16, V12.B16, V12.B16 \
	FMOVD F12, (k*PLANE)(R0)

// A lookup by the low nibble gives the high nibbles that the set has.
#define CLASS(set, k) \
	VTBL   V4.B16, [set.B16], V12.B16 \
	VTBL   V5.B16, [set.B16], V13.B16 \
	VTBL   V6.B16, [set.B16], V14.B16 \
	VTBL   V7.B16, [set.B16], V15.B16 \
	VCMTST V8.B16, V12.B16, V12.B16   \
	VCMTST V9.B16, V13.B16, V13.B16   \
	VCMTST V10.B16, V14.B16, V14.B16  \
	VCMTST V11.B16, V15.B16, V15.B16  \
	STORE(k)

// Splits 16 bytes into their low nibbles and the bits of their high ones, which are 0 if not ASCII.
#define NIBBLES(text, low, high) \
	VAND  V26.B16, text.B16, low.B16 \
	VUSHR $4, text.B16, high.B16     \
	VTBL  high.B16, [V25.B16], high.B16

#define CONTINUES(text, out) \
	VAND  V28.B16, text.B16, out.B16 \
	VCMEQ V27.B16, out.B16, out.B16

// func classifyVector(planes *byte, text []byte, nibbles *[Sets][16]byte)
TEXT ·classifyVector(SB), NOSPLIT, $0-40
	MOVD   planes+0(FP), R0
	MOVD   text_base+8(FP), R1
	MOVD   text_len+16(FP), R2
	MOVD   nibbles+32(FP), R3
	VLD1.P 64(R3), [V16.B16, V17.B16, V18.B16, V19.B16]
	VLD1   (R3), [V20.B16, V21.B16, V22.B16, V23.B16]
	MOVD   $0x8040201008040201, R4
	VDUP   R4, V24.D2
	FMOVD  R4, F25
	VMOVI  $0x0f, V26.B16
	VMOVI  $0x80, V27.B16
	VMOVI  $0xc0, V28.B16
	CBZ    R2, done

loop:
	VLD1.P 64(R1), [V0.B16, V1.B16, V2.B16, V3.B16]
	NIBBLES(V0, V4, V8)
	NIBBLES(V1, V5, V9)
	NIBBLES(V2, V6, V10)
	NIBBLES(V3, V7, V11)
	CLASS(V16, 0)
	CLASS(V17, 1)
	CLASS(V18, 2)
	CLASS(V19, 3)
	CLASS(V20, 4)
	CLASS(V21, 5)
	CLASS(V22, 6)
	CLASS(V23, 7)
	VCMTST V27.B16, V0.B16, V12.B16
	VCMTST V27.B16, V1.B16, V13.B16
	VCMTST V27.B16, V2.B16, V14.B16
	VCMTST V27.B16, V3.B16, V15.B16
	STORE(const_NonASCII)
	CONTINUES(V0, V12)
	CONTINUES(V1, V13)
	CONTINUES(V2, V14)
	CONTINUES(V3, V15)
	STORE(const_Continuation)
	ADD    $8, R0
	SUB    $64, R2
	CBNZ   R2, loop

done:
	RET

// Stores eight offsets for byte k of the window, and keeps those that are real. R6 has each byte's count.
#define FLATTEN(k) \
	MOVBU  k(R1), R4             \
	FMOVD  (R3)(R4<<3), F2       \
	VUXTL  V2.B8, V2.H8          \
	VUXTL2 V2.H8, V3.S4          \
	VUXTL  V2.H4, V2.S4          \
	VADD   V0.S4, V2.S4, V2.S4   \
	VADD   V0.S4, V3.S4, V3.S4   \
	VST1   [V2.S4, V3.S4], (R0)  \
	UBFX   $(8*k), R6, $8, R4    \
	ADD    R4<<2, R0             \
	VADD   V1.S4, V0.S4, V0.S4

// func flattenVector(dst []uint32, windows []Window) int
TEXT ·flattenVector(SB), NOSPLIT, $0-56
	MOVD dst_base+0(FP), R0
	MOVD windows_base+24(FP), R1
	MOVD windows_len+32(FP), R2
	MOVD $·bitPlaces(SB), R3
	MOVD R0, R7
	MOVD $8, R4
	VDUP R4, V1.S4
	CBZ  R2, done

loop:
	MOVWU Window_Base(R1), R4
	VDUP  R4, V0.S4
	FMOVD (R1), F4
	VCNT  V4.B8, V4.B8
	FMOVD F4, R6
	FLATTEN(0)
	FLATTEN(1)
	FLATTEN(2)
	FLATTEN(3)
	FLATTEN(4)
	FLATTEN(5)
	FLATTEN(6)
	ADD   $Window__size, R1
	SUB   $1, R2
	CBNZ  R2, loop

done:
	SUB  R7, R0
	LSR  $2, R0
	MOVD R0, ret+48(FP)
	RET
