#include "libmcheck/rt/unwind/symbol.h"

#include <sys/mman.h>

#include "libmcheck/rt/os/machine.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/loader.h"

enum { VERSION_HIDDEN = 0x8000 };

/* What a module's dynamic section says. */
struct tables {
    uintptr_t bias;
    Elf64_Sym *symbols;
    const char *strings;
    size_t string_bytes;
    const uint32_t *gnu_hash, *sysv_hash;
    const Elf64_Half *versions;
    struct {
        const Elf64_Rela *entries;
        size_t bytes;
    } relocations[2];
};

struct gnu_hash_header {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
};

static void read_tables(const struct link_map *map, struct tables *tables)
{
    *tables = (struct tables){.bias = map->l_addr};
    for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader adds the bias in place, except where the section is read-only, as in the vDSO. */
        uintptr_t value = entry->d_un.d_ptr;
        void *address = (void *)(value < map->l_addr ? value + map->l_addr : value);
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
            tables->relocations[entry->d_tag == DT_PLTRELSZ].bytes = value;
            break;
        default:
            break;
        }
    }
}

static bool has_name(const struct tables *tables, size_t index, const char *name)
{
    return string_equals(tables->strings + tables->symbols[index].st_name, name);
}

static bool defines(const struct tables *tables, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           ELF64_ST_TYPE(symbol->st_info) != STT_TLS &&
           !(tables->versions && tables->versions[index] & VERSION_HIDDEN) && has_name(tables, index, name);
}

static Elf64_Sym *find_by_gnu_hash(const struct tables *tables, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    const struct gnu_hash_header *header = (const struct gnu_hash_header *)tables->gnu_hash;
    if (header->bucket_count == 0)
        return NULL;
    const uint32_t *buckets = (const uint32_t *)((const uint64_t *)(header + 1) + header->filter_words);
    const uint32_t *chains = buckets + header->bucket_count;
    for (uint32_t index = buckets[hash % header->bucket_count]; index != STN_UNDEF; index++) {
        uint32_t entry = chains[index - header->first_symbol]; /* the lowest bit ends the chain */
        if ((entry | 1) == (hash | 1) && defines(tables, index, name))
            return &tables->symbols[index];
        if (entry & 1)
            break;
    }
    return NULL;
}

static Elf64_Sym *find_by_sysv_hash(const struct tables *tables, const char *name)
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

static Elf64_Sym *find_symbol(const struct tables *tables, const char *name)
{
    if (!tables->symbols || !tables->strings)
        return NULL;
    if (tables->gnu_hash)
        return find_by_gnu_hash(tables, name);
    return tables->sysv_hash ? find_by_sysv_hash(tables, name) : NULL;
}

static void *find_in_module(const struct link_map *map, const char *name)
{
    struct tables tables;
    read_tables(map, &tables);
    const Elf64_Sym *symbol = find_symbol(&tables, name);
    if (!symbol)
        return NULL;
    uintptr_t address = tables.bias + symbol->st_value;
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? machine_resolve_ifunc(address) : (void *)address;
}

static bool is_vdso(const struct link_map *map)
{
    enum { VDSO_REACH = 16 * 1024 }; /* its dynamic section comes soon after its header */
    uintptr_t start = os_auxiliary(AT_SYSINFO_EHDR);
    return start != 0 && (uintptr_t)map->l_ld - start < VDSO_REACH && map->l_addr <= start;
}

/* The vDSO is on the list but in no scope, and its functions are not libc's of the same names. */
static void *find_from(const struct link_map *map, const char *name)
{
    for (; map; map = map->l_next) {
        void *address = find_in_module(map, name);
        if (address && !is_vdso(map))
            return address;
    }
    return NULL;
}

void *symbol_next(const char *name)
{
    extern HIDDEN Elf64_Dyn _DYNAMIC[] __attribute__((weak)); /* NOLINT(readability-redundant-declaration) */
    const struct link_map *map = loader_hold();
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    void *address = map ? find_from(map->l_next, name) : NULL;
    loader_release();
    return address;
}

void *symbol_anywhere(const char *name)
{
    void *address = find_from(loader_hold(), name);
    loader_release();
    return address;
}

void *symbol_in_vdso(const char *name)
{
    const struct link_map *map = loader_hold();
    while (map && !is_vdso(map))
        map = map->l_next;
    loader_release();
    return map ? find_in_module(map, name) : NULL;
}

bool symbol_holds(const char *name, uintptr_t address)
{
    struct image image;
    struct tables tables;
    if (!loader_find(address, &image))
        return false;
    read_tables(image.map, &tables);
    const Elf64_Sym *symbol = find_symbol(&tables, name);
    return symbol && address - (tables.bias + symbol->st_value) < symbol->st_size;
}

const char *symbol_names(const struct link_map *map, size_t *bytes)
{
    struct tables tables;
    read_tables(map, &tables);
    *bytes = tables.strings ? tables.string_bytes : 0;
    return tables.strings;
}

static const void *inside_libc(void)
{
    return symbol_next("gnu_get_libc_version");
}

bool symbol_is_libcs(const void *function)
{
    struct image libc;
    return loader_find((uintptr_t)inside_libc(), &libc) &&
           image_segment_at(&libc, PT_LOAD, (uintptr_t)function);
}

/* Adds leave to write to the pages of a segment, or takes it back. */
static bool set_writable(const struct image *image, const Elf64_Phdr *segment, bool writable)
{
    uintptr_t start = align_down(image_address(image, segment), os_page_size());
    uintptr_t end = image_address(image, segment) + segment->p_memsz;
    /* The loader leaves the last, partial page of the RELRO range writable. */
    end = segment->p_type == PT_GNU_RELRO ? align_down(end, os_page_size()) : align_up(end, os_page_size());
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (writable || (segment->p_type == PT_LOAD && segment->p_flags & PF_W))
        protection |= PROT_WRITE;
    return os_protect((void *)start, end - start, protection);
}

bool symbol_redirect_exports(const void *inside, const struct symbol_redirection *redirections, size_t count)
{
    struct image image;
    struct tables tables;
    if (!loader_find((uintptr_t)inside, &image))
        return false;
    read_tables(image.map, &tables);
    const Elf64_Phdr *segment = image_segment_at(&image, PT_LOAD, (uintptr_t)tables.symbols);
    if (!segment || !set_writable(&image, segment, true))
        return false;
    for (size_t i = 0; i < count; i++) {
        Elf64_Sym *symbol = find_symbol(&tables, redirections[i].name);
        if (!symbol)
            continue;
        symbol->st_value = (uintptr_t)redirections[i].function - tables.bias;
        symbol->st_info = (unsigned char)ELF64_ST_INFO(ELF64_ST_BIND(symbol->st_info), STT_FUNC);
    }
    set_writable(&image, segment, false);
    return true;
}

bool symbol_redirect_libc(const struct symbol_redirection *redirections, size_t count)
{
    return symbol_redirect_exports(inside_libc(), redirections, count);
}

static void redirect_import(const struct tables *tables, const Elf64_Rela *relocation,
                            const struct symbol_redirection *redirections, size_t count)
{
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    if (type != MACHINE_JUMP_SLOT && type != MACHINE_GLOBAL_DATA)
        return;
    for (size_t i = 0; i < count; i++)
        if (has_name(tables, ELF64_R_SYM(relocation->r_info), redirections[i].name))
            __atomic_store_n((void **)(tables->bias + relocation->r_offset), redirections[i].function,
                             __ATOMIC_RELAXED);
}

void symbol_redirect_imports(const void *inside, const struct symbol_redirection *redirections, size_t count)
{
    struct image image;
    struct tables tables;
    if (!loader_find((uintptr_t)inside, &image) || image_is_program(&image))
        return;
    const Elf64_Phdr *read_only = image_segment(&image, PT_GNU_RELRO);
    if (read_only && !set_writable(&image, read_only, true))
        return;
    read_tables(image.map, &tables);
    for (size_t table = 0; table < COUNT_OF(tables.relocations); table++)
        for (size_t i = 0;
             tables.relocations[table].entries && i < tables.relocations[table].bytes / sizeof(Elf64_Rela);
             i++)
            redirect_import(&tables, &tables.relocations[table].entries[i], redirections, count);
    if (read_only)
        set_writable(&image, read_only, false);
}
