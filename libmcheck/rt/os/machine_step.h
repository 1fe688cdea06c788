/* Running one instruction at a time from a signal handler, and what that instruction does to memory.  Only
 * x86-64 lets a program step itself. */
#pragma once

#include "libmcheck/rt/base.h"

#include <ucontext.h>

/* A close guess: it serves to choose among accesses, never to prove one wrong. */
struct memory_access {
    size_t width;
    bool only_stores;
};

#if defined(__x86_64__)

enum { MACHINE_CAN_STEP = true };

/* While this is on, each instruction is followed by a SIGTRAP. */
static inline void machine_set_stepping(ucontext_t *context, bool on)
{
    enum { TRAP_FLAG = 0x100 };
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    *flags = on ? *flags | TRAP_FLAG : *flags & ~(greg_t)TRAP_FLAG;
}

/* In the order in which VEX numbers them. */
enum x86_prefix { X86_PLAIN, X86_66, X86_F3, X86_F2 };

struct x86_sizes {
    enum x86_prefix prefix;
    size_t integer, vector;
};

/* An opcode that follows 0F, as most vector instructions do. */
static inline struct memory_access x86_two_byte_access(unsigned opcode, struct x86_sizes sizes)
{
    size_t scalar = sizes.integer == 8 ? 8 : 4;
    size_t floating = sizes.prefix == X86_F3 ? 4 : sizes.prefix == X86_F2 ? 8 : sizes.vector;
    switch (opcode) {
    case 0x10 ... 0x11: /* movups, movss, movsd */
    case 0x51 ... 0x5f: /* arithmetic */
    case 0xc2:
        return (struct memory_access){floating, opcode == 0x11};
    case 0x12 ... 0x13: /* half a register */
    case 0x16 ... 0x17:
    case 0xd6:
        return (struct memory_access){8, opcode != 0x12 && opcode != 0x16};
    case 0x2c ... 0x2f: /* conversions and comparisons of one number */
        return (struct memory_access){sizes.prefix == X86_66 || sizes.prefix == X86_F2 ? 8 : 4, false};
    case 0x2a:
    case 0x6e:
        return (struct memory_access){scalar, false};
    case 0x7e: /* with F3 a load, and otherwise a store */
        return (struct memory_access){sizes.prefix == X86_F3 ? 8 : scalar, sizes.prefix != X86_F3};
    case 0x90 ... 0x9f: /* setcc */
        return (struct memory_access){1, true};
    case 0xb0:
    case 0xb6: /* movzx and movsx */
    case 0xbe:
    case 0xc0:
        return (struct memory_access){1, false};
    case 0xb7:
    case 0xbf:
    case 0xc4:
        return (struct memory_access){2, false};
    default:
        if ((opcode >= 0x40 && opcode <= 0x4f) || (opcode >= 0xa3 && opcode <= 0xc1))
            return (struct memory_access){sizes.integer, false};
        return (struct memory_access){sizes.vector,
                                      opcode == 0x29 || opcode == 0x2b || opcode == 0x7f || opcode == 0xe7};
    }
}

/* One that follows 0F 38 or 0F 3A: broadcasts, insertions, and instructions on the bits of an integer. */
static inline size_t x86_three_byte_width(unsigned map, unsigned opcode, struct x86_sizes sizes)
{
    switch (map << 8 | opcode) {
    case 0x278:
    case 0x320:
        return 1;
    case 0x279:
        return 2;
    case 0x218:
    case 0x258:
    case 0x321:
        return 4;
    case 0x219:
    case 0x259:
        return 8;
    default:
        return opcode >= 0xf0 || (map == 3 && opcode == 0x22) ? (sizes.integer == 8 ? 8 : 4) : sizes.vector;
    }
}

static inline struct memory_access x86_one_byte_access(unsigned opcode, size_t integer)
{
    bool only_stores = (opcode | 1) == 0x89 || (opcode | 1) == 0xc7 || (opcode | 1) == 0xab; /* mov, stos */
    if (opcode == 0x63)                                                                      /* movsxd */
        return (struct memory_access){4, false};
    if (opcode >= 0xd8 && opcode <= 0xdf) /* x87 */
        return (struct memory_access){opcode & 4 ? 8 : 4, false};
    return (struct memory_access){opcode & 1 ? integer : 1, only_stores};
}

/* Of the instruction that has faulted. */
static inline struct memory_access machine_access(const ucontext_t *context)
{
    enum { ESCAPE = 0x0f, EVEX = 0x62, VEX_LONG = 0xc4, VEX_SHORT = 0xc5, LOCK = 0xf0 };
    const uint8_t *code = (const uint8_t *)context->uc_mcontext.gregs[REG_RIP];
    struct x86_sizes sizes = {X86_PLAIN, .integer = 4, .vector = 16};
    for (;; code++) {
        if (*code == 0xf2 || *code == 0xf3)
            sizes.prefix = *code == 0xf2 ? X86_F2 : X86_F3;
        else if (*code == 0x66)
            sizes = (struct x86_sizes){sizes.prefix ? sizes.prefix : X86_66, 2, sizes.vector};
        else if ((*code & 0xf8) == 0x48) /* REX.W */
            sizes.integer = 8;
        else if ((*code & 0xf8) != 0x40 && (*code & 0xe7) != 0x26 && (*code & 0xfc) != 0x64 && *code != LOCK)
            break;
    }
    unsigned map = 1, opcode;
    if (*code == ESCAPE) {
        map = code[1] == 0x38 ? 2 : code[1] == 0x3a ? 3 : 1;
        opcode = code[map == 1 ? 1 : 2];
    } else if (*code == VEX_SHORT) {
        sizes = (struct x86_sizes){code[1] & 3, 4, code[1] & 4 ? 32 : 16};
        opcode = code[2];
    } else if (*code == VEX_LONG || *code == EVEX) {
        size_t width = (size_t)16 << (*code == EVEX ? code[3] >> 5 & 3 : code[2] >> 2 & 1);
        sizes = (struct x86_sizes){code[2] & 3, code[2] & 0x80 ? 8 : 4, width};
        map = code[1] & 3;
        opcode = code[*code == EVEX ? 4 : 3];
    } else {
        return x86_one_byte_access(*code, sizes.integer);
    }
    return map == 1 ? x86_two_byte_access(opcode, sizes)
                    : (struct memory_access){x86_three_byte_width(map, opcode, sizes), false};
}

#elif defined(__aarch64__)

enum { MACHINE_CAN_STEP = false };

static inline void machine_set_stepping(ucontext_t *context, bool on)
{
    (void)context, (void)on;
}

static inline struct memory_access machine_access(const ucontext_t *context)
{
    (void)context;
    return (struct memory_access){1, false};
}

#endif
