/* Reading this process's memory through the kernel, where a direct read could fault, and learning which
 * pages hold anything. */
#pragma once

#include "libmcheck/rt/base.h"

/* Descriptors in /proc.  They are negative in a process that has changed its user, which /proc shuts out. */
struct own_pages {
    int contents, page_map;
};

enum { PAGES_AT_ONCE = 4096 };

struct own_pages own_pages_open(void);
void own_pages_close(struct own_pages pages);

/* Returns how many of the first bytes could be read. */
size_t own_pages_read(struct own_pages pages, uintptr_t address, void *buffer, size_t size);

/* Sets an element of `used` for each of `count` pages, PAGES_AT_ONCE at most: false if the page is known to
 * hold nothing.  A shared page may hold something though this process has not touched it, as after fork. */
void own_pages_used(struct own_pages pages, uintptr_t start, size_t count, bool shared, bool *used);
