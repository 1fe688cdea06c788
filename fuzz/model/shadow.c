#include "fuzz/model/shadow.h"

#include "fuzz/require.h"

#include <pthread.h>
#include <search.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STRIPE = 256, STRIPES = 4, TAGS = UINT8_MAX + 1 };

static pthread_mutex_t register_lock = PTHREAD_MUTEX_INITIALIZER;
static bool register_is_off;
static void *tree;
static size_t count;

/* A stripe's contents start at its block's tag in this. */
static uint8_t contents[TAGS + STRIPES + STRIPE];

__attribute__((constructor)) static void choose_contents(void)
{
    enum { STEP = 167 }; /* odd, so that every value comes, the canary's too */
    for (size_t i = 0; i < sizeof contents; i++)
        contents[i] = (uint8_t)(i * STEP);
}

struct stripe {
    size_t offset, length;
    const uint8_t *contents;
};

/* As much of a stripe as lies below `limit`. */
static struct stripe stripe_of(const struct shadow_block *block, size_t number, size_t limit)
{
    size_t offset =
        block->size <= STRIPES * STRIPE ? number * STRIPE : (block->size - STRIPE) * number / (STRIPES - 1);
    return (struct stripe){offset, min_size(excess_over(limit, offset), STRIPE),
                           &contents[block->tag + number]};
}

void shadow_fill(const struct shadow_block *block)
{
    for (size_t number = 0; number < STRIPES; number++) {
        struct stripe stripe = stripe_of(block, number, block->size);
        memcpy(block->address + stripe.offset, stripe.contents, stripe.length);
    }
}

void shadow_require_contents(const struct shadow_block *block, const uint8_t *address, size_t size)
{
    for (size_t number = 0; number < STRIPES; number++) {
        struct stripe stripe = stripe_of(block, number, size);
        REQUIRE(memcmp(address + stripe.offset, stripe.contents, stripe.length) == 0,
                "the %zu-byte block at %p has changed near offset %zu", block->size, address, stripe.offset);
    }
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* A page that is not resident is zero, and to read it would cost a fault. */
static bool resident_pages_are_zero(const uint8_t *start, size_t size)
{
    size_t page = (size_t)getpagesize();
    uintptr_t first = align_down((uintptr_t)start, page), end = (uintptr_t)start + size;
    size_t pages = (align_up(end, page) - first) / page;
    unsigned char *residency = malloc(pages);
    REQUIRE(residency && mincore((void *)first, pages * page, residency) == 0, "%zu bytes at %p", size,
            start);
    bool zero = true;
    for (size_t i = 0; i < pages && zero; i++) {
        uintptr_t from = max_size(first + i * page, (uintptr_t)start),
                  to = min_size(first + (i + 1) * page, end);
        zero = !(residency[i] & 1) || is_zero((const uint8_t *)from, to - from);
    }
    free(residency);
    return zero;
}

void shadow_require_zero(const struct shadow_block *block)
{
    enum { READ_WHOLE = 16 << 10 };
    bool zero = (block->size <= READ_WHOLE ? is_zero : resident_pages_are_zero)(block->address, block->size);
    REQUIRE(zero, "calloc's %zu-byte block at %p", block->size, block->address);
}

/* Blocks that overlap are equal.  An empty block counts as a byte, since its address must be its own. */
static int compare(const void *left, const void *right)
{
    const struct shadow_block *a = left, *b = right;
    if (a->address < b->address)
        return (size_t)(b->address - a->address) < a->size ? 0 : -1;
    return (size_t)(a->address - b->address) < max_size(b->size, 1) ? 0 : 1;
}

void shadow_turn_register_off(void)
{
    register_is_off = true;
}

void shadow_add(const struct shadow_block *block)
{
    if (register_is_off)
        return;
    pthread_mutex_lock(&register_lock);
    const struct shadow_block *found = *(const struct shadow_block **)tsearch(block, &tree, compare);
    REQUIRE(found == block, "%zu bytes at %p overlap %zu at %p", block->size, block->address, found->size,
            found->address);
    count++;
    pthread_mutex_unlock(&register_lock);
}

void shadow_remove(const struct shadow_block *block)
{
    if (register_is_off)
        return;
    pthread_mutex_lock(&register_lock);
    tdelete(block, &tree, compare);
    count--;
    pthread_mutex_unlock(&register_lock);
}

static void keep(void *block)
{
    (void)block;
}

void shadow_forget_all(void)
{
    tdestroy(tree, keep);
    tree = NULL;
    count = 0;
}

const struct shadow_block *shadow_find(const void *start, size_t length)
{
    struct shadow_block range = {.address = (uint8_t *)start, .size = length};
    pthread_mutex_lock(&register_lock);
    const struct shadow_block **node = tfind(&range, &tree, compare);
    const struct shadow_block *found = node ? *node : NULL;
    pthread_mutex_unlock(&register_lock);
    return found;
}

size_t shadow_count(void)
{
    return count;
}
