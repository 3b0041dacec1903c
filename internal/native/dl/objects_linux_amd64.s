//go:build !nodlopen

#include "textflag.h"
#include "go_asm.h"

GLOBL ·visitObject(SB), NOPTR|RODATA, $8
DATA ·visitObject(SB)/8, $visit<>(SB)

GLOBL noSoname<>(SB), NOPTR|RODATA, $1

// int visit(objectInfo *DI, size_t, listing *DX), in C's calling convention; 1 if the listing is full.
TEXT visit<>(SB), NOSPLIT|NOFRAME, $0
	// The program and the vDSO have no path, and are left out.
	MOVQ  objectInfo_name(DI), SI
	TESTQ SI, SI
	JEQ   done

findSlash:
	MOVBLZX (SI), AX
	INCQ    SI
	TESTL   AX, AX
	JEQ     done
	CMPL    AX, $'/'
	JNE     findSlash

	MOVQ    objectInfo_base(DI), R8
	LEAQ    noSoname<>(SB), R9
	MOVQ    objectInfo_segments(DI), SI
	MOVWLZX objectInfo_count(DI), CX

findDynamic:
	DECL CX
	JMI  copyBoth
	MOVL segment_kind(SI), AX
	MOVQ segment_address(SI), R10
	ADDQ $segment__size, SI
	CMPL AX, $const_dynamicSegment
	JNE  findDynamic

	LEAQ (R8)(R10*1), SI
	XORL R10, R10        // The table of strings.
	XORL R11, R11        // The soname's offset in it.

readEntry:
	MOVQ    dynamicEntry_tag(SI), AX
	CMPQ    AX, $const_stringsTag
	CMOVQEQ dynamicEntry_value(SI), R10
	CMPQ    AX, $const_sonameTag
	CMOVQEQ dynamicEntry_value(SI), R11
	ADDQ    $dynamicEntry__size, SI
	TESTQ   AX, AX
	JNE     readEntry

	TESTQ R10, R10
	JEQ   copyBoth
	TESTQ R11, R11
	JEQ   copyBoth
	LEAQ  (R10)(R11*1), R9
	CMPQ  R10, R8          // glibc relocates the table's entry; musl does not.
	JCC   copyBoth
	ADDQ  R8, R9

copyBoth:
	MOVQ objectInfo_name(DI), SI
	MOVQ listing_text(DX), R10
	MOVQ listing_used(DX), R11
	MOVL $2, CX

copyByte:
	CMPQ    R11, listing_size(DX)
	JCC     full
	MOVBLZX (SI), AX
	MOVB    AX, (R10)(R11*1)
	INCQ    SI
	INCQ    R11
	TESTL   AX, AX
	JNE     copyByte
	MOVQ    R9, SI
	DECL    CX
	JNE     copyByte
	MOVQ    R11, listing_used(DX)

done:
	XORL AX, AX
	RET

full:
	MOVL $1, AX
	RET
