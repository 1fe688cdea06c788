/* The shadow copy of the heap: which blocks the program holds, and what it wrote in each.  It lives in libc's
 * heap, out of the allocator's reach.  Any thread may call these. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/base.h"

struct shadow_block {
    uint8_t *address; /* NULL for none */
    size_t size;
    enum family family;
    uint8_t tag;         /* its contents are a function of this */
    const char *context; /* the name of its memory context, or NULL */
};

/* A large block has contents only at both ends and in a few stripes between, so that it costs few pages. */
void shadow_fill(const struct shadow_block *block);

/* The first `size` bytes of the block's contents must be at `address`. */
void shadow_require_contents(const struct shadow_block *block, const uint8_t *address, size_t size);
void shadow_require_zero(const struct shadow_block *block);

/* The register of live blocks, which refuses one that overlaps another.  Its lock orders the threads, and so
 * would hide races: a test for those turns it off first. */
void shadow_turn_register_off(void);
void shadow_add(const struct shadow_block *block);
void shadow_remove(const struct shadow_block *block);
void shadow_forget_all(void);

/* A live block that has a byte in the range, or NULL. */
const struct shadow_block *shadow_find(const void *start, size_t length);
size_t shadow_count(void);
