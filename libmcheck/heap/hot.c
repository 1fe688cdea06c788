#include "libmcheck/heap/hot.h"

#include "libmcheck/heap/resize.h"

static void *resize_in_place(const struct block *block, size_t size, uint32_t site)
{
    /* The word changes last, so until then the old canary must hold as well as the new. */
    char *chunk = block->address + align_down(size, PATTERN_SIZE);
    vector_store(chunk, vector_splice(vector_load(chunk), hot_pattern(), size % PATTERN_SIZE));
    size_t slack = block->span->slot_size - size;
    return block_swap_word(block, hot_live_word(block->address, slack, FAMILY_MALLOC, site)) ? block->address
                                                                                             : NULL;
}

static void *move(struct thread *thread, struct set *set, const struct block *block, size_t size,
                  uint32_t site, const struct caller *caller)
{
    size_t room = resize_room(block->size, size);
    struct magazine *old_magazine = &set->magazines[block->span->size_class];
    if (!hot_has_class_for(room) || magazine_is_full(old_magazine))
        return NULL;
    /* Claimed before the copy, so that a racing free loses and nothing has to be undone after it. */
    if (!block_claim(block))
        return NULL;
    uint32_t *word = &block->span->words[block->index];
    void *moved = hot_take(thread, set, size, room, FAMILY_MALLOC, site);
    if (!moved) {
        word_publish(word, block->word);
        return NULL;
    }
    memcpy(moved, block->address, min_size(size, block->size));
    vector_store(block->address, hot_pattern());
    uint32_t freeing_site = site_freeing(&set->sites, caller, word_site(block->word));
    word_publish(word, word_make(SLOT_FREE, FREE_RELEASED, word_slack(block->word), freeing_site));
    magazine_add(old_magazine, (struct cached_slot){block->address, word});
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
    if (set && block_find(pointer, true, &block) && plain_canaries_hold(&block, hot_pattern())) {
        uint32_t site = site_allocating_inline(&set->sites, *caller, size);
        if (resize_fits(size, block.span->slot_size, 1))
            resized = resize_in_place(&block, size, site);
        else
            resized = move(thread, set, &block, size, site, caller);
    }
    thread_leave(thread);
    return resized;
}
