#include "libmcheck/rt/unwind/dynamic.h"

#include "libmcheck/rt/os/machine.h"
#include "libmcheck/rt/text/compare.h"

/* Newer than some C libraries. */
#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

enum { VERSION_HIDDEN = 0x8000 };

struct gnu_hash_header {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
};

/* The loader adds the bias in place, except where the section is read-only, as in the vDSO. */
static void *address_from(uintptr_t value, uintptr_t bias)
{
    return (void *)(value != 0 && value < bias ? value + bias : value);
}

struct dynamic dynamic_read(uintptr_t bias, const Elf64_Dyn *section)
{
    uintptr_t values[DT_RELR + 1] = {0}, gnu_hash = 0, versions = 0;
    for (const Elf64_Dyn *entry = section; entry && entry->d_tag != DT_NULL; entry++) {
        if ((size_t)entry->d_tag < COUNT_OF(values))
            values[entry->d_tag] = entry->d_un.d_val;
        gnu_hash = entry->d_tag == DT_GNU_HASH ? entry->d_un.d_val : gnu_hash;
        versions = entry->d_tag == DT_VERSYM ? entry->d_un.d_val : versions;
    }
    return (struct dynamic){
        .bias = bias,
        .symbols = address_from(values[DT_SYMTAB], bias),
        .strings = address_from(values[DT_STRTAB], bias),
        .string_bytes = values[DT_STRSZ],
        .gnu_hash = address_from(gnu_hash, bias),
        .sysv_hash = address_from(values[DT_HASH], bias),
        .versions = address_from(versions, bias),
        .relocations = {{address_from(values[DT_RELA], bias), values[DT_RELASZ] / sizeof(Elf64_Rela)},
                        {address_from(values[DT_JMPREL], bias), values[DT_PLTRELSZ] / sizeof(Elf64_Rela)}},
        .packed_relocations = address_from(values[DT_RELR], bias),
        .packed_count = values[DT_RELRSZ] / sizeof(uint64_t),
    };
}

static bool defines(const struct dynamic *tables, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           ELF64_ST_TYPE(symbol->st_info) != STT_TLS &&
           !(tables->versions && tables->versions[index] & VERSION_HIDDEN) &&
           string_equals(dynamic_name(tables, symbol), name);
}

static const uint32_t *gnu_buckets(const struct gnu_hash_header *header)
{
    return (const uint32_t *)((const uint64_t *)(header + 1) + header->filter_words);
}

static Elf64_Sym *find_by_gnu_hash(const struct dynamic *tables, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    const struct gnu_hash_header *header = (const struct gnu_hash_header *)tables->gnu_hash;
    if (header->bucket_count == 0)
        return NULL;
    const uint32_t *buckets = gnu_buckets(header), *chains = buckets + header->bucket_count;
    for (uint32_t index = buckets[hash % header->bucket_count]; index != STN_UNDEF; index++) {
        uint32_t entry = chains[index - header->first_symbol]; /* the lowest bit ends the chain */
        if ((entry | 1) == (hash | 1) && defines(tables, index, name))
            return &tables->symbols[index];
        if (entry & 1)
            break;
    }
    return NULL;
}

static Elf64_Sym *find_by_sysv_hash(const struct dynamic *tables, const char *name)
{
    uint32_t hash = 0;
    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = tables->sysv_hash[0];
    if (bucket_count == 0)
        return NULL;
    const uint32_t *buckets = tables->sysv_hash + 2, *chains = buckets + bucket_count;
    for (uint32_t index = buckets[hash % bucket_count]; index != STN_UNDEF; index = chains[index])
        if (defines(tables, index, name))
            return &tables->symbols[index];
    return NULL;
}

Elf64_Sym *dynamic_find(const struct dynamic *tables, const char *name)
{
    if (!tables->symbols || !tables->strings)
        return NULL;
    if (tables->gnu_hash)
        return find_by_gnu_hash(tables, name);
    return tables->sysv_hash ? find_by_sysv_hash(tables, name) : NULL;
}

void *dynamic_address(const struct dynamic *tables, const char *name)
{
    const Elf64_Sym *symbol = dynamic_find(tables, name);
    if (!symbol)
        return NULL;
    uintptr_t address = tables->bias + symbol->st_value;
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? machine_resolve_ifunc(address) : (void *)address;
}

/* The table's length is recorded nowhere; it ends with the last chain of the hash table. */
static size_t symbol_count(const struct dynamic *tables)
{
    const struct gnu_hash_header *header = (const struct gnu_hash_header *)tables->gnu_hash;
    if (!header)
        return tables->sysv_hash ? tables->sysv_hash[1] : 0;
    const uint32_t *buckets = gnu_buckets(header), *chains = buckets + header->bucket_count;
    size_t last = 0;
    for (uint32_t i = 0; i < header->bucket_count; i++)
        last = max_size(last, buckets[i]);
    while (last != 0 && !(chains[last - header->first_symbol] & 1))
        last++;
    return last + 1;
}

const char *dynamic_function_at(const struct dynamic *tables, uintptr_t address)
{
    for (size_t i = symbol_count(tables); i-- > 0;) {
        const Elf64_Sym *symbol = &tables->symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            address - (tables->bias + symbol->st_value) < symbol->st_size)
            return dynamic_name(tables, symbol);
    }
    return NULL;
}
