//go:build !nodlopen

#include "textflag.h"
#include "go_asm.h"

GLOBL ·visitObject(SB), NOPTR|RODATA, $8
DATA ·visitObject(SB)/8, $visit<>(SB)

GLOBL noSoname<>(SB), NOPTR|RODATA, $1

// int visit(objectInfo *R0, size_t, listing *R2), in C's calling convention; 1 if the listing is full.
TEXT visit<>(SB), NOSPLIT|NOFRAME, $0
	// The program and the vDSO have no path, and are left out.
	MOVD objectInfo_name(R0), R1
	CBZ  R1, done

findSlash:
	MOVBU.P 1(R1), R3
	CBZ     R3, done
	CMP     $'/', R3
	BNE     findSlash

	MOVD  objectInfo_base(R0), R8
	MOVD  $noSoname<>(SB), R9
	MOVD  objectInfo_segments(R0), R1
	MOVHU objectInfo_count(R0), R4

findDynamic:
	CBZ   R4, copyBoth
	SUB   $1, R4
	MOVWU segment_kind(R1), R3
	MOVD  segment_address(R1), R10
	ADD   $segment__size, R1
	CMP   $const_dynamicSegment, R3
	BNE   findDynamic

	ADD  R8, R10, R1
	MOVD ZR, R10     // The table of strings.
	MOVD ZR, R11     // The soname's offset in it.

readEntry:
	MOVD dynamicEntry_tag(R1), R3
	MOVD dynamicEntry_value(R1), R4
	CMP  $const_stringsTag, R3
	CSEL EQ, R4, R10, R10
	CMP  $const_sonameTag, R3
	CSEL EQ, R4, R11, R11
	ADD  $dynamicEntry__size, R1
	CBNZ R3, readEntry

	CBZ R10, copyBoth
	CBZ R11, copyBoth
	ADD R10, R11, R9
	CMP R8, R10       // glibc relocates the table's entry; musl does not.
	BHS copyBoth
	ADD R8, R9

copyBoth:
	MOVD objectInfo_name(R0), R1
	MOVD listing_size(R2), R5
	MOVD listing_text(R2), R10
	MOVD listing_used(R2), R11
	MOVD $2, R4

copyByte:
	CMP     R5, R11
	BHS     full
	MOVBU.P 1(R1), R3
	MOVB    R3, (R10)(R11)
	ADD     $1, R11
	CBNZ    R3, copyByte
	MOVD    R9, R1
	SUB     $1, R4
	CBNZ    R4, copyByte
	MOVD    R11, listing_used(R2)

done:
	MOVD ZR, R0
	RET

full:
	MOVD $1, R0
	RET
