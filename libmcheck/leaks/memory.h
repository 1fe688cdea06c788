/* This process's memory, as a leak scan reads it.  A program may protect its pages, map a file that has
 * since shrunk, or reserve terabytes, so reads go through the kernel and skip what was never touched. */
#pragma once

#include "libmcheck/format/mark.h"
#include "libmcheck/format/roots.h"
#include "libmcheck/rt/os/own_pages.h"

enum { MEMORY_BUFFER_SIZE = 64 * KIB };

struct own_memory {
    struct own_pages pages;
    struct root_range stale; /* left out of every scan: our own frames, which may be on a coroutine's stack */
    char buffer[MEMORY_BUFFER_SIZE];
};

/* How to tell which pages of a range are worth reading. */
enum page_test { PAGES_PRIVATE, PAGES_SHARED, PAGES_ALL };

/* False if nothing can be read.  Close `memory->pages` either way. */
bool own_memory_open(struct own_memory *memory);

/* Calls mark_bytes on what can be read of the range. */
void own_memory_scan(struct own_memory *memory, struct marker *marker, uintptr_t start, uintptr_t end,
                     enum page_test test);

struct own_mapping {
    uintptr_t start, end;
    bool readable, writable, shared;
    bool is_main_stack, is_device;
    bool is_unlinked; /* of a file that has no name, as shared anonymous memory is */
    bool resident, swapped;
    bool written; /* some page is the process's own, and not a file's */
};

/* Calls `visit` on each mapping, in address order.  Nothing may be mapped or unmapped meanwhile. */
void own_mappings_each(void (*visit)(void *context, const struct own_mapping *mapping), void *context);
