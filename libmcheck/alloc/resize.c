#include "libmcheck/alloc/resize.h"

#include "libmcheck/alloc/access.h"
#include "libmcheck/alloc/allocate.h"
#include "libmcheck/alloc/contexts.h"
#include "libmcheck/arena/damage.h"
#include "libmcheck/arena/granules.h"
#include "libmcheck/arena/large.h"
#include "libmcheck/arena/mapped.h"
#include "libmcheck/guard/suspects.h"
#include "libmcheck/pages/settings.h"

/* The full level moves a block this small every time, so that a stale pointer to it is always an error. */
#define ALWAYS_MOVED (16 * KIB)

/* A slot's detail holds its slack in 32 bits. */
#define MOST_SPARE_ROOM GIB

/* A guarded block moves every time, so resizing one by small steps takes quadratic time.  Once a process has
 * copied this much that way, such blocks go without a guard. */
#define COPIED_FOR_GUARDS (256 * MIB)

enum { REMEMBERED_SIZES = 61 }; /* a prime, since sizes are often multiples of a power of two */

/* A shorter copy is not searched for pages of zeros. */
#define WORTH_SEARCHING (128 * KIB)

static bool may_copy_again(size_t size)
{
    static size_t copied; /* relaxed: it need not be exact */
    return __atomic_load_n(&copied, __ATOMIC_RELAXED) < COPIED_FOR_GUARDS &&
           __atomic_add_fetch(&copied, size, __ATOMIC_RELAXED);
}

/* Whether this is one of a series of small steps down.  One alone, to fit a block to its contents, is not. */
static bool keeps_shrinking(size_t old_size, size_t size)
{
    static size_t shrunk_to[REMEMBERED_SIZES]; /* relaxed, as above */
    if (size <= ALWAYS_MOVED || size > old_size || old_size - size >= old_size / SMALL_STEP_SHARE)
        return false;
    bool shrank_before =
        __atomic_load_n(&shrunk_to[old_size % REMEMBERED_SIZES], __ATOMIC_RELAXED) == old_size;
    __atomic_store_n(&shrunk_to[size % REMEMBERED_SIZES], size, __ATOMIC_RELAXED);
    return shrank_before;
}

/* A suspect site's block may stay where it is only if that is apart from the others, with room to spare. */
static bool is_padded_for(const struct block *block, size_t size)
{
    const struct span *span = block->span;
    return !span->heap ||
           (span->heap->arena == POOL_ARENA && excess_over(span->slot_size, size) >= root.page_size);
}

static bool must_move(const struct block *block, size_t size)
{
    const struct span *span = block->span;
    return (span->heap && heap_is_corrupt(span->heap)) || span->flags & SPAN_ALTERED ||
           span->kind == SPAN_GUARDED || (span->flags & SPAN_FULL_CHECKS && size <= ALWAYS_MOVED) ||
           (settings.check_family && word_variant(block->word) != FAMILY_MALLOC);
}

/* Extends a large block's span, or remaps a mapped one.  That is far cheaper than a copy, but a stale
 * pointer is then caught only if the block happens to move. */
static bool change_span(struct call *call, const struct block *block, size_t size, size_t room)
{
    struct span *span = block->span;
    if (size < settings_mmap_threshold())
        return span->kind == SPAN_LARGE && size >= span->slot_size && !settings.full_checks &&
               span->context == 0 && large_extend(call, span, with_red_zone(room));
    return span->kind == SPAN_MAPPED &&
           (!settings.full_checks || room > size || block->size > LONGEST_SPAN) &&
           mapped_resize(block, with_red_zone(room), origin_of_block(call, span, size));
}

static void *resize_claimed(struct call *call, const struct block *block, size_t size, size_t room)
{
    struct span *span = block->span;
    bool fits = resize_fits(size, span->slot_size, red_zone_at(settings.level, size)) &&
                span->slot_size - size <= 2 * MOST_SPARE_ROOM;
    if (!fits && !change_span(call, block, size, room)) {
        word_publish(&span->words[block->index], block->word);
        return NULL;
    }
    char *address = span_slot(span, block->index);
    fill_new_bytes(address + block->size, excess_over(size, block->size), !span->heap);
    slot_issue(span, block->index, size, FAMILY_MALLOC, origin_of_block(call, span, size));
    return address;
}

struct resizing heap_resize(struct call *call, void *pointer, size_t size, bool guarded)
{
    struct block block;
    if (!block_find(pointer, false, &block) || !block_claim(&block)) {
        access_explain_pointer(call, pointer);
        return (struct resizing){0};
    }
    const struct span *span = block.span;
    struct resizing outcome = {
        .is_a_block = true,
        .context = span->context != 0 ? contexts_by_number(span->context) : NULL,
        .old_size = block.size,
        .room = size,
    };
    bool damaged =
        !block_canaries_hold(&block) && damage_examine(call, span, block.index, block.word, call->moment);
    if (size <= LARGEST_REQUEST && !(span->flags & SPAN_FULL_CHECKS && size <= ALWAYS_MOVED))
        outcome.room = min_size(resize_room(block.size, size), size + MOST_SPARE_ROOM);
    outcome.guarded = guarded || span->flags & SPAN_REQUESTED;
    if (outcome.guarded && (outcome.room > size || keeps_shrinking(block.size, size)))
        outcome.guarded = may_copy_again(size);
    bool needs_padding = suspects_include(call->caller, size) && !is_padded_for(&block, size);
    if (damaged || outcome.guarded || needs_padding || size > LARGEST_REQUEST || !call->may_lock ||
        must_move(&block, size))
        word_publish(&block.span->words[block.index], block.word);
    else
        outcome.resized = resize_claimed(call, &block, size, outcome.room);
    return outcome;
}

static bool is_zero_page(const char *start)
{
    return pattern_match(zero_pattern, (const uint8_t *)start, 0, root.page_size) == root.page_size;
}

void resize_copy(char *to, const char *from, size_t size)
{
    size_t page = root.page_size, done = 0, at = align_up((uintptr_t)to, page) - (uintptr_t)to;
    for (; size >= WORTH_SEARCHING && at + page <= size; at += page) {
        if (is_zero_page(from + at) && is_zero_page(to + at)) {
            memcpy(to + done, from + done, at - done);
            done = at + page;
        }
    }
    memcpy(to + done, from + done, size - done);
}
