#include "libmcheck/alloc/hot.h"

#include <string.h>

void *hot_allocate_at_full(size_t size, enum family family, const struct caller *caller)
{
    return hot_allocate(LEVEL_FULL, size, family, *caller, true);
}

bool hot_free_at_full(void *pointer, enum family family, size_t given_size, const struct caller *caller)
{
    return hot_free(LEVEL_FULL, pointer, family, given_size, *caller);
}

HOT_INLINE void *resize_in_place(const struct block *block, size_t size, uint32_t word)
{
    /* The new canary may cover the slot's last byte, which may hold evidence against the next block. */
    if (unlikely(!fast_fence_holds(block->address, block->span->slot_size)))
        return NULL;
    /* The word changes last, so until then the old canary must hold as well as the new. */
    char *chunk = block->address + align_down(size, PATTERN_SIZE);
    vector_store(chunk, vector_splice(vector_load(chunk), hot_pattern(), size % PATTERN_SIZE));
    word = hot_word_with_slack(word, block->address, block->span->slot_size - size);
    return block_swap_word(block, word) ? block->address : NULL;
}

/* The full level always moves a block, so that a stale pointer to it is always an error. */
HOT_INLINE void *reallocate_in(enum level level, struct thread *thread, struct set *set, void *pointer,
                               size_t size, struct caller caller)
{
    struct hot_origin origin = {word_make(SLOT_LIVE, FAMILY_MALLOC, 0, 0),
                                hot_freeing_stack(level, pointer, caller)};
    struct block block;
    if (!hot_find(level, pointer, FAMILY_MALLOC, SIZE_NOT_GIVEN, &block))
        return NULL;
    if (level == LEVEL_FAST) {
        origin = hot_origin(level, set, caller, size, true);
        if (resize_fits(size, block.span->slot_size, FAST_FENCE))
            return resize_in_place(&block, size, origin.word);
    }
    struct magazine *magazine =
        hot_magazine(level, set, level == LEVEL_FAST ? resize_room(block.size, size) : size);
    /* Claimed before the copy, so that a racing free loses and nothing has to be undone after it. */
    if (unlikely(!magazine) || !hot_has_room(level, set, block.span) || unlikely(!block_claim(&block)))
        return NULL;
    void *moved = hot_take(level, thread, magazine, size, origin);
    if (unlikely(!moved)) {
        word_publish(&block.span->words[block.index], block.word);
        return NULL;
    }
    memcpy(moved, pointer, min_size(size, block.size));
    uint32_t site = level == LEVEL_FAST ? site_freeing(&set->sites, caller.ip, word_site(block.word)) : 0;
    origin.word = word_make(SLOT_FREE, FREE_RELEASED, 0, site);
    hot_give(level, set, &block, origin, true);
    return moved;
}

void *hot_reallocate(void *pointer, size_t size, const struct caller *caller)
{
    struct thread *thread = current_thread;
    if (!thread_enter(thread))
        return NULL;
    struct set *set;
    void *resized = NULL;
    if (likely(set = thread_gate(thread, LEVEL_FAST)))
        resized = reallocate_in(LEVEL_FAST, thread, set, pointer, size, *caller);
    else if (size < CLASS_TABLE_LIMIT && (set = thread_gate(thread, LEVEL_FULL)))
        resized = reallocate_in(LEVEL_FULL, thread, set, pointer, size, *caller);
    return thread_finish(thread, resized);
}
