//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// R3 and R4 count the bytes read and written. R2 is the last place with a whole step ahead.
#define SETUP \
	SUB   $const_jsonStep, R2 \
	VMOVI $0x02, V4.B16       \
	VMOVI $0x20, V5.B16       \
	VMOVI $0x5c, V6.B16       \
	MOVD  ZR, R3              \
	MOVD  ZR, R4

// Copies 16 bytes, and sets the bytes of R6 and R7 that are quotes, backslashes or control characters.
// Flipping bit 1 turns the quote into 0x20 and keeps the controls below it.
#define COPY \
	ADD   R1, R3, R6             \
	ADD   R0, R4, R7             \
	VLD1  (R6), [V0.B16]         \
	VST1  [V0.B16], (R7)         \
	VEOR  V4.B16, V0.B16, V1.B16 \
	VUMAX V5.B16, V1.B16, V1.B16 \
	VCMEQ V5.B16, V1.B16, V1.B16 \
	VCMEQ V6.B16, V0.B16, V0.B16 \
	VORR  V1.B16, V0.B16, V0.B16 \
	VMOV  V0.D[0], R6            \
	VMOV  V0.D[1], R7

// Moves on to the first marked byte, or by 16 and back to loop if there is none.
#define ADVANCE \
	RBIT R6, R6         \
	RBIT R7, R7         \
	CLZ  R6, R6         \
	CLZ  R7, R7         \
	ADD  R6, R7         \
	CMP  $64, R6        \
	CSEL EQ, R7, R6, R6 \
	ADD  R6>>3, R3      \
	ADD  R6>>3, R4      \
	TBNZ $7, R6, loop

// func unescapeVector(dst, src []byte) (read, written int)
TEXT ·unescapeVector(SB), NOSPLIT, $0-64
	MOVD dst_base+0(FP), R0
	MOVD src_base+24(FP), R1
	MOVD src_len+32(FP), R2
	MOVD $·unescaped(SB), R5
	SETUP

loop:
	CMP   R2, R3
	BGT   done
	COPY
	ADVANCE
	ADD   R1, R3, R7
	MOVBU (R7), R6
	CMP   $0x5c, R6
	BNE   done
	MOVBU 1(R7), R6
	MOVBU (R5)(R6), R6
	CBZ   R6, done
	MOVB  R6, (R0)(R4)
	ADD   $2, R3
	ADD   $1, R4
	B     loop

done:
	MOVD R3, read+48(FP)
	MOVD R4, written+56(FP)
	RET

// func escapeVector(dst, src []byte) (read, written int)
TEXT ·escapeVector(SB), NOSPLIT, $0-64
	MOVD dst_base+0(FP), R0
	MOVD src_base+24(FP), R1
	MOVD src_len+32(FP), R2
	MOVD $·escaped(SB), R5
	MOVD $0x5c, R8
	SETUP

loop:
	CMP   R2, R3
	BGT   done
	COPY
	ADVANCE
	MOVBU (R1)(R3), R6
	MOVBU (R5)(R6), R6
	CBZ   R6, done
	ORR   R6<<8, R8, R6
	MOVH  R6, (R0)(R4)
	ADD   $1, R3
	ADD   $2, R4
	B     loop

done:
	MOVD R3, read+48(FP)
	MOVD R4, written+56(FP)
	RET
