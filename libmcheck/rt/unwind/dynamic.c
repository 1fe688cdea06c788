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

void dynamic_read(uintptr_t bias, const Elf64_Dyn *section, struct dynamic *tables)
{
    *tables = (struct dynamic){.bias = bias};
    for (const Elf64_Dyn *entry = section; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader adds the bias in place, except where the section is read-only, as in the vDSO. */
        uintptr_t value = entry->d_un.d_ptr;
        void *address = (void *)(value < bias ? value + bias : value);
        switch (entry->d_tag) {
        case DT_SYMTAB:
            tables->symbols = address;
            break;
        case DT_STRTAB:
            tables->strings = address;
            break;
        case DT_STRSZ:
            tables->string_bytes = value;
            break;
        case DT_GNU_HASH:
            tables->gnu_hash = address;
            break;
        case DT_HASH:
            tables->sysv_hash = address;
            break;
        case DT_VERSYM:
            tables->versions = address;
            break;
        case DT_RELA:
        case DT_JMPREL:
            tables->relocations[entry->d_tag == DT_JMPREL].entries = address;
            break;
        case DT_RELASZ:
        case DT_PLTRELSZ:
            tables->relocations[entry->d_tag == DT_PLTRELSZ].count = value / sizeof(Elf64_Rela);
            break;
        case DT_RELR:
            tables->packed_relocations = address;
            break;
        case DT_RELRSZ:
            tables->packed_count = value / sizeof(uint64_t);
            break;
        default:
            break;
        }
    }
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
