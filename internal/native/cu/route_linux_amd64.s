//go:build !nodlopen && !purego

#include "textflag.h"
#include "go_asm.h"

GLOBL ·callInContext(SB), NOPTR|RODATA, $8
DATA ·callInContext(SB)/8, $inContext<>(SB)

#define DRIVER(function) MOVQ (call_route+function)(BX), AX; CALL AX

#define TARGET \
	MOVQ (call_arguments+0)(BX), DI;  \
	MOVQ (call_arguments+8)(BX), SI;  \
	MOVQ (call_arguments+16)(BX), DX; \
	MOVQ (call_arguments+24)(BX), CX; \
	MOVQ call_target(BX), AX;         \
	CALL AX;                          \
	MOVL AX, call_called(BX)

// int inContext(call *), in C's calling convention; 0 for success. The frame's size keeps the stack
// aligned to 16 bytes.
TEXT inContext<>(SB), NOSPLIT, $16
	MOVQ BX, 0(SP)
	MOVQ DI, BX
	MOVL $1, AX
	CMPQ call_target(BX), $0
	JEQ  done
	MOVL $0, call_pushed(BX)
	MOVL $0, call_popped(BX)

	MOVQ $-1, call_current(BX) // If the driver cannot say, the push below reports why.
	LEAQ call_current(BX), DI
	DRIVER(Route_getCurrent)
	MOVQ (call_route+Route_context)(BX), DI
	CMPQ DI, call_current(BX)
	JNE  push

isCurrent:
	TARGET

done:
	MOVQ 0(SP), BX
	RET

push:
	DRIVER(Route_push)
	MOVL  AX, call_pushed(BX)
	TESTL AX, AX
	JNZ   done
	CMPQ  call_current(BX), $0
	JNE   callAndPop
	CMPB  (call_route+Route_mayStayCurrent)(BX), $0
	JNE   isCurrent

callAndPop:
	TARGET
	LEAQ call_current(BX), DI
	DRIVER(Route_pop)
	MOVL AX, call_popped(BX)
	ORL  call_called(BX), AX
	JMP  done
