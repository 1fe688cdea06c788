#include "libmcheck/format/instruction.h"

#include <string.h>

enum { RSP = 4, RBP = 5, RSI = 6, RDI = 7, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, MOV_LOAD = 0x8b };

static struct operand at_register(unsigned number)
{
    return (struct operand){.base = number, .index = NO_OPERAND_REGISTER};
}

/* Decodes a ModRM byte and what follows it.  Returns their length. */
static size_t x86_operand(const uint8_t *code, unsigned rex, struct operand *operand)
{
    unsigned mode = code[0] >> 6, base = code[0] & 7;
    size_t length = 1;
    *operand = at_register(NO_OPERAND_REGISTER);
    if (mode != 3 && base == RSP) {
        unsigned sib = code[length++], index = (sib >> 3 & 7) | (rex & REX_X ? 8 : 0);
        operand->index = index == RSP ? NO_OPERAND_REGISTER : index;
        operand->shift = sib >> 6;
        base = sib & 7;
    }
    bool has_base = mode != 0 || base != RBP;
    if (has_base)
        operand->base = base | (rex & REX_B ? 8 : 0);
    if (mode == 1) {
        operand->displacement = (code[length++] ^ 0x80) - 0x80;
    } else if (mode == 2 || !has_base) {
        int32_t wide;
        memcpy(&wide, code + length, sizeof wide);
        operand->displacement = wide;
        length += sizeof wide;
    }
    return length;
}

/* movs, cmps, stos, lods and scas, by the opcode of their byte form. */
static struct instruction x86_string_instruction(unsigned opcode)
{
    return (struct instruction){{at_register(opcode == 0xaa || opcode == 0xae ? RDI : RSI), at_register(RDI)},
                                .operand_count = opcode < 0xa8 ? 2 : 1};
}

/* The one-byte opcodes that can fault without a ModRM byte: pushes, pops, calls and returns, moves at a
 * fixed address, and privileged ones. */
static bool x86_lacks_operand(unsigned opcode)
{
    return (opcode >= 0x50 && opcode <= 0x5f) ||
           (opcode >= 0x68 && opcode <= 0x6f && opcode != 0x69 && opcode != 0x6b) ||
           (opcode >= 0x90 && opcode <= 0xbf) || opcode == 0xc2 || opcode == 0xc3 ||
           (opcode >= 0xc8 && opcode <= 0xcf) || (opcode >= 0xe0 && opcode <= 0xf5) || opcode == 0xfa ||
           opcode == 0xfb;
}

static struct instruction x86_decode(const uint8_t *code)
{
    enum {
        MOST_PREFIXES = 4,
        TWO_BYTE = 0x0f,
        EVEX = 0x62,
        VEX_LONG = 0xc4,
        VEX_SHORT = 0xc5,
        INDIRECT = 0xff
    };
    /* Not fs, gs or the address size, which change the address in ways that we do not follow. */
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x66, 0xf0, 0xf2, 0xf3};
    for (size_t count = 0; count < MOST_PREFIXES && memchr(prefixes, *code, sizeof prefixes); count++)
        code++;
    unsigned rex = (*code & 0xf0) == 0x40 ? *code++ : 0, opcode = *code++;
    if (opcode >= 0xa4 && opcode <= 0xaf && (opcode & ~1U) != 0xa8)
        return x86_string_instruction(opcode & ~1U);
    if (x86_lacks_operand(opcode) || (opcode >= 0x64 && opcode <= 0x67))
        return (struct instruction){0};
    if (opcode == TWO_BYTE) {
        code += *code == 0x38 || *code == 0x3a ? 2 : 1;
    } else if (opcode == VEX_SHORT) {
        code += 2;
    } else if (opcode == VEX_LONG || opcode == EVEX) {
        rex = ~(unsigned)*code >> 5 & (REX_X | REX_B);
        code += opcode == EVEX ? 4 : 3;
    }
    bool is_register = *code >> 6 == 3,
         jumps = opcode == INDIRECT && ((*code >> 3 & 7) == 2 || (*code >> 3 & 7) == 4);
    struct instruction instruction = {.operand_count = !is_register || jumps,
                                      .jumps_through_memory = jumps && !is_register};
    x86_operand(code, rex, &instruction.operands[0]);
    return instruction;
}

static bool x86_is_load(const uint8_t *code, unsigned number, struct register_load *load)
{
    unsigned rex = code[0], modrm = code[2];
    if ((rex & 0xf8) != (0x40 | REX_W) || code[1] != MOV_LOAD || modrm >> 6 == 3 ||
        ((modrm >> 3 & 7) | (rex & REX_R ? 8 : 0)) != number)
        return false;
    load->end = load->start + 2 + x86_operand(code + 2, rex, &load->source);
    return true;
}

/* Any load or store but a literal one has its base in the same bits.  The offset is left out. */
static struct instruction aarch64_decode(uint32_t word)
{
    bool is_load_or_store = (word & 0x0a000000) == 0x08000000 && (word & 0x3b000000) != 0x18000000;
    return (struct instruction){{at_register(word >> 5 & 31)}, .operand_count = is_load_or_store};
}

static bool aarch64_is_load(uint32_t word, unsigned number, struct register_load *load)
{
    load->end = load->start + sizeof word;
    load->source = at_register(word >> 5 & 31);
    load->source.displacement = (int64_t)(word >> 10 & 0xfff) * 8;
    return (word & 0xffc0001f) == (0xf9400000 | number); /* LDR Xt, [Xn, #offset] */
}

static uint32_t aarch64_word(const uint8_t *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

struct instruction instruction_decode(enum instruction_set set, const uint8_t *code)
{
    return set == INSTRUCTIONS_X86_64 ? x86_decode(code) : aarch64_decode(aarch64_word(code));
}

bool instruction_find_load(enum instruction_set set, const uint8_t *code, size_t size, unsigned number,
                           struct register_load *load)
{
    size_t step = set == INSTRUCTIONS_X86_64 ? 1 : sizeof(uint32_t);
    for (load->start = size; load->start >= step;) {
        load->start -= step;
        uint8_t padded[LONGEST_INSTRUCTION] = {0};
        memcpy(padded, code + load->start, min_size(size - load->start, sizeof padded));
        if ((set == INSTRUCTIONS_X86_64 ? x86_is_load(padded, number, load)
                                        : aarch64_is_load(aarch64_word(padded), number, load)) &&
            load->end <= size)
            return true;
    }
    return false;
}

const char *instruction_register_name(enum instruction_set set, unsigned number)
{
    static const char x86_64[][4] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                     "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
    static const char aarch64[][4] = {"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",
                                      "x8",  "x9",  "x10", "x11", "x12", "x13", "x14", "x15",
                                      "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23",
                                      "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"};
    if (set == INSTRUCTIONS_X86_64)
        return number < COUNT_OF(x86_64) ? x86_64[number] : NULL;
    return number < COUNT_OF(aarch64) ? aarch64[number] : NULL;
}
