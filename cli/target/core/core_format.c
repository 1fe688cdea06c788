#include "cli/target/core/core_format.h"

#include <elf.h>

/* In the order of struct user_regs_struct. */
enum {
    R15,
    R14,
    R13,
    R12,
    RBP,
    RBX,
    R11,
    R10,
    R9,
    R8,
    RAX,
    RCX,
    RDX,
    RSI,
    RDI,
    RIP = 16,
    RSP = 19,
    FS_BASE = 21
};

static const struct architecture architectures[] = {
    [MACHINE_X86_64] =
        {
            .machine = MACHINE_X86_64,
            .elf_machine = EM_X86_64,
            .name = "x86-64",
            .register_count = 27,
            .pc = RIP,
            .stack_pointer = RSP,
            .thread_pointer = FS_BASE,
            .vectors_offset = 160,
            .vectors_size = 256,
            .preserved = {3, 6, 12, 13, 14, 15},
            .dwarf_count = 17,
            .dwarf_stack_pointer = 7,
            .from_dwarf = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP},
        },
    [MACHINE_AARCH64] =
        {
            .machine = MACHINE_AARCH64,
            .elf_machine = EM_AARCH64,
            .name = "aarch64",
            .register_count = 34,
            .pc = 32,
            .stack_pointer = 31,
            .thread_pointer = NO_REGISTER, /* it has a note of its own */
            .vectors_offset = 0,
            .vectors_size = 512,
            .signature_mask = UINT64_MAX << 48,
            .preserved = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28},
            .dwarf_count = 32,
            .dwarf_stack_pointer = 31,
            .from_dwarf = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                           16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
        },
};

const struct architecture *architecture_of(uint16_t elf_machine)
{
    for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++)
        if (architectures[i].elf_machine == elf_machine)
            return &architectures[i];
    return NULL;
}

const char *machine_name(enum machine machine)
{
    return architectures[machine].name;
}
