/* Just enough decoding of x86-64 and AArch64 to tell which pointer a faulting instruction followed, and where
 * that pointer was loaded from.  Pure, and safe on any bytes. */
#pragma once

#include "libmcheck/rt/base.h"

enum instruction_set { INSTRUCTIONS_X86_64, INSTRUCTIONS_AARCH64 };

enum {
    /* Registers have the numbers that instructions give them: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi and r8
       to r15; or x0 to x30 and sp. */
    MAX_REGISTERS = 32,
    NO_OPERAND_REGISTER = MAX_REGISTERS,
    LONGEST_INSTRUCTION = 16,
};

/* The address base + (index << shift) + displacement.  Either register may be NO_OPERAND_REGISTER. */
struct operand {
    unsigned base, index, shift;
    int64_t displacement;
};

/* For an instruction that is known to have faulted. */
struct instruction {
    struct operand operands[2]; /* the memory that it touches, or the register that it jumps to */
    size_t operand_count;
    bool jumps_through_memory; /* to the address that is stored at the operand */
};

/* `code` has LONGEST_INSTRUCTION bytes. */
struct instruction instruction_decode(enum instruction_set set, const uint8_t *code);

/* A load of a whole register from memory. */
struct register_load {
    size_t start, end; /* offsets in the code */
    struct operand source;
};

/* Finds the last load of register `number` that lies wholly in the `size` bytes at `code`.  x86-64 cannot be
 * decoded backwards, so this may match the middle of another instruction: check what was loaded. */
bool instruction_find_load(enum instruction_set set, const uint8_t *code, size_t size, unsigned number,
                           struct register_load *load);

/* NULL past the last register. */
const char *instruction_register_name(enum instruction_set set, unsigned number);
