/* The operands that format/instruction.c finds, against what the assemblers made of each line. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <string.h>

#include "libmcheck/format/instruction.h"

enum { NONE = NO_OPERAND_REGISTER, RAX = 0, RCX, RDX, RBX, RSP, RBP, RSI, RDI };

static void finds_the_operand(void **state)
{
    static const struct {
        enum instruction_set set;
        uint8_t code[LONGEST_INSTRUCTION];
        size_t count;
        struct operand first;
    } cases[] = {
        {INSTRUCTIONS_X86_64, "\x48\x8b\x42\x10", 1, {RDX, NONE, 0, 16}},  /* mov 16(%rdx),%rax */
        {INSTRUCTIONS_X86_64, "\x41\x8b\x04\x24", 1, {12, NONE, 0, 0}},    /* mov (%r12),%eax */
        {INSTRUCTIONS_X86_64, "\x4b\x8b\x44\xe5\xf8", 1, {13, 12, 3, -8}}, /* mov -8(%r13,%r12,8),%rax */
        {INSTRUCTIONS_X86_64, "\x8b\x04\x25\x10\0\0\0", 1, {NONE, NONE, 0, 16}}, /* mov 16,%eax */
        {INSTRUCTIONS_X86_64,
         "\xf0\x0f\xb1\x93\0\x01\0\0",
         1,
         {RBX, NONE, 0, 256}},                                             /* lock cmpxchg %edx,256(%rbx) */
        {INSTRUCTIONS_X86_64, "\xc5\xfd\x74\x0f", 1, {RDI, NONE, 0, 0}},   /* vpcmpeqb (%rdi),%ymm0,%ymm1 */
        {INSTRUCTIONS_X86_64, "\xc4\xc1\x7e\x6f\x01", 1, {9, NONE, 0, 0}}, /* vmovdqu (%r9),%ymm0 */
        {INSTRUCTIONS_X86_64, "\x62\xe1\xfe\x28\x6f\x06", 1, {RSI, NONE, 0, 0}}, /* vmovdqu64 (%rsi),%ymm16 */
        {INSTRUCTIONS_X86_64, "\xf3\xa4", 2, {RSI, NONE, 0, 0}},                 /* rep movsb */
        {INSTRUCTIONS_X86_64, "\xf3\x48\xab", 1, {RDI, NONE, 0, 0}},             /* rep stosq */
        {INSTRUCTIONS_X86_64, "\xff\xd1", 1, {RCX, NONE, 0, 0}},                 /* call *%rcx */
        {INSTRUCTIONS_X86_64, "\xc3", 0, {0}},                                   /* ret */
        {INSTRUCTIONS_X86_64, "\x64\x48\x8b\x00", 0, {0}},                       /* mov %fs:(%rax),%rax */
        {INSTRUCTIONS_AARCH64, "\x20\x08\x40\xf9", 1, {1, NONE, 0, 0}},          /* ldr x0, [x1, #16] */
        {INSTRUCTIONS_AARCH64, "\x61\x0a\x00\xa9", 1, {19, NONE, 0, 0}},         /* stp x1, x2, [x19] */
        {INSTRUCTIONS_AARCH64, "\xc0\x03\x5f\xd6", 0, {0}},                      /* ret */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct instruction found = instruction_decode(cases[i].set, cases[i].code);
        const struct operand *a = &found.operands[0], *b = &cases[i].first;
        if (found.operand_count != cases[i].count ||
            (cases[i].count > 0 && (a->base != b->base || a->index != b->index || a->shift != b->shift ||
                                    a->displacement != b->displacement)))
            fail_msg("case %zu", i);
    }
}

static void finds_the_last_load(void **state)
{
    /* mov -8(%rbp),%rax; mov 8(%rax),%rax; mov (%rdi),%r8 */
    static const uint8_t x86_64[] = {0x48, 0x8b, 0x45, 0xf8, 0x48, 0x8b, 0x40, 0x08, 0x4c, 0x8b, 0x07};
    struct register_load load;
    assert_true(instruction_find_load(INSTRUCTIONS_X86_64, x86_64, sizeof x86_64, RAX, &load));
    assert_true(load.start == 4 && load.end == 8 && load.source.base == RAX && load.source.displacement == 8);
    assert_true(instruction_find_load(INSTRUCTIONS_X86_64, x86_64, 7, RAX, &load));
    assert_true(load.source.base == RBP && load.source.displacement == -8);
    assert_false(instruction_find_load(INSTRUCTIONS_X86_64, x86_64, sizeof x86_64, RDI, &load));

    /* ldr x0, [x1, #16]; ret */
    static const uint8_t aarch64[] = {0x20, 0x08, 0x40, 0xf9, 0xc0, 0x03, 0x5f, 0xd6};
    assert_true(instruction_find_load(INSTRUCTIONS_AARCH64, aarch64, sizeof aarch64, 0, &load));
    assert_true(load.end == 4 && load.source.base == 1 && load.source.displacement == 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_the_operand),
                                       cmocka_unit_test(finds_the_last_load)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
