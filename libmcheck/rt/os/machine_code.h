/* The processor's code: its numbers in ELF files, and how to read a call instruction.  That tells which
 * function a frame called, as a stack does not when the function ended with a jump to another. */
#pragma once

#include <elf.h>
#include <string.h>

#include "libmcheck/rt/base.h"

/* How many bytes the two functions below read: before a return address, and at the start of a PLT entry. */
enum { MACHINE_CALL_BYTES = 6, MACHINE_PLT_BYTES = 12 };

/* Where a branch goes: to `address`, or if `indirect` to the address stored there.  0 if it is not known. */
struct branch {
    uintptr_t address;
    bool indirect;
};

static inline intptr_t machine_int32_at(uintptr_t address)
{
    int32_t value;
    memcpy(&value, (const void *)address, sizeof value);
    return value;
}

#if defined(__x86_64__)

enum { MACHINE_ELF = EM_X86_64, MACHINE_ABSOLUTE = R_X86_64_64, MACHINE_RELATIVE = R_X86_64_RELATIVE };

static inline struct branch machine_call_before(uintptr_t return_address)
{
    const uint8_t *end = (const uint8_t *)return_address;
    bool direct = end[-5] == 0xe8, indirect = end[-6] == 0xff && end[-5] == 0x15;
    uintptr_t address = return_address + (uintptr_t)machine_int32_at(return_address - 4);
    return (struct branch){direct || indirect ? address : 0, indirect};
}

/* [endbr64] [bnd] jmp *slot(%rip) */
static inline struct branch machine_plt_jump(uintptr_t entry)
{
    const uint8_t *code = (const uint8_t *)entry;
    code += memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    code += code[0] == 0xf2;
    uintptr_t end = (uintptr_t)code + 6;
    return (struct branch){
        code[0] == 0xff && code[1] == 0x25 ? end + (uintptr_t)machine_int32_at(end - 4) : 0, true};
}

#elif defined(__aarch64__)

enum { MACHINE_ELF = EM_AARCH64, MACHINE_ABSOLUTE = R_AARCH64_ABS64, MACHINE_RELATIVE = R_AARCH64_RELATIVE };

/* bl target */
static inline struct branch machine_call_before(uintptr_t return_address)
{
    uint32_t call = (uint32_t)machine_int32_at(return_address - 4);
    intptr_t distance = (int32_t)(call << 6) >> 4;
    return (struct branch){call >> 26 == 0x25 ? return_address - 4 + (uintptr_t)distance : 0, false};
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset] */
static inline struct branch machine_plt_jump(uintptr_t entry)
{
    entry += (uint32_t)machine_int32_at(entry) == 0xd503245f ? 4 : 0;
    uint32_t adrp = (uint32_t)machine_int32_at(entry), load = (uint32_t)machine_int32_at(entry + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return (struct branch){0};
    intptr_t pages = (int32_t)((adrp >> 5) << 13 | (adrp >> 29 & 3) << 11) >> 11;
    return (struct branch){align_down(entry, 4096) + (uintptr_t)pages * 4096 + (load >> 10 & 0xfff) * 8,
                           true};
}

#endif
