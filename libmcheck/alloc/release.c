#include "libmcheck/alloc/release.h"

#include "libmcheck/alloc/access.h"
#include "libmcheck/alloc/allocate.h"
#include "libmcheck/alloc/bump.h"
#include "libmcheck/alloc/idle.h"
#include "libmcheck/arena/damage.h"
#include "libmcheck/arena/mapped.h"
#include "libmcheck/cache/threads.h"
#include "libmcheck/guard/pool.h"
#include "libmcheck/pages/settings.h"

static void check_pairing(struct call *call, const struct block *block, enum family family, size_t given_size)
{
    bool wrong_family = settings.check_family && family != word_variant(block->word);
    bool wrong_size = settings.check_size && given_size != SIZE_NOT_GIVEN && given_size != block->size;
    if (likely(!wrong_family && !wrong_size))
        return;
    struct block_record record = damage_record_of(block);
    call->finding = (struct finding){
        .kind = wrong_family ? FINDING_FAMILY_MISMATCH : FINDING_SIZE_MISMATCH,
        .given_family = (uint8_t)family,
        .flags = FINDING_AT_ACCESS,
        .arena = record.arena,
        .address = record.address,
        .given_size = wrong_family ? 0 : given_size,
        .count = 1,
        .block = record,
    };
    call_fail(call, call->moment);
}

/* Sends a free slot on its way to being used again. */
static void pass_on(struct call *call, struct set *set, const struct block *block)
{
    struct span *span = block->span;
    struct cached_slot slot = {block->address, &span->words[block->index]};
    if (span->context != 0 && span->kind == SPAN_SLOTS) {
        context_keep_slot(block);
    } else if ((TUNABLE(quarantine_bytes) > 0 || span->heap->arena == POOL_ARENA) && span->context == 0 &&
               !heap_is_corrupt(span->heap)) {
        quarantine_add(&set->batch, slot.address, span->slot_size, call);
    } else if (span->kind != SPAN_SLOTS || heap_is_corrupt(span->heap)) {
        arena_give_slots(call, &slot, 1);
    } else {
        struct magazine *magazine = &set->magazines[span->size_class];
        if (magazine_is_full(magazine))
            magazine_spill(magazine, call);
        magazine_add(magazine, slot);
    }
}

static void release_slot(struct call *call, const struct block *block, struct origin origin, bool retire)
{
    struct set *set = thread_take_set(call, block->span->size_class);
    if (!(block->span->flags & SPAN_STACKS))
        origin.site = site_freeing(&set->sites, call->caller.ip, word_site(block->word));
    if (unlikely(retire)) {
        block_mark_free(block, FREE_RETIRED, origin);
    } else {
        block_poison(block);
        block_mark_free(block, FREE_RELEASED, origin);
        pass_on(call, set, block);
    }
    thread_release_set(set);
}

/* For a call that may lock only the fallback arena.  A slot of any other is never used again. */
static COLD void release_without_locks(struct call *call, const struct block *block, struct origin origin)
{
    struct span *span = block->span;
    origin.site = word_site(block->word);
    block_poison(block);
    block_mark_free(block, FREE_RELEASED, origin);
    if (span->kind != SPAN_GUARDED && span->context == 0 && span->heap && span->heap->arena == FALLBACK_ARENA)
        arena_give_slots(call, &(struct cached_slot){block->address, &span->words[block->index]}, 1);
}

void heap_release(struct call *call, void *pointer, enum family family, size_t given_size)
{
    struct block block;
    if (unlikely(!block_find(pointer, false, &block) || !block_claim(&block))) {
        access_explain_pointer(call, pointer);
        return;
    }
    struct span *span = block.span;
    bool sound = likely(block_canaries_hold(&block));
    bool damaged = !sound && damage_examine(call, span, block.index, block.word, call->moment);
    if (!damaged)
        check_pairing(call, &block, family, given_size);

    if (unlikely(span->context != 0) && span->kind != SPAN_SLOTS)
        context_disown(span);

    struct origin origin = span->flags & SPAN_STACKS ? origin_of_block(call, span, 0) : (struct origin){0};
    bool retire = damaged && call->may_lock && damage_may_retire(span);
    if (unlikely(span->flags & SPAN_ALTERED) && !retire && !block_renew_pages(&block)) {
        span->flags |= SPAN_EVIDENCE; /* pages that may be inaccessible can never be used again */
        retire = true;
    }
    if (unlikely(damaged && !retire))
        damage_mend(span, block.index);

    if (unlikely(!call->may_lock))
        release_without_locks(call, &block, origin);
    else if (likely(span->kind == SPAN_SLOTS || span->kind == SPAN_LARGE) || retire)
        release_slot(call, &block, origin, retire);
    else if (span->kind == SPAN_MAPPED)
        mapped_release(call, &block, origin, idle_may_cache(span) && !call->failed);
    else
        pool_release(call, &block, origin);
}
