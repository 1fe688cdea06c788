#include "libmcheck/alloc/thorough.h"

#include "libmcheck/alloc/allocate.h"
#include "libmcheck/alloc/hot.h"
#include "libmcheck/alloc/release.h"
#include "libmcheck/rt/unwind/stack.h"

/* With its red zone, a block below this is in the table of classes. */
enum { LARGEST_HANDLED = CLASS_TABLE_LIMIT - RED_ZONE_REACH };

/* Whole chunks, and at least one.  There is no early exit: a branch for each chunk costs more than it saves.
 */
HOT_INLINE bool chunks_hold(const char *start, const char *end, vector pattern)
{
    vector differences = vector_load(start) ^ pattern;
    while ((start += PATTERN_SIZE) < end)
        differences |= vector_load(start) ^ pattern;
    return vector_equal(differences, (vector){0});
}

HOT_INLINE void fill_chunks(char *start, const char *end, vector pattern)
{
    for (; start < end; start += PATTERN_SIZE)
        vector_store(start, pattern);
}

HOT_INLINE struct magazine *magazine_for(struct set *set, size_t size)
{
    return &set->magazines[class_of(size + thorough_red_zone(size) - 1)];
}

/* The magazine has a slot to give. */
HOT_INLINE void *take(struct thread *thread, struct magazine *magazine, size_t size, enum family family,
                      uint32_t stack)
{
    struct cached_slot slot = magazine_peek(magazine);
    char *fence = slot.address + magazine->slot_size - THOROUGH_FENCE;
    vector pattern = hot_pattern();
    bool fresh = word_is_free_as(word_load(slot.word), FREE_FRESH);
    if (unlikely(!chunks_hold(slot.address, fresh ? slot.address : fence, pattern) ||
                 !vector_equal(vector_load(fence), pattern) || --thread->countdown < 0))
        return NULL;
    magazine_drop_top(magazine);
    /* What leaves a long quarantine is cold. */
    if (magazine_can_take(magazine)) {
        __builtin_prefetch(magazine_peek(magazine).word, 1);
        __builtin_prefetch(magazine_peek(magazine).address + magazine->slot_size - 1, 1);
    }
    struct span *span = page_map_span_of(slot.address);
    if (fresh)
        fill_chunks(slot.address + align_down(size, PATTERN_SIZE), fence, pattern);
    size_t slack = magazine->slot_size - size;
    __builtin_prefetch(&span->details[slot.word - span->words] + CACHE_LINE / sizeof *span->details, 1);
    span->details[slot.word - span->words] =
        (struct slot_detail){.slack = (uint32_t)slack, .allocated_at = stack};
    word_publish(slot.word, word_make(SLOT_LIVE, family, slack, 0));
    return slot.address;
}

/* A block that is being freed is often cold, and the walk takes about as long as its lines take to come. */
HOT_INLINE uint32_t capture_while_fetching(const char *pointer, const struct caller *caller)
{
    const struct span *span = page_map_find(pointer);
    if (likely(span)) {
        size_t index = span_slot_index(span, pointer) % MAX_SPAN_SLOTS;
        __builtin_prefetch(&span->words[index], 1);
        __builtin_prefetch((void *)((uintptr_t)span->details + index * sizeof *span->details), 1);
        __builtin_prefetch(pointer - THOROUGH_FENCE, 1);
        __builtin_prefetch(pointer + span->slot_size / 2, 1);
        __builtin_prefetch(pointer + span->slot_size - 1, 1);
    }
    return stack_capture(*caller, settings.stack_depth);
}

/* Whether the pointer is a block that may be freed here, and passes every check. */
HOT_INLINE bool is_sound(struct set *set, void *pointer, enum family family, size_t given_size,
                         struct block *block)
{
    if (unlikely(!block_find(pointer, false, block)))
        return false;
    const struct span *span = block->span;
    if (unlikely(span->kind != SPAN_SLOTS || span->context != 0 || span->flags & SPAN_ALTERED ||
                 word_variant(block->word) != family ||
                 (given_size != SIZE_NOT_GIVEN && given_size != block->size) ||
                 !quarantine_has_room(&set->batch, span->slot_size)))
        return false;
    vector pattern = hot_pattern();
    const char *after = block->address + align_down(block->size, PATTERN_SIZE);
    const char *fence = block->address + span->slot_size - THOROUGH_FENCE;
    const char *end = block->address + span_canary_end(span, block->size);
    return vector_equal(vector_load(block->address - THOROUGH_FENCE), pattern) &&
           vector_equal_from(vector_load(after), pattern, block->size % PATTERN_SIZE) &&
           vector_equal(vector_load(fence), pattern) &&
           (after == fence || chunks_hold(after + PATTERN_SIZE, end, pattern));
}

/* The block has been claimed. */
HOT_INLINE void give(struct set *set, const struct block *block, uint32_t stack)
{
    struct span *span = block->span;
    fill_chunks(block->address, block->address + span->slot_size - THOROUGH_FENCE, hot_pattern());
    span->details[block->index].freed_at = stack;
    word_publish(&span->words[block->index], word_make(SLOT_FREE, FREE_RELEASED, word_slack(block->word), 0));
    quarantine_put(&set->batch, block->address, span->slot_size);
}

/* Returns the set, with the thread inside; or NULL, with it as it was. */
HOT_INLINE struct set *enter(struct thread *thread)
{
    if (!thread_enter(thread))
        return NULL;
    struct set *set = __atomic_load_n(&thread->thorough_gate, __ATOMIC_RELAXED);
    if (!set)
        thread_leave(thread);
    return set;
}

void *thorough_allocate(size_t size, enum family family, const struct caller *caller)
{
    struct thread *thread = current_thread;
    struct set *set = size < LARGEST_HANDLED ? enter(thread) : NULL;
    if (!set)
        return NULL;
    struct magazine *magazine = magazine_for(set, size);
    void *block = NULL;
    if (likely(magazine_can_take(magazine)))
        block = take(thread, magazine, size, family, stack_capture(*caller, settings.stack_depth));
    return thread_finish(thread, block);
}

bool thorough_free(void *pointer, enum family family, size_t given_size, const struct caller *caller)
{
    struct thread *thread = current_thread;
    struct set *set = enter(thread);
    if (!set)
        return false;
    uint32_t stack = capture_while_fetching(pointer, caller);
    struct block block;
    bool freed = is_sound(set, pointer, family, given_size, &block) && block_claim(&block);
    if (likely(freed))
        give(set, &block, stack);
    return thread_finish(thread, freed ? thread : NULL);
}

void *thorough_reallocate(void *pointer, size_t size, const struct caller *caller)
{
    struct thread *thread = current_thread;
    struct set *set = size < LARGEST_HANDLED ? enter(thread) : NULL;
    if (!set)
        return NULL;
    struct magazine *magazine = magazine_for(set, size);
    struct block block;
    void *moved = NULL;
    uint32_t stack = capture_while_fetching(pointer, caller);
    if (magazine_can_take(magazine) && is_sound(set, pointer, FAMILY_MALLOC, SIZE_NOT_GIVEN, &block) &&
        block_claim(&block)) {
        moved = take(thread, magazine, size, FAMILY_MALLOC, stack);
        if (moved) {
            memcpy(moved, pointer, min_size(size, block.size));
            give(set, &block, stack);
        } else {
            word_publish(&block.span->words[block.index], block.word);
        }
    }
    return thread_finish(thread, moved);
}
