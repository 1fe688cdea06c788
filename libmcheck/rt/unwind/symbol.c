#include "libmcheck/rt/unwind/symbol.h"

#include <sys/mman.h>

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/dynamic.h"
#include "libmcheck/rt/unwind/loader.h"

static void *find_in_module(const struct link_map *map, const char *name)
{
    struct dynamic tables = DYNAMIC_OF(map);
    return dynamic_address(&tables, name);
}

static bool is_vdso(const struct link_map *map)
{
    enum { VDSO_REACH = 16 * 1024 }; /* its dynamic section comes soon after its header */
    uintptr_t start = os_auxiliary(AT_SYSINFO_EHDR);
    return start != 0 && (uintptr_t)map->l_ld - start < VDSO_REACH && map->l_addr <= start;
}

/* Searches from `map` up to `end`.  The vDSO is on the list but in no scope, and its functions are not libc's
 * of the same names. */
static void *find_between(const struct link_map *map, const struct link_map *end, const char *name)
{
    for (; map != end; map = map->l_next) {
        void *address = find_in_module(map, name);
        if (address && !is_vdso(map))
            return address;
    }
    return NULL;
}

/* Where this code and libc are on the loader's list.  Neither is ever unloaded. */
struct places {
    const struct link_map *own, *libc;
    bool libc_is_first;
};

/* The first call comes before there is a second thread, or under the loader's lock in dlopen. */
static const struct places *places(void)
{
    extern HIDDEN Elf64_Dyn _DYNAMIC[] __attribute__((weak)); /* NOLINT(readability-redundant-declaration) */
    static struct places found;
    if (likely(found.libc))
        return &found;
    for (const struct link_map *map = loader_hold(); map; map = map->l_next) {
        if (map->l_ld == _DYNAMIC) {
            found.own = map;
        } else if (!found.libc && _DYNAMIC && find_in_module(map, "gnu_get_libc_version")) {
            found.libc_is_first = !found.own;
            found.libc = map;
        }
    }
    loader_release();
    return &found;
}

bool symbol_libc_comes_first(void)
{
    return places()->libc_is_first;
}

void *symbol_next(const char *name)
{
    const struct places *at = places();
    const struct link_map *first = loader_hold();
    void *address = at->libc_is_first ? find_between(first, at->libc->l_next, name) : NULL;
    if (!address && at->own)
        address = find_between(at->own->l_next, NULL, name);
    if (!address && at->libc_is_first)
        address = find_between(at->libc, at->own, name);
    loader_release();
    return address;
}

void *symbol_anywhere(const char *name)
{
    void *address = find_between(loader_hold(), NULL, name);
    loader_release();
    return address;
}

void *symbol_in_libc(const char *name)
{
    return places()->libc ? find_in_module(places()->libc, name) : NULL;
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
    struct dynamic tables = DYNAMIC_OF(image.map);
    const Elf64_Sym *symbol = dynamic_find(&tables, name);
    return symbol && address - (tables.bias + symbol->st_value) < symbol->st_size;
}

void *symbol_beside(const void *address, const char *name)
{
    struct image image;
    return loader_find((uintptr_t)address, &image) ? find_in_module(image.map, name) : NULL;
}

bool symbol_is_libcs(const void *function)
{
    struct image image;
    return loader_find((uintptr_t)function, &image) && image.map == places()->libc;
}

/* Makes the pages of a segment writable, or restores their protection. */
static bool set_writable(const struct image *image, const Elf64_Phdr *segment, bool writable)
{
    uintptr_t start = align_down(image_address(image, segment), os_page_size());
    uintptr_t end = align_up(image_address(image, segment) + segment->p_memsz, os_page_size());
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                     (writable || segment->p_flags & PF_W ? PROT_WRITE : 0);
    return os_protect((void *)start, end - start, protection);
}

bool symbol_redirect_exports(const void *inside, const struct symbol_redirection *redirections, size_t count)
{
    struct image image;
    if (!loader_find((uintptr_t)inside, &image))
        return false;
    struct dynamic tables = DYNAMIC_OF(image.map);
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
    return places()->libc && symbol_redirect_exports(places()->libc->l_ld, redirections, count);
}
