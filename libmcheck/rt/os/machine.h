/* All that stacks and symbols need to know about the processor: x86-64 or AArch64. */
#pragma once

#include <elf.h>
#include <signal.h>
#include <ucontext.h>

#include "libmcheck/rt/os/os.h"

/* A frame, as the registers will be when control returns to it. */
struct caller {
    uintptr_t ip, sp, bp;
};

/* The caller of the function in which this is written, which must not be inlined. */
#define CALLER()                                                                   \
    ((struct caller){machine_code_address((uintptr_t)__builtin_return_address(0)), \
                     (uintptr_t)__builtin_dwarf_cfa(), *(const uintptr_t *)__builtin_frame_address(0)})

/* As much of that as a function can tell without a frame of its own. */
struct return_point {
    uintptr_t ip, sp;
};

#define RETURN_POINT()                                                                   \
    ((struct return_point){machine_code_address((uintptr_t)__builtin_return_address(0)), \
                           (uintptr_t)__builtin_dwarf_cfa()})

/* The whole frame again, in the function that was handed the return point.  If it was reached by a jump the
 * two have the same caller; an unoptimised build leaves one more frame to step over. */
#define CALLER_AT(point) caller_at(point, CALLER())

HOT_INLINE struct caller caller_at(struct return_point point, struct caller own)
{
    bool in_between = own.bp >= own.sp && own.bp < point.sp;
    return (struct caller){point.ip, point.sp, unlikely(in_between) ? *(const uintptr_t *)own.bp : own.bp};
}

/* Runs a function on another stack, and so leaves nothing on the thread's own, however small that is.
 * `stack_top` is a multiple of 16. */
HIDDEN void call_on_stack(void (*function)(void *), void *argument, void *stack_top);

#if defined(__x86_64__)

/* DWARF's numbers, which libunwind uses too.  The return address has no register of its own. */
enum { MACHINE_BP = 6, MACHINE_SP = 7, MACHINE_IP = 16, MACHINE_LINK = -1 };
enum { MACHINE_JUMP_SLOT = R_X86_64_JUMP_SLOT, MACHINE_GLOBAL_DATA = R_X86_64_GLOB_DAT };

/* mov $SYS_rt_sigreturn, %rax; syscall.  The context lies at the stack pointer. */
#define MACHINE_SIGNAL_RETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
enum { MACHINE_SIGNAL_CONTEXT_OFFSET = 0 };

HOT_INLINE uintptr_t machine_code_address(uintptr_t return_address)
{
    return return_address;
}

static inline struct caller machine_interrupted(const ucontext_t *context, uintptr_t *link)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    *link = 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a context is given or probed */
    return (struct caller){(uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP],
                           (uintptr_t)registers[REG_RBP]};
}

static inline void *machine_resolve_ifunc(uintptr_t resolver)
{
    return ((void *(*)(void))resolver)();
}

/* The body of call_on_stack. */
#define MACHINE_CALL_ON_STACK      \
    "push %rbp\n"                  \
    ".cfi_def_cfa_offset 16\n"     \
    ".cfi_offset %rbp, -16\n"      \
    "mov %rsp, %rbp\n"             \
    ".cfi_def_cfa_register %rbp\n" \
    "mov %rdx, %rsp\n"             \
    "mov %rdi, %rax\n"             \
    "mov %rsi, %rdi\n"             \
    "call *%rax\n"                 \
    "leave\n"                      \
    ".cfi_def_cfa %rsp, 8\n"       \
    "ret\n"

#elif defined(__aarch64__)

enum { MACHINE_BP = 29, MACHINE_SP = 31, MACHINE_IP = 32, MACHINE_LINK = 30 };
enum { MACHINE_JUMP_SLOT = R_AARCH64_JUMP_SLOT, MACHINE_GLOBAL_DATA = R_AARCH64_GLOB_DAT };

/* mov x8, #SYS_rt_sigreturn; svc #0.  The context follows a siginfo_t at the stack pointer. */
#define MACHINE_SIGNAL_RETURN "\x68\x11\x80\xd2\x01\x00\x00\xd4"
enum { MACHINE_SIGNAL_CONTEXT_OFFSET = sizeof(siginfo_t) };

/* Strips a pointer authentication code.  XPACLRI does nothing on processors without them. */
HOT_INLINE uintptr_t machine_code_address(uintptr_t return_address)
{
    register uintptr_t link __asm__("x30") = return_address;
    __asm__("hint #7" : "+r"(link));
    return link;
}

static inline struct caller machine_interrupted(const ucontext_t *context, uintptr_t *link)
{
    const mcontext_t *registers = &context->uc_mcontext;
    *link = registers->regs[MACHINE_LINK];
    return (struct caller){registers->pc, registers->sp, registers->regs[MACHINE_BP]};
}

static inline void *machine_resolve_ifunc(uintptr_t resolver)
{
    return ((void *(*)(uint64_t, const void *))resolver)(os_auxiliary(AT_HWCAP), NULL);
}

#define MACHINE_CALL_ON_STACK     \
    "stp x29, x30, [sp, #-16]!\n" \
    ".cfi_def_cfa_offset 16\n"    \
    ".cfi_offset x29, -16\n"      \
    ".cfi_offset x30, -8\n"       \
    "mov x29, sp\n"               \
    ".cfi_def_cfa_register x29\n" \
    "mov sp, x2\n"                \
    "mov x16, x0\n"               \
    "mov x0, x1\n"                \
    "blr x16\n"                   \
    "mov sp, x29\n"               \
    "ldp x29, x30, [sp], #16\n"   \
    ".cfi_def_cfa sp, 0\n"        \
    "ret\n"

#else
#error "heapward supports x86-64 and AArch64"
#endif
