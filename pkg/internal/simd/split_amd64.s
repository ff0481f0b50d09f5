//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define PLANE (const_Span/8+8)

// Y10 holds the text, and Y11 the bit of each byte's high nibble. A shuffle by
// the low nibble gives the high nibbles that the set has, or 0 if not ASCII.
#define CLASS(set, k) \
	VPSHUFB   Y10, set, Y12 \
	VPAND     Y11, Y12, Y12 \
	VPCMPEQB  Y11, Y12, Y12 \
	VPMOVMSKB Y12, AX       \
	MOVL      AX, (k*PLANE)(DI)

DATA nibbleBits<>+0(SB)/8, $0x8040201008040201
DATA nibbleBits<>+8(SB)/8, $0xffffffffffffffff
GLOBL nibbleBits<>(SB), RODATA|NOPTR, $16

// func classifyVector(planes *byte, text []byte, nibbles *[Sets][16]byte)
TEXT ·classifyVector(SB), NOSPLIT, $0-40
	MOVQ           planes+0(FP), DI
	MOVQ           text_base+8(FP), SI
	MOVQ           text_len+16(FP), CX
	MOVQ           nibbles+32(FP), DX
	VBROADCASTI128 0(DX), Y0
	VBROADCASTI128 16(DX), Y1
	VBROADCASTI128 32(DX), Y2
	VBROADCASTI128 48(DX), Y3
	VBROADCASTI128 64(DX), Y4
	VBROADCASTI128 80(DX), Y5
	VBROADCASTI128 96(DX), Y6
	VBROADCASTI128 112(DX), Y7
	VBROADCASTI128 nibbleBits<>(SB), Y8
	MOVL           $0x0f, AX
	VMOVD          AX, X9
	VPBROADCASTB   X9, Y9
	MOVL           $0xc0, AX
	VMOVD          AX, X13
	VPBROADCASTB   X13, Y13
	ADDQ           SI, CX
	JMP            test

loop:
	VMOVDQU   (SI), Y10
	VPSRLW    $4, Y10, Y11
	VPAND     Y9, Y11, Y11
	VPSHUFB   Y11, Y8, Y11
	CLASS(Y0, 0)
	CLASS(Y1, 1)
	CLASS(Y2, 2)
	CLASS(Y3, 3)
	CLASS(Y4, 4)
	CLASS(Y5, 5)
	CLASS(Y6, 6)
	CLASS(Y7, 7)
	VPMOVMSKB Y10, AX
	MOVL      AX, (const_NonASCII*PLANE)(DI)
	VPCMPGTB  Y10, Y13, Y12                      // as signed bytes, 0x80 to 0xBF are below 0xC0
	VPMOVMSKB Y12, AX
	MOVL      AX, (const_Continuation*PLANE)(DI)
	ADDQ      $32, SI
	ADDQ      $4, DI

test:
	CMPQ SI, CX
	JB   loop
	VZEROUPPER
	RET

// Stores eight offsets for byte k of the window, and keeps those that are real.
#define FLATTEN(k) \
	MOVBLZX   k(SI), AX       \
	VPMOVZXBD (DX)(AX*8), Y2  \
	VPADDD    Y0, Y2, Y2      \
	VMOVDQU   Y2, (DI)(BX*4)  \
	POPCNTL   AX, AX          \
	ADDQ      AX, BX          \
	VPADDD    Y1, Y0, Y0

// func flattenVector(dst []uint32, windows []Window) int
TEXT ·flattenVector(SB), NOSPLIT, $0-56
	MOVQ         dst_base+0(FP), DI
	MOVQ         windows_base+24(FP), SI
	MOVQ         windows_len+32(FP), CX
	LEAQ         ·bitPlaces(SB), DX
	MOVL         $8, AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	XORL         BX, BX
	JMP          test

loop:
	VPBROADCASTD Window_Base(SI), Y0
	FLATTEN(0)
	FLATTEN(1)
	FLATTEN(2)
	FLATTEN(3)
	FLATTEN(4)
	FLATTEN(5)
	FLATTEN(6)
	ADDQ         $Window__size, SI

test:
	DECQ CX
	JGE  loop
	MOVQ BX, ret+48(FP)
	VZEROUPPER
	RET
