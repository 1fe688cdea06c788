#include "libmcheck/rt/os/machine.h"

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl call_on_stack\n"
        ".hidden call_on_stack\n"
        ".type call_on_stack, %function\n"
        "call_on_stack:\n"
        ".cfi_startproc\n" MACHINE_CALL_ON_STACK ".cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection\n");
