#include "libmcheck/api/other_allocator.h"

#include "libmcheck/cache/thread.h"
#include "libmcheck/pages/page_map.h"
#include "libmcheck/rt/export.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/dynamic.h"
#include "libmcheck/rt/unwind/loader.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <string.h>

enum role library_role;
struct other_allocator other_allocator;

/* How the names begin of the functions of jemalloc, tcmalloc and mimalloc that take or return a block.
 * Those that only ask or tune, such as mallctl and nallocx, do no harm. */
static const char *const private_prefixes[] = {"mallocx",
                                               "rallocx",
                                               "xallocx",
                                               "sallocx",
                                               "dallocx",
                                               "sdallocx",
                                               "tc_",
                                               "mi_",
                                               "malloc_size",
                                               "MallocExtension_GetAllocatedSize",
                                               "_ZN15MallocExtension8instance"};

static bool is_private(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(private_prefixes); i++)
        if (string_after_prefix(name, private_prefixes[i]))
            return true;
    return false;
}

static bool names_private_function(const struct link_map *user)
{
    struct dynamic tables = DYNAMIC_OF(user);
    const char *names = tables.strings; /* among them, those of all that it imports */
    for (size_t at = 0; at < tables.string_bytes; at += strlen(names + at) + 1)
        if (is_private(names + at) && symbol_beside(other_allocator.malloc, names + at))
            return true;
    return false;
}

static bool private_functions_are_used(void)
{
    static bool used;
    struct image allocator;
    if (__atomic_load_n(&used, __ATOMIC_RELAXED) ||
        !loader_find((uintptr_t)other_allocator.malloc, &allocator))
        return used;
    for (const struct link_map *map = loader_hold(); map && !used; map = map->l_next)
        if (map != allocator.map && names_private_function(map))
            __atomic_store_n(&used, true, __ATOMIC_RELAXED);
    loader_release();
    return used;
}

static bool must_step_aside(void)
{
    void *next_malloc = symbol_next("malloc");
    if (!next_malloc || (symbol_is_libcs(next_malloc) && !symbol_libc_comes_first()))
        return false;
    other_allocator = (struct other_allocator){next_malloc,
                                               symbol_next("free"),
                                               symbol_next("calloc"),
                                               symbol_next("realloc"),
                                               symbol_next("memalign"),
                                               symbol_next("malloc_usable_size")};
    return symbol_libc_comes_first() || symbol_beside(next_malloc, "__sanitizer_get_allocated_size") ||
           private_functions_are_used();
}

/* No second thread can exist before the first allocation, so nothing races with the decision. */
COLD bool decide_role(void)
{
    if (library_role == ROLE_UNDECIDED)
        library_role = must_step_aside() ? ROLE_FORWARDING : ROLE_SERVING;
    return library_role == ROLE_FORWARDING;
}

bool other_allocator_made(const void *pointer)
{
    call_skip();
    return pointer && !page_map_find(pointer) && private_functions_are_used();
}

/* AddressSanitizer refuses to start behind another library, in case that takes its calls to malloc.  We
 * forward them all, so it need not. */
static const char *sanitizer_options(void)
{
    return "verify_asan_link_order=0";
}

EXPORT_AS(__asan_default_options, sanitizer_options)
