#include "libmtrace/next.h"

#include <malloc.h>
#include <stdlib.h>

#include "libmcheck/rt/unwind/module.h"
#include "libmcheck/rt/unwind/symbol.h"

struct next_allocator next;

bool next_owns(const void *function)
{
    const struct loaded_module *allocator = module_find((uintptr_t)next.malloc);
    return allocator && allocator->start <= (uintptr_t)function && (uintptr_t)function < allocator->end;
}

static void *find_own(const char *name)
{
    void *function = symbol_next(name);
    return next_owns(function) ? function : NULL;
}

/* A plugin opened with RTLD_DEEPBIND binds to libc's entries, and would go unrecorded.  Only when libc comes
 * next, though: a wrapper in between may ask for those entries, and would be led back to us. */
static void redirect_libc(void)
{
    const struct symbol_redirection ours[] = {
        {"malloc", malloc},     {"free", free},
        {"calloc", calloc},     {"realloc", realloc},
        {"memalign", memalign}, {"posix_memalign", posix_memalign},
        {"valloc", valloc},     {"aligned_alloc", aligned_alloc},
        {"pvalloc", pvalloc},
    };
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        if (!symbol_is_libcs(symbol_next(ours[i].name)) || !module_is_ours((uintptr_t)ours[i].function))
            return;
    symbol_redirect_libc(ours, COUNT_OF(ours));
}

void next_find(void)
{
    next.malloc = symbol_next("malloc");
    next.free = symbol_next("free");
    next.calloc = symbol_next("calloc");
    next.realloc = symbol_next("realloc");
    next.memalign = symbol_next("memalign");
    next.posix_memalign = symbol_next("posix_memalign");
    next.aligned_alloc = symbol_next("aligned_alloc");
    next.valloc = symbol_next("valloc");
    next.pvalloc = symbol_next("pvalloc");
    next.free_sized = find_own("free_sized");
    next.free_aligned_sized = find_own("free_aligned_sized");
    redirect_libc();
}
