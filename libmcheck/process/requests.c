#include "libmcheck/process/requests.h"

#include "libmcheck/heap/context.h"
#include "libmcheck/heap/damage.h"
#include "libmcheck/heap/guarded.h"
#include "libmcheck/heap/reentry.h"
#include "libmcheck/heap/resize.h"
#include "libmcheck/heap/settings.h"
#include "libmcheck/process/checks.h"
#include "libmcheck/process/policy.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/report.h"

#include <errno.h>

static void *out_of_memory(void)
{
    errno = ENOMEM;
    return NULL;
}

static void begin(struct call *call, const struct caller *caller, enum moment moment)
{
    if (unlikely(current_thread == &new_thread)) {
        process_start();
        process_attach_thread(*caller);
    }
    if (unlikely(checks_are_pedantic()))
        check_heap(*caller, MOMENT_VERIFY);
    call_begin(call, *caller, current_thread, moment);
}

static COLD void mention_guard_budget(void)
{
    static bool mentioned;
    if (guarded_budget_was_reached() && !__atomic_exchange_n(&mentioned, true, __ATOMIC_RELAXED))
        report_notice(
            "guard pages have reached their budget of memory (guard_budget_mb), mappings or address "
            "space; while that lasts, new blocks get the other checks only");
}

static void *allocate(struct call *call, struct request *request)
{
    request->guarded |=
        settings.level == LEVEL_GUARD || (unlikely(policy_applies) && policy_guards(&call->caller));
    void *block;
    bool again;
    do {
        call->failed = false;
        if (unlikely(!call_enter(call)))
            return reentry_allocate(call, request);
        block = request->context ? context_allocate(request->context, call, request)
                                 : heap_allocate(call, request);
        again = !block && call->failed;
        call_finish(call);
    } while (unlikely(again));
    if (unlikely(request->guarded))
        mention_guard_budget();
    return block;
}

void *request_allocation(struct request *request, const struct caller *caller)
{
    struct call call;
    begin(&call, caller, MOMENT_MALLOC);
    void *block = unlikely(policy_applies) && policy_fails(caller) ? NULL : allocate(&call, request);
    return likely(block) ? block : out_of_memory();
}

/* `reported` says that the damage to this very block has been reported already. */
static void release(struct call *call, void *pointer, enum family family, size_t given_size, bool reported)
{
    call->failed = false;
    if (unlikely(!call_enter(call))) {
        reentry_release(call, pointer);
        return;
    }
    heap_release(call, pointer, family, given_size);
    call->failed &= !reported || call->finding.moment == MOMENT_PURGE;
    call_finish(call);
}

void request_release(void *pointer, enum family family, size_t given_size, const struct caller *caller)
{
    struct call call;
    begin(&call, caller, MOMENT_FREE);
    release(&call, pointer, family, given_size, false);
}

static struct resizing resize(struct call *call, void *pointer, size_t size)
{
    if (likely(call_enter(call))) {
        struct resizing outcome = heap_resize(call, pointer, size);
        call_finish(call);
        return outcome;
    }
    struct block block;
    bool found = block_find(pointer, false, &block);
    return (struct resizing){.is_a_block = found, .old_size = found ? block.size : 0};
}

void *request_reallocation(void *pointer, size_t size, const struct caller *caller)
{
    struct call call;
    begin(&call, caller, MOMENT_REALLOC);
    if (unlikely(policy_applies) && policy_fails(caller))
        return out_of_memory();
    struct resizing outcome = resize(&call, pointer, size);
    if (outcome.resized)
        return outcome.resized;

    /* A program that is to go on after a bad pointer gets a new block, which is likelier to let it than NULL.
     */
    bool reported = call.failed;
    struct request request = {
        .size = size, .room = outcome.room, .context = outcome.context, .guarded = outcome.was_guarded};
    void *moved = allocate(&call, &request);
    if (!moved)
        return out_of_memory();
    if (outcome.is_a_block) {
        memcpy(moved, pointer, min_size(size, outcome.old_size));
        release(&call, pointer, FAMILY_MALLOC, SIZE_NOT_GIVEN, reported);
    }
    return moved;
}

size_t request_size(void *pointer, const struct caller *caller)
{
    struct block block;
    if (likely(block_find(pointer, false, &block)))
        return block.size;
    struct call call;
    begin(&call, caller, MOMENT_USABLE_SIZE);
    if (!call_enter(&call))
        return 0;
    damage_explain_pointer(&call, pointer);
    /* Asking the size of a freed block frees nothing. */
    if (call.finding.kind == FINDING_DOUBLE_FREE) {
        call.finding.kind = FINDING_USE_AFTER_FREE;
        call.finding.access = ACCESS_READ;
    }
    call_finish(&call);
    return 0;
}

void request_reset(struct context *context, const struct caller *caller)
{
    struct call call;
    begin(&call, caller, MOMENT_RESET);
    while (context->spans.oldest && call_enter(&call)) {
        call.failed = false;
        context_free_all(context, &call);
        call_finish(&call);
    }
}
