/* The general registers of the code that a signal interrupted, in the order in which instructions number
 * them. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <ucontext.h>

#if defined(__x86_64__)

#define NATIVE_INSTRUCTIONS INSTRUCTIONS_X86_64

static inline void machine_number_registers(const ucontext_t *context, uint64_t *registers)
{
    static const uint8_t places[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                     REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof places; i++)
        registers[i] = (uint64_t)context->uc_mcontext.gregs[places[i]];
}

#elif defined(__aarch64__)

#define NATIVE_INSTRUCTIONS INSTRUCTIONS_AARCH64

static inline void machine_number_registers(const ucontext_t *context, uint64_t *registers)
{
    enum { STACK_POINTER = 31 };
    memcpy(registers, context->uc_mcontext.regs, sizeof context->uc_mcontext.regs);
    registers[STACK_POINTER] = context->uc_mcontext.sp;
}

#endif
