/* A thread's registers, any of which may hold the only pointer to a block. */
#pragma once

#include "libmcheck/rt/base.h"
#include "libmcheck/rt/os/kernel.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

enum { VECTOR_STATE_SIZE = 2688 }; /* x86-64's XSAVE area, up to the last of AVX-512's registers */

struct thread_registers {
    uintptr_t stack_pointer, thread_pointer;
    struct user_regs_struct general;
    uint64_t vectors[VECTOR_STATE_SIZE / sizeof(uint64_t)];
};

static inline bool read_register_set(int thread, int set, void *registers, size_t size)
{
    struct iovec place = {registers, size};
    return KERNEL(ptrace, PTRACE_GETREGSET, thread, set, &place) == 0;
}

#if defined(__x86_64__)

/* DWARF's numbers for the registers that a call preserves. */
static const int machine_kept_registers[] = {3, 6, 12, 13, 14, 15};

/* Any stop makes a few calls, such as epoll_wait, fail with EINTR.  This has the kernel repeat them. */
static inline void hide_interruption(int thread, const struct user_regs_struct *general)
{
    enum { RESTART_UNLESS_HANDLED = 514 }; /* the kernel's ERESTARTNOHAND */
    long call = (long)general->orig_rax;
    if (call >= 0 && (long)general->rax == -EINTR && call != SYS_close && call != SYS_connect)
        KERNEL(ptrace, PTRACE_POKEUSER, thread, offsetof(struct user, regs.rax), -RESTART_UNLESS_HANDLED);
}

/* The caller traces the thread, and has stopped it. */
static inline bool machine_read_thread(int thread, struct thread_registers *registers)
{
    if (!read_register_set(thread, NT_PRSTATUS, &registers->general, sizeof registers->general))
        return false;
    if (!read_register_set(thread, NT_X86_XSTATE, registers->vectors, sizeof registers->vectors))
        read_register_set(thread, NT_PRFPREG, registers->vectors, sizeof registers->vectors);
    registers->stack_pointer = registers->general.rsp;
    registers->thread_pointer = registers->general.fs_base;
    hide_interruption(thread, &registers->general);
    return true;
}

#elif defined(__aarch64__)

static const int machine_kept_registers[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
                                             29, 72, 73, 74, 75, 76, 77, 78, 79};

static inline bool machine_read_thread(int thread, struct thread_registers *registers)
{
    if (!read_register_set(thread, NT_PRSTATUS, &registers->general, sizeof registers->general))
        return false;
    read_register_set(thread, NT_PRFPREG, registers->vectors, sizeof registers->vectors);
    read_register_set(thread, NT_ARM_TLS, &registers->thread_pointer, sizeof registers->thread_pointer);
    registers->stack_pointer = registers->general.sp;
    return true;
}

#endif
