//go:build !nodlopen && !purego

#include "textflag.h"
#include "go_asm.h"

GLOBL ·launchAtOnce(SB), NOPTR|RODATA, $8
DATA ·launchAtOnce(SB)/8, $launch<>(SB)

// cl_int launch(Launch *), with the Launch in BX. With the saved BP, the frame keeps the stack aligned to 16 bytes.
TEXT launch<>(SB), NOSPLIT, $32
	MOVQ BX, 24(SP)
	MOVQ DI, BX
	MOVQ $0, Launch_Accepted(BX)

argument:
	MOVQ  Launch_Accepted(BX), AX
	CMPQ  AX, (Launch_Arguments+8)(BX)      // The slice's length.
	JGE   enqueue
	IMULQ $Argument__size, AX
	ADDQ  Launch_Arguments(BX), AX
	MOVQ  Launch_Kernel(BX), DI
	MOVL  Argument_Index(AX), SI
	MOVQ  (Argument_Value+8)(AX), DX
	MOVQ  Argument_Value(AX), CX
	MOVQ  (Launch_functions+launchFunctions_setArgument)(BX), AX
	CALL  AX
	TESTL AX, AX
	JNZ   done
	INCQ  Launch_Accepted(BX)
	JMP   argument

enqueue:
	MOVQ Launch_Queue(BX), DI
	MOVQ Launch_Kernel(BX), SI
	MOVL Launch_Dimensions(BX), DX
	XORL CX, CX                             // No offset.
	LEAQ Launch_Global(BX), R8
	LEAQ Launch_Local(BX), R9
	MOVQ $0, 0(SP)                          // No events to wait for,
	MOVQ $0, 8(SP)
	MOVQ $0, 16(SP)                         // and none to make.
	MOVQ (Launch_functions+launchFunctions_enqueue)(BX), AX
	CALL AX

done:
	MOVQ 24(SP), BX
	RET
