#include "libmcheck/rt/unwind/symbol.h"

#include <sys/mman.h>

#include "libmcheck/rt/os/machine.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/dynamic.h"
#include "libmcheck/rt/unwind/loader.h"

static struct dynamic tables_of(const struct link_map *map)
{
    struct dynamic tables;
    dynamic_read(map->l_addr, map->l_ld, &tables);
    return tables;
}

static void *find_in_module(const struct link_map *map, const char *name)
{
    struct dynamic tables = tables_of(map);
    return dynamic_address(&tables, name);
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
    if (!loader_find(address, &image))
        return false;
    struct dynamic tables = tables_of(image.map);
    const Elf64_Sym *symbol = dynamic_find(&tables, name);
    return symbol && address - (tables.bias + symbol->st_value) < symbol->st_size;
}

const char *symbol_names(const struct link_map *map, size_t *bytes)
{
    struct dynamic tables = tables_of(map);
    *bytes = tables.strings ? tables.string_bytes : 0;
    return tables.strings;
}

static const void *inside_libc(void)
{
    return symbol_next("gnu_get_libc_version");
}

bool symbol_is_beside(const void *address, const char *name)
{
    struct image image;
    return loader_find((uintptr_t)address, &image) && find_in_module(image.map, name);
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
    if (!loader_find((uintptr_t)inside, &image))
        return false;
    struct dynamic tables = tables_of(image.map);
    const Elf64_Phdr *segment = image_segment_at(&image, PT_LOAD, (uintptr_t)tables.symbols);
    if (!segment || !set_writable(&image, segment, true))
        return false;
    for (size_t i = 0; i < count; i++) {
        Elf64_Sym *symbol = dynamic_find(&tables, redirections[i].name);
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

static void redirect_import(const struct dynamic *tables, const Elf64_Rela *relocation,
                            const struct symbol_redirection *redirections, size_t count)
{
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    if (type != MACHINE_JUMP_SLOT && type != MACHINE_GLOBAL_DATA)
        return;
    for (size_t i = 0; i < count; i++)
        if (string_equals(dynamic_name(tables, &tables->symbols[ELF64_R_SYM(relocation->r_info)]),
                          redirections[i].name))
            __atomic_store_n((void **)(tables->bias + relocation->r_offset), redirections[i].function,
                             __ATOMIC_RELAXED);
}

void symbol_redirect_imports(const void *inside, const struct symbol_redirection *redirections, size_t count)
{
    struct image image;
    if (!loader_find((uintptr_t)inside, &image) || image_is_program(&image))
        return;
    const Elf64_Phdr *read_only = image_segment(&image, PT_GNU_RELRO);
    if (read_only && !set_writable(&image, read_only, true))
        return;
    struct dynamic tables = tables_of(image.map);
    for (size_t table = 0; table < COUNT_OF(tables.relocations); table++)
        for (size_t i = 0; i < tables.relocations[table].count; i++)
            redirect_import(&tables, &tables.relocations[table].entries[i], redirections, count);
    if (read_only)
        set_writable(&image, read_only, false);
}
