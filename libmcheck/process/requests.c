#include "libmcheck/process/requests.h"

#include "libmcheck/alloc/access.h"
#include "libmcheck/alloc/resize.h"
#include "libmcheck/deep/experiment.h"
#include "libmcheck/guard/pool.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/process/checks.h"
#include "libmcheck/process/mismatch.h"
#include "libmcheck/process/selection.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/report.h"

#include <errno.h>

static void *out_of_memory(void)
{
    call_skip(); /* an injected failure never enters the heap */
    errno = ENOMEM;
    return NULL;
}

static void prepare(const struct caller *caller)
{
    if (unlikely(current_thread == &new_thread)) {
        process_start();
        process_attach_thread(*caller);
    }
    if (unlikely(checks_are_pedantic()))
        check_heap(*caller, MOMENT_VERIFY);
}

static COLD void mention_guard_budget(void)
{
    static bool mentioned;
    if (pool_has_refused() && !__atomic_exchange_n(&mentioned, true, __ATOMIC_RELAXED))
        report_notice(
            "guard pages have reached their budget of memory (guard_budget_mb), mappings or address "
            "space; while that lasts, new blocks get the other checks only");
}

static bool guard_is_requested(const struct caller *caller)
{
    return settings.level == LEVEL_GUARD || (unlikely(selection_is_active) && selection_guards(caller));
}

static void *allocate(struct request *request, const struct caller *caller, enum moment moment)
{
    struct call call;
    void *block;
    do {
        call_enter(&call, *caller, moment);
        block = heap_allocate(&call, request);
        call_finish(&call);
    } while (unlikely(!block && call.failed));
    if (unlikely(request->guarded))
        mention_guard_budget();
    return block;
}

static COLD void *allocate_selected(struct request *request, const struct caller *caller)
{
    if (selection_fails(caller))
        return NULL;
    if (!experiment_is_active)
        return allocate(request, caller, MOMENT_MALLOC);
    struct treatment treatment = experiment_choose(caller, request->size, NULL);
    request->guarded |= treatment.guarded;
    request->alignment = max_size(request->alignment, treatment.alignment);
    void *block = allocate(request, caller, MOMENT_MALLOC);
    if (block)
        experiment_treat(&treatment, block, request->zeroed ? request->size : 0, request->size);
    return block;
}

void *request_allocation(struct request *request, const struct caller *caller)
{
    prepare(caller);
    request->guarded = guard_is_requested(caller);
    void *block = unlikely(selection_is_active) ? allocate_selected(request, caller)
                                                : allocate(request, caller, MOMENT_MALLOC);
    return likely(block) ? block : out_of_memory();
}

static void finish_release(struct call *call)
{
    call->failed = call->failed && !mismatch_is_false(&call->finding, call->caller.ip);
    if (unlikely(call->failed) && experiment_is_active)
        experiment_note_finding(call->finding.address);
    call_finish(call);
}

void request_release(void *pointer, enum family family, size_t given_size, const struct caller *caller)
{
    struct call call;
    prepare(caller);
    if (unlikely(experiment_is_active))
        experiment_before_free(pointer);
    call_enter(&call, *caller, MOMENT_FREE);
    heap_release(&call, pointer, family, given_size);
    finish_release(&call);
}

/* Sets `*kept` to the old block's size. */
static void *reallocate(void *pointer, size_t size, const struct caller *caller,
                        const struct treatment *treatment, size_t *kept)
{
    struct call call;
    call_enter(&call, *caller, MOMENT_REALLOC);
    struct resizing outcome =
        heap_resize(&call, pointer, size, treatment->guarded || guard_is_requested(caller));
    call_finish(&call);
    *kept = outcome.old_size;
    if (outcome.resized)
        return outcome.resized;

    /* A program that is to go on after a bad pointer gets a new block, which is likelier to let it than NULL.
     */
    bool reported = call.failed;
    struct request request = {.size = size,
                              .room = outcome.room,
                              .alignment = treatment->alignment,
                              .context = call.may_lock ? outcome.context : NULL,
                              .guarded = outcome.guarded};
    void *moved = allocate(&request, caller, MOMENT_REALLOC);
    if (!moved)
        return out_of_memory();
    if (outcome.is_a_block) {
        resize_copy(moved, pointer, min_size(size, outcome.old_size));
        call_enter(&call, *caller, MOMENT_REALLOC);
        heap_release(&call, pointer, FAMILY_MALLOC, SIZE_NOT_GIVEN);
        /* Damage to this block was reported above. */
        call.failed &= !reported || call.finding.moment == MOMENT_PURGE;
        finish_release(&call);
    }
    return moved;
}

void *request_reallocation(void *pointer, size_t size, const struct caller *caller)
{
    prepare(caller);
    if (unlikely(selection_is_active) && selection_fails(caller))
        return out_of_memory();
    struct treatment treatment =
        unlikely(experiment_is_active) ? experiment_choose(caller, size, pointer) : (struct treatment){0};
    size_t kept;
    void *block = reallocate(pointer, size, caller, &treatment, &kept);
    if (unlikely(experiment_is_active) && block)
        experiment_treat(&treatment, block, kept, size);
    return block;
}

size_t request_size(void *pointer, const struct caller *caller)
{
    struct block block;
    if (likely(block_find(pointer, false, &block)))
        return block.size;
    struct call call;
    prepare(caller);
    call_enter(&call, *caller, MOMENT_USABLE_SIZE);
    access_explain_pointer(&call, pointer);
    /* Asking the size of a freed block frees nothing. */
    if (call.finding.kind == FINDING_DOUBLE_FREE) {
        call.finding.kind = FINDING_USE_AFTER_FREE;
        call.finding.access = ACCESS_READ;
    }
    call_finish(&call);
    return 0;
}
