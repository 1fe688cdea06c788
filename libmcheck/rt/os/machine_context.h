/* What a signal handler can learn of the code that it interrupted, and how it hides the interruption. */
#pragma once

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/tasks.h"

#include <string.h>
#include <ucontext.h>

#if defined(__x86_64__)

/* The kernel's record of the vector registers gives its own length, in bytes that the processor leaves to
 * software. */
static inline size_t vector_state_size(const struct _libc_fpstate *state)
{
    const struct _fpx_sw_bytes *extent = (const struct _fpx_sw_bytes *)(const void *)(state + 1) - 1;
    return extent->magic1 == FP_XSTATE_MAGIC1 ? extent->xstate_size : sizeof *state;
}

static inline void machine_read_context(const ucontext_t *context, struct thread_registers *registers)
{
    const mcontext_t *saved = &context->uc_mcontext;
    registers->stack_pointer = (uintptr_t)saved->gregs[REG_RSP];
    memcpy(&registers->general, saved->gregs, REG_RIP * sizeof *saved->gregs);
    if (!saved->fpregs)
        return;
    /* Only the registers: what lies between them is stale stack. */
    const char *extended = (const char *)(saved->fpregs + 1);
    size_t first = sizeof saved->fpregs->_xmm;
    memcpy(registers->vectors, saved->fpregs->_xmm, first);
    memcpy((char *)registers->vectors + first, extended,
           min_size(vector_state_size(saved->fpregs), VECTOR_STATE_SIZE) - sizeof *saved->fpregs);
}

/* Whether the signal made a system call fail with EINTR. */
static inline bool machine_call_was_cut_short(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return saved[REG_RAX] == -EINTR && saved[REG_RCX] == saved[REG_RIP];
}

/* If `call` is the one that was cut short, has it made again when the handler returns. */
static inline bool machine_repeat_call(ucontext_t *context, const struct system_call *call)
{
    enum { INSTRUCTION_SIZE = 2 };
    greg_t *saved = context->uc_mcontext.gregs;
    if ((uint64_t)saved[REG_RIP] != call->next_instruction ||
        (uint64_t)saved[REG_RSP] != call->stack_pointer || (uint64_t)saved[REG_RDI] != call->arguments[0] ||
        (uint64_t)saved[REG_RSI] != call->arguments[1] || (uint64_t)saved[REG_RDX] != call->arguments[2])
        return false;
    saved[REG_RAX] = (greg_t)call->number;
    saved[REG_RIP] -= INSTRUCTION_SIZE;
    return true;
}

static inline bool machine_fault_is_write(const ucontext_t *context)
{
    enum { ERROR_CODE_WRITE = 2 };
    return context->uc_mcontext.gregs[REG_ERR] & ERROR_CODE_WRITE;
}

#define NATIVE_INSTRUCTIONS INSTRUCTIONS_X86_64

/* The general registers, in the order in which instructions number them. */
static inline void machine_number_registers(const ucontext_t *context, uint64_t *registers)
{
    static const uint8_t places[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                     REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof places; i++)
        registers[i] = (uint64_t)context->uc_mcontext.gregs[places[i]];
}

#elif defined(__aarch64__)

static inline void machine_read_context(const ucontext_t *context, struct thread_registers *registers)
{
    const mcontext_t *saved = &context->uc_mcontext;
    const struct fpsimd_context *vectors = (const void *)saved->__reserved;
    registers->stack_pointer = saved->sp;
    memcpy(registers->general.regs, saved->regs, sizeof saved->regs);
    if (vectors->head.magic == FPSIMD_MAGIC)
        memcpy(registers->vectors, vectors->vregs, sizeof vectors->vregs);
}

static inline bool machine_call_was_cut_short(const ucontext_t *context)
{
    return (long)context->uc_mcontext.regs[0] == -EINTR;
}

static inline bool machine_repeat_call(ucontext_t *context, const struct system_call *call)
{
    enum { INSTRUCTION_SIZE = 4, NUMBER_REGISTER = 8 };
    mcontext_t *saved = &context->uc_mcontext;
    if (saved->pc != call->next_instruction || saved->sp != call->stack_pointer ||
        saved->regs[NUMBER_REGISTER] != call->number || saved->regs[1] != call->arguments[1] ||
        saved->regs[2] != call->arguments[2])
        return false;
    saved->regs[0] = call->arguments[0];
    saved->pc -= INSTRUCTION_SIZE;
    return true;
}

static inline bool machine_fault_is_write(const ucontext_t *context)
{
    enum { SYNDROME_WRITE = 1 << 6 };
    const unsigned char *at = context->uc_mcontext.__reserved;
    for (const struct _aarch64_ctx *record; (record = (const void *)at)->size != 0; at += record->size)
        if (record->magic == ESR_MAGIC)
            return ((const struct esr_context *)record)->esr & SYNDROME_WRITE;

    /* An emulator gives no syndrome, but in nearly every load and store this bit is set only for a load. */
    enum { INSTRUCTION_LOADS = 1 << 22 };
    const mcontext_t *saved = &context->uc_mcontext;
    bool was_fetching = !address_is_readable(align_down(saved->pc, sizeof(uint64_t)));
    return !was_fetching && !(*(const uint32_t *)saved->pc & INSTRUCTION_LOADS);
}

#define NATIVE_INSTRUCTIONS INSTRUCTIONS_AARCH64

static inline void machine_number_registers(const ucontext_t *context, uint64_t *registers)
{
    enum { STACK_POINTER = 31 };
    memcpy(registers, context->uc_mcontext.regs, sizeof context->uc_mcontext.regs);
    registers[STACK_POINTER] = context->uc_mcontext.sp;
}

#endif
