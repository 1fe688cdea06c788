/* Our own copy of libunwind, apart from any that the program has.  Its imports are bound so that it is safe
 * inside malloc: it takes memory from a pool, opens no pipe, and leaves locks and signals to its caller. */
#pragma once

#include <libunwind.h>

#include "libmcheck/rt/base.h"

/* Exported but not declared; perf calls it too. */
#define unw_search_table UNW_OBJ(dwarf_search_unwind_table)
int unw_search_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int, void *);

#define LIBUNWIND_FUNCTIONS(X) \
    X(create_addr_space) X(set_caching_policy) X(init_remote) X(step) X(get_reg) X(search_table)

#define LIBUNWIND_FIELD(name) __typeof__(unw_##name) *(name);
struct libunwind {
    LIBUNWIND_FUNCTIONS(LIBUNWIND_FIELD)
};

/* False if this system has no libunwind.  Only one thread at a time may call this, or the functions. */
bool libunwind_load(struct libunwind *functions);
