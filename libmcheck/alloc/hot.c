#include "libmcheck/alloc/hot.h"

#include "libmcheck/alloc/resize.h"

HOT_INLINE void *resize_in_place(const struct block *block, size_t size, uint32_t word)
{
    /* The new canary may cover the slot's last byte, which may hold evidence against the next block. */
    if (unlikely(!plain_fence_holds(block->address, block->span->slot_size)))
        return NULL;
    /* The word changes last, so until then the old canary must hold as well as the new. */
    char *chunk = block->address + align_down(size, PATTERN_SIZE);
    vector_store(chunk, vector_splice(vector_load(chunk), hot_pattern(), size % PATTERN_SIZE));
    word = hot_word_with_slack(word, block->address, block->span->slot_size - size);
    return block_swap_word(block, word) ? block->address : NULL;
}

HOT_INLINE void *move(struct thread *thread, struct set *set, const struct block *block, size_t size,
                      uint32_t word, uintptr_t return_address)
{
    struct magazine *from = &set->magazines[block->span->size_class];
    struct magazine *to = hot_magazine(set, resize_room(block->size, size));
    /* Claimed before the copy, so that a racing free loses and nothing has to be undone after it. */
    if (unlikely(!to) || unlikely(magazine_is_full(from)) || unlikely(!block_claim(block)))
        return NULL;
    struct cached_slot old = {block->address, &block->span->words[block->index]};
    void *moved = hot_take(thread, to, size, word);
    if (unlikely(!moved)) {
        word_publish(old.word, block->word);
        return NULL;
    }
    memcpy(moved, old.address, min_size(size, block->size));
    vector_store(old.address, hot_pattern());
    uint32_t site = site_freeing(&set->sites, return_address, word_site(block->word));
    word_publish(old.word, word_with_slack_of(word_make(SLOT_FREE, FREE_RELEASED, 0, site), block->word));
    magazine_add(from, old);
    return moved;
}

void *hot_reallocate(void *pointer, size_t size, const struct caller *caller)
{
    struct thread *thread = current_thread;
    if (!thread_enter(thread))
        return NULL;
    struct set *set = thread_gate(thread);
    struct block block;
    void *resized = NULL;
    if (likely(set) && block_find(pointer, true, &block) && plain_canaries_hold(&block, hot_pattern())) {
        uint32_t word =
            word_make(SLOT_LIVE, FAMILY_MALLOC, 0, site_allocating_inline(&set->sites, *caller, size));
        if (resize_fits(size, block.span->slot_size, FAST_FENCE))
            resized = resize_in_place(&block, size, word);
        else
            resized = move(thread, set, &block, size, word, caller->ip);
    }
    return thread_finish(thread, resized);
}
