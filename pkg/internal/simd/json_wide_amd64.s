//go:build !purego

#include "textflag.h"

// These have no branch for an escape, which in prose comes every line and is
// never predicted. They give up on a whole block that has anything else in it.

#define SPLAT(byte, z) \
	MOVL         $byte, AX \
	VPBROADCASTB AX, z

// Z7 and Z8 are the ASCII half of a table. BX and DX count the bytes read and written.
#define SETUP(table) \
	SPLAT(0x02, Z4)              \
	SPLAT(0x20, Z5)              \
	SPLAT(0x5c, Z6)              \
	VMOVDQU8 table+0(SB), Z7     \
	VMOVDQU8 table+64(SB), Z8    \
	MOVQ     $0xaaaaaaaaaaaaaaaa, R8 \
	XORL     BX, BX              \
	XORL     DX, DX

// Marks the backslashes of Z0 in K1, and its quotes and control characters in K2.
// Z2 is Z0 through the table, and K4 marks where that gives 0.
#define MARK \
	VPCMPEQB  Z6, Z0, K1     \
	VPXORQ    Z4, Z0, Z1     \
	VPCMPUB   $2, Z5, Z1, K2 \
	VMOVDQA64 Z0, Z2         \
	VPERMI2B  Z8, Z7, Z2     \
	VPTESTNMB Z2, Z2, K4

// func unescapeWide(dst, src []byte) (read, written int)
TEXT ·unescapeWide(SB), NOSPLIT, $0-64
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX
	SUBQ $64, CX
	SETUP(·unescaped)

loop:
	CMPQ     BX, CX
	JGT      done
	VMOVDQU8 (SI)(BX*1), Z0
	MARK

	// Every other backslash of a run starts an escape. The subtraction's borrow
	// turns the odd bits into the even ones along a run that starts on an even bit.
	KMOVQ K1, AX
	LEAQ  (AX)(AX*1), R9
	ORQ   R8, R9
	SUBQ  AX, R9
	XORQ  R8, R9
	ANDQ  AX, R9
	LEAQ  (R9)(R9*1), R10
	KMOVQ R10, K3

	VPMOVB2M Z0, K5
	KORQ     K5, K4, K4
	KANDQ    K3, K4, K4 // an escape that is not in the table
	KANDNQ   K2, K3, K2 // a quote or control character that is not escaped
	KORTESTQ K2, K4
	JNZ      done

	VMOVDQU8    Z2, K3, Z0
	NOTQ        R9
	KMOVQ       R9, K1
	VPCOMPRESSB Z0, K1, Z0
	VMOVDQU8    Z0, (DI)(DX*1)
	POPCNTQ     R9, AX
	ADDQ        AX, DX

	// An escape that starts in the last byte is left to the next block.
	SHRQ $63, R9
	LEAQ 63(BX)(R9*1), BX
	JMP  loop

done:
	MOVQ BX, read+48(FP)
	MOVQ DX, written+56(FP)
	VZEROUPPER
	RET

// func escapeWide(dst, src []byte) (read, written int)
//
// It puts a backslash before each of 32 bytes, and then drops those not needed.
TEXT ·escapeWide(SB), NOSPLIT, $0-64
	MOVQ         dst_base+0(FP), DI
	MOVQ         src_base+24(FP), SI
	MOVQ         src_len+32(FP), CX
	SUBQ         $32, CX
	SETUP(·escaped)
	MOVQ         $0x5555555555555555, R9
	MOVL         $0x5c, AX
	VPBROADCASTW AX, Z9

loop:
	CMPQ    BX, CX
	JGT     done
	VMOVDQU (SI)(BX*1), Y0
	MARK
	KORD    K1, K2, K1
	KTESTD  K1, K4
	JNZ     done

	VMOVDQU8    Y2, K1, Y0
	VPMOVZXBW   Y0, Z0
	VPSLLW      $8, Z0, Z0
	VPORQ       Z9, Z0, Z0
	KMOVD       K1, AX
	PDEPQ       R9, AX, AX
	ORQ         R8, AX
	KMOVQ       AX, K1
	VPCOMPRESSB Z0, K1, Z0
	VMOVDQU8    Z0, (DI)(DX*1)
	POPCNTQ     AX, AX
	ADDQ        AX, DX
	ADDQ        $32, BX
	JMP         loop

done:
	MOVQ BX, read+48(FP)
	MOVQ DX, written+56(FP)
	VZEROUPPER
	RET
