/* One module's dynamic section: its exported symbols, and the relocations that bind its imports. */
#pragma once

#include <elf.h>

#include "libmcheck/rt/base.h"

struct dynamic {
    uintptr_t bias;
    Elf64_Sym *symbols;
    const char *strings;
    size_t string_bytes;
    const uint32_t *gnu_hash, *sysv_hash;
    const Elf64_Half *versions;
    struct {
        const Elf64_Rela *entries;
        size_t count;
    } relocations[2]; /* those of data, and those of the PLT */
    const uint64_t *packed_relocations;
    size_t packed_count;
};

struct dynamic dynamic_read(uintptr_t bias, const Elf64_Dyn *section);
#define DYNAMIC_OF(link_map) dynamic_read((link_map)->l_addr, (link_map)->l_ld)

/* The module's definition of the default version of `name`, or NULL. */
Elf64_Sym *dynamic_find(const struct dynamic *tables, const char *name);

/* The same as an address, with an IFUNC resolved. */
void *dynamic_address(const struct dynamic *tables, const char *name);

/* The name of the exported function that holds `address`, or NULL.  It reads every symbol. */
const char *dynamic_function_at(const struct dynamic *tables, uintptr_t address);

static inline const char *dynamic_name(const struct dynamic *tables, const Elf64_Sym *symbol)
{
    return tables->strings + symbol->st_name;
}
