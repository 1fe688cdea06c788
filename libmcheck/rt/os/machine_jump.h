/* A function that only jumps, so that it passes on any arguments at all. */
#pragma once

#if defined(__x86_64__)
#define MACHINE_JUMP_THROUGH(pointer) "endbr64\njmp *" pointer "(%rip)\n"
#elif defined(__aarch64__)
/* The hint is "bti c". */
#define MACHINE_JUMP_THROUGH(pointer) \
    "hint #34\nadrp x16, " pointer "\nldr x16, [x16, :lo12:" pointer "]\nbr x16\n"
#endif

/* Assembly that exports `name`, which jumps to the address in the variable `pointer`. */
#define MACHINE_JUMPING_FUNCTION(name, pointer)                                                   \
    ".pushsection .text\n.balign 16\n.globl " name "\n.type " name ", %function\n" name           \
    ":\n.cfi_startproc\n" MACHINE_JUMP_THROUGH(pointer) ".cfi_endproc\n.size " name ", . - " name \
                                                        "\n.popsection\n"
