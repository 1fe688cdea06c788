#include "libmcheck/process/locking.h"

#include "libmcheck/leaks/memory.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/module.h"

#include <sys/mman.h>

#define LOCKED_FOR_CHECKS (512 * KIB)

struct locking {
    int flags;
    const struct loaded_module *library;
    size_t locked, refused;
};

/* If `*start` lies in [from, to) it moves past that range; if below, `*end` is cut short of it. */
static void avoid(uintptr_t from, uintptr_t to, uintptr_t *start, uintptr_t *end)
{
    if (from <= *start && *start < to)
        *end = *start = to;
    else if (from > *start)
        *end = min_size(*end, from);
}

static void lock_mapping(void *context, const struct own_mapping *mapping)
{
    struct locking *locking = context;
    size_t page = os_page_size();
    for (uintptr_t start = mapping->start, end; mapping->readable && start < mapping->end; start = end) {
        end = mapping->end;
        if (locking->library)
            avoid(align_down(locking->library->start, page), align_up(locking->library->end, page), &start,
                  &end);
        for (const struct internal_mapping *table = (const void *)os_internal_mappings; table;
             table = (const void *)table->next)
            avoid(align_up((uintptr_t)table, page), align_down((uintptr_t)table + table->length, page),
                  &start, &end);
        if (start < end && (intptr_t)start > 0) /* the kernel's own page of system calls lies higher */
            ++*(os_lock_pages((void *)start, end - start, locking->flags) ? &locking->locked
                                                                          : &locking->refused);
    }
}

bool lock_programs_memory(int flags)
{
    if (os_may_lock(GIB))
        return false;
    /* The program needs the rest of its limit itself. */
    TUNE(guard_budget, min_size(TUNABLE(guard_budget), LOCKED_FOR_CHECKS));
    TUNE(quarantine_bytes, min_size(TUNABLE(quarantine_bytes), LOCKED_FOR_CHECKS));
    if (!(flags & MCL_CURRENT))
        return false;
    struct locking locking = {.flags = flags, .library = module_of_library()};
    own_mappings_each(lock_mapping, &locking);
    if (locking.refused > 0 && !os_locks_new_memory())
        os_unlock_all();
    return locking.locked > 0 && locking.refused == 0;
}
