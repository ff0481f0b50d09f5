//go:build !purego

#include "textflag.h"
#include "go_asm.h"

#define SPLAT(byte, x, y) \
	MOVL         $byte, AX \
	VMOVD        AX, x     \
	VPBROADCASTB x, y

// BX and DX count the bytes read and written. CX is the last place with a whole step ahead.
#define SETUP \
	SUBQ $const_jsonStep, CX \
	SPLAT(0x02, X4, Y4)      \
	SPLAT(0x20, X5, Y5)      \
	SPLAT(0x5c, X6, Y6)      \
	XORL BX, BX              \
	XORL DX, DX

// Copies 32 bytes, and marks quotes, backslashes and control characters in AX.
// Flipping bit 1 turns the quote into 0x20 and keeps the controls below it.
#define COPY \
	VMOVDQU   (SI)(BX*1), Y0 \
	VMOVDQU   Y0, (DI)(DX*1) \
	VPXOR     Y4, Y0, Y1     \
	VPMAXUB   Y5, Y1, Y1     \
	VPCMPEQB  Y5, Y1, Y1     \
	VPCMPEQB  Y6, Y0, Y0     \
	VPOR      Y1, Y0, Y0     \
	VPMOVMSKB Y0, AX

// func unescapeVector(dst, src []byte) (read, written int)
TEXT ·unescapeVector(SB), NOSPLIT, $0-64
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX
	LEAQ ·unescaped(SB), R8
	SETUP

loop:
	CMPQ  BX, CX
	JGT   done
	COPY
	TESTL AX, AX
	JNZ   found
	ADDQ  $32, BX
	ADDQ  $32, DX
	JMP   loop

found:
	TZCNTL  AX, AX
	ADDQ    AX, BX
	ADDQ    AX, DX
	CMPB    (SI)(BX*1), $0x5c
	JNE     done
	MOVBLZX 1(SI)(BX*1), AX
	MOVBLZX (R8)(AX*1), AX
	TESTL   AX, AX
	JZ      done
	MOVB    AX, (DI)(DX*1)
	ADDQ    $2, BX
	INCQ    DX
	JMP     loop

done:
	MOVQ BX, read+48(FP)
	MOVQ DX, written+56(FP)
	VZEROUPPER
	RET

// func escapeVector(dst, src []byte) (read, written int)
TEXT ·escapeVector(SB), NOSPLIT, $0-64
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX
	LEAQ ·escaped(SB), R8
	SETUP

loop:
	CMPQ  BX, CX
	JGT   done
	COPY
	TESTL AX, AX
	JNZ   found
	ADDQ  $32, BX
	ADDQ  $32, DX
	JMP   loop

found:
	TZCNTL  AX, AX
	ADDQ    AX, BX
	ADDQ    AX, DX
	MOVBLZX (SI)(BX*1), AX
	MOVBLZX (R8)(AX*1), AX
	TESTL   AX, AX
	JZ      done
	MOVB    $0x5c, (DI)(DX*1)
	MOVB    AX, 1(DI)(DX*1)
	INCQ    BX
	ADDQ    $2, DX
	JMP     loop

done:
	MOVQ BX, read+48(FP)
	MOVQ DX, written+56(FP)
	VZEROUPPER
	RET
