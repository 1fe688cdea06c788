#include "cli/target/symbols/call_sites.h"

#include <dwarf.h>

enum { DEEPEST_BLOCK = 200 };

/* The section of instructions around some address. */
struct code {
    const uint8_t *bytes;
    struct range extent;
    bool is_arm;
};

/* Empty if the file does not have it, as a separate debug file does not. */
static struct code code_around(Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr offset = address, bias;
    Elf_Scn *section = dwfl_module_address_section(module, &offset, &bias);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Ehdr header;
    if (!data || !data->d_buf || !gelf_getehdr(dwfl_module_getelf(module, &bias), &header))
        return (struct code){0};
    uint64_t start = address - offset;
    return (struct code){data->d_buf, {start, start + data->d_size}, header.e_machine == EM_AARCH64};
}

/* The four bytes at `address`, or 0. */
static uint32_t word_at(const struct code *code, uint64_t address)
{
    uint32_t word = 0;
    if (address >= code->extent.start && address < code->extent.end &&
        code->extent.end - address >= sizeof word)
        memcpy(&word, code->bytes + (address - code->extent.start), sizeof word);
    return word;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = (uint64_t)1 << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static uint64_t target_of_call_before(const struct code *code, uint64_t end)
{
    uint32_t last = word_at(code, end - 4);
    if (code->is_arm) /* bl */
        return end % 4 == 0 && last >> 26 == 0x25 ? end - 4 + sign_extend(last, 26) * 4 : 0;
    uint32_t opcode = word_at(code, end - 6) & 0xffff;
    /* call TARGET, or call *SLOT(%rip) */
    return opcode >> 8 == 0xe8 || opcode == 0x15ff ? end + sign_extend(last, 32) : 0;
}

uint64_t call_site_target(Dwfl_Module *module, uint64_t offset)
{
    struct code code = code_around(module, offset);
    return target_of_call_before(&code, offset + 1);
}

/* The slot that an entry of the procedure linkage table jumps through; 0 if `entry` is other code. */
static uint64_t slot_of_entry(const struct code *code, uint64_t entry)
{
    const uint32_t bti_c = 0xd503245f, endbr64 = 0xfa1e0ff3, bnd_prefix = 0xf2;
    if (word_at(code, entry) == (code->is_arm ? bti_c : endbr64))
        entry += 4;
    if (code->is_arm) {
        /* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
        uint32_t adrp = word_at(code, entry), ldr = word_at(code, entry + 4);
        if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
            return 0;
        uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
        return ((entry >> 12) + pages) * 4096 + (uint64_t)(ldr >> 10 & 0xfff) * 8;
    }
    entry += (word_at(code, entry) & 0xff) == bnd_prefix;
    /* jmp *SLOT(%rip) */
    return (word_at(code, entry) & 0xffff) == 0x25ff ? entry + 6 + sign_extend(word_at(code, entry + 2), 32)
                                                     : 0;
}

GHashTable *call_site_list_imports(Dwfl_Module *module)
{
    GHashTable *imports = g_hash_table_new(NULL, NULL);
    Dwarf_Addr bias;
    Elf *elf = dwfl_module_getelf(module, &bias);
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header, table_header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA || !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Scn *table = elf_getscn(elf, header.sh_link);
        if (!gelf_getshdr(table, &table_header))
            continue;
        Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
        GElf_Rela relocation;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
            if (gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) && symbol.st_name != 0)
                g_hash_table_insert(imports, GSIZE_TO_POINTER(relocation.r_offset + bias),
                                    elf_strptr(elf, table_header.sh_link, symbol.st_name));
    }
    return imports;
}

const char *call_site_import(Dwfl_Module *module, GHashTable *imports, uint64_t target)
{
    const char *name = g_hash_table_lookup(imports, GSIZE_TO_POINTER(target));
    if (name)
        return name;
    struct code code = code_around(module, target);
    return g_hash_table_lookup(imports, GSIZE_TO_POINTER(slot_of_entry(&code, target)));
}

/* A line and a column as one number, which sorts as the source does. */
static uint64_t position(uint64_t line, uint64_t column)
{
    return line << 32 | (uint32_t)column;
}

/* Of the instruction at `offset`; 0 if unknown. */
static uint64_t position_of(Dwfl_Module *module, Dwarf_Die *function, uint64_t offset, const char **file)
{
    Dwarf_Addr bias;
    Dwarf_Die unit;
    if (!dwfl_module_getdwarf(module, &bias) || !dwarf_diecu(function, &unit, NULL, NULL))
        return 0;
    Dwarf_Line *row = dwarf_getsrc_die(&unit, offset - bias);
    int line, column;
    if (!row || dwarf_lineno(row, &line) != 0 || dwarf_linecol(row, &column) != 0)
        return 0;
    *file = dwarf_linesrc(row, NULL, NULL);
    return position((unsigned)line, (unsigned)column);
}

unsigned call_site_number(Dwfl_Module *module, struct range extent, uint64_t offset, Dwarf_Die *function)
{
    struct code code = code_around(module, offset);
    uint64_t target = target_of_call_before(&code, offset + 1);
    if (target == 0)
        return 0;
    const char *own_file = NULL, *file = NULL;
    int first_line = 0;
    bool by_source = function && dwarf_decl_line(function, &first_line) == 0;
    uint64_t own = by_source ? position_of(module, function, offset, &own_file) : offset;
    /* A set, because the compiler may make several instructions of one call. */
    g_autoptr(GHashTable) earlier = g_hash_table_new(NULL, NULL);
    for (uint64_t at = MAX(extent.start, code.extent.start); at < MIN(extent.end, code.extent.end); at++) {
        if (target_of_call_before(&code, at + 1) != target)
            continue;
        uint64_t other = by_source ? position_of(module, function, at, &file) : at;
        if (file == own_file && other >= position((unsigned)first_line, 0) && other < own)
            g_hash_table_add(earlier, GSIZE_TO_POINTER(other));
    }
    return g_hash_table_size(earlier);
}

static uint64_t position_of_inlined(Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word line = 0, column = 0;
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_column, &attribute), &column);
    return position(line, column);
}

static void add_earlier_inlined(GHashTable *earlier, Dwarf_Die *scope, Dwarf_Die *inlined, unsigned depth)
{
    Dwarf_Die child;
    if (depth > DEEPEST_BLOCK || dwarf_child(scope, &child) != 0)
        return;
    do {
        if (dwarf_tag(&child) == DW_TAG_lexical_block)
            add_earlier_inlined(earlier, &child, inlined, depth + 1);
        else if (dwarf_tag(&child) == DW_TAG_inlined_subroutine &&
                 position_of_inlined(&child) < position_of_inlined(inlined) &&
                 g_strcmp0(dwarf_diename(&child), dwarf_diename(inlined)) == 0)
            g_hash_table_add(earlier, GSIZE_TO_POINTER(position_of_inlined(&child)));
    } while (dwarf_siblingof(&child, &child) == 0);
}

unsigned call_site_number_inlined(Dwarf_Die *function, Dwarf_Die *inlined)
{
    g_autoptr(GHashTable) earlier = g_hash_table_new(NULL, NULL);
    add_earlier_inlined(earlier, function, inlined, 0);
    return g_hash_table_size(earlier);
}
