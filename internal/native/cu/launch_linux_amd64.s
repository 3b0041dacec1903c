//go:build !nodlopen && !purego

#include "textflag.h"
#include "go_asm.h"

GLOBL ·quickLaunch(SB), NOPTR|RODATA, $8
DATA ·quickLaunch(SB)/8, $launchInContext<>(SB)

#define DRIVER(function) MOVQ (Launch_functions+function)(BX), AX; CALL AX

#define LAUNCH \
	LEAQ Launch_Config(BX), DI;     \
	MOVQ Launch_function(BX), SI;   \
	MOVQ Launch_Parameters(BX), DX; \
	XORL CX, CX;                    \
	DRIVER(launchFunctions_launchEx); \
	MOVL AX, Launch_launched(BX)

// int launchInContext(Launch *), in C's calling convention; 0 for success. The frame's size keeps the stack
// aligned to 16 bytes.
TEXT launchInContext<>(SB), NOSPLIT, $16
	MOVQ BX, 0(SP)
	MOVQ DI, BX
	MOVL $1, AX
	CMPQ (Launch_functions+launchFunctions_launchEx)(BX), $0
	JEQ  done
	MOVL $0, Launch_pushed(BX)
	MOVL $0, Launch_popped(BX)

	MOVQ $-1, Launch_current(BX) // If the driver cannot say, the push below reports why.
	LEAQ Launch_current(BX), DI
	DRIVER(launchFunctions_getCurrent)
	MOVQ Launch_context(BX), DI
	CMPQ DI, Launch_current(BX)
	JNE  push

launch:
	LAUNCH

done:
	MOVQ 0(SP), BX
	RET

push:
	DRIVER(launchFunctions_push)
	MOVL  AX, Launch_pushed(BX)
	TESTL AX, AX
	JNZ   done
	CMPQ  Launch_current(BX), $0
	JNE   launchAndPop
	CMPB  Launch_mayStayCurrent(BX), $0
	JNE   launch

launchAndPop:
	LAUNCH
	LEAQ Launch_current(BX), DI
	DRIVER(launchFunctions_pop)
	MOVL AX, Launch_popped(BX)
	ORL  Launch_launched(BX), AX
	JMP  done
