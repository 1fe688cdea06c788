/* What the processor says about a page fault. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)

static inline bool machine_fault_is_write(const ucontext_t *context)
{
    enum { ERROR_CODE_WRITE = 2 };
    return context->uc_mcontext.gregs[REG_ERR] & ERROR_CODE_WRITE;
}

#elif defined(__aarch64__)

static inline bool machine_fault_is_write(const ucontext_t *context)
{
    enum { SYNDROME_WRITE = 1 << 6 };
    const unsigned char *at = context->uc_mcontext.__reserved;
    for (const struct _aarch64_ctx *record; (record = (const void *)at)->size != 0; at += record->size)
        if (record->magic == ESR_MAGIC)
            return ((const struct esr_context *)record)->esr & SYNDROME_WRITE;

    /* An emulator gives no syndrome, but in nearly every load and store this bit is set only for a load. */
    enum { INSTRUCTION_LOADS = 1 << 22 };
    return !(*(const uint32_t *)context->uc_mcontext.pc & INSTRUCTION_LOADS);
}

#endif
