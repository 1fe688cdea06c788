/* The public functions of memory contexts. */
#include "libmcheck/alloc/bump.h"
#include "libmcheck/alloc/reset.h"
#include "libmcheck/api/inspect.h"
#include "libmcheck/include/heapward/mcheck.h"
#include "libmcheck/process/requests.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/report.h"

#include <errno.h>
#include <stdlib.h>

/* A deleted context's record lingers, so this mistake can be caught before it does any harm. */
static struct context *living(const mcheck_context *handle)
{
    struct context *context = (struct context *)handle;
    if (unlikely(context->record.deleted)) {
        char buffer[200];
        struct text line = TEXT_IN(buffer);
        text_add(&line, "the memory context \"");
        text_escaped(&line, context->record.name, sizeof context->record.name);
        text_add(&line, "\" was used after it, or a context above it, was deleted");
        report_notice(text_string(&line));
        abort();
    }
    return context;
}

mcheck_context *mcheck_context_create(const char *name, mcheck_context *parent)
{
    process_start();
    struct context *above = parent ? living(parent) : NULL, *context = NULL;
    struct call call;
    if (call_enter(&call, CALLER(), MOMENT_MALLOC))
        context = contexts_create(name ? name : "", above);
    call_leave(&call);
    if (!context)
        errno = ENOMEM;
    return (mcheck_context *)context;
}

const char *mcheck_context_name(const mcheck_context *context)
{
    return ((const struct context *)context)->record.name;
}

static NOINLINE void *allocate_slowly(mcheck_context *handle, struct request request, struct caller caller)
{
    request.context = living(handle);
    return request_allocation(&request, &caller);
}

static NOINLINE void *allocate_slowly_from(mcheck_context *handle, size_t size, struct return_point point)
{
    return allocate_slowly(handle, (struct request){.size = size}, CALLER_AT(point));
}

void *mcheck_context_alloc(mcheck_context *context, size_t size)
{
    return context_hot_allocate((struct context *)context, size, RETURN_POINT().ip)
               ?: allocate_slowly_from(context, size, RETURN_POINT());
}

void *mcheck_context_calloc(mcheck_context *context, size_t count, size_t size)
{
    size_t total = saturating_product(count, size);
    void *block = context_hot_allocate((struct context *)context, total, CALLER().ip);
    if (block)
        return memset(block, 0, total);
    return allocate_slowly(context, (struct request){.size = total, .zeroed = true}, CALLER());
}

void *mcheck_context_aligned_alloc(mcheck_context *context, size_t alignment, size_t size)
{
    if (!is_power_of_two(alignment)) {
        errno = EINVAL;
        return NULL;
    }
    return allocate_slowly(context, (struct request){.size = size, .alignment = alignment}, CALLER());
}

char *mcheck_context_strdup(mcheck_context *context, const char *string)
{
    size_t size = strlen(string) + 1;
    char *copy = context_hot_allocate((struct context *)context, size, CALLER().ip)
                     ?: allocate_slowly(context, (struct request){.size = size}, CALLER());
    return copy ? memcpy(copy, string, size) : NULL;
}

/* From the leaves up, and without recursion, since a tree may be any depth. */
static void reset(struct context *top, bool delete_top, struct caller caller)
{
    struct call call;
    for (struct context *next = top; next && call_enter(&call, caller, MOMENT_RESET); call_finish(&call)) {
        struct context *context = next = contexts_a_leaf(next);
        context_free_all(context, &call);
        if (context->spans.oldest)
            continue; /* it stopped at a finding */
        next = context == top ? NULL : context->parent;
        if (next || delete_top)
            contexts_delete(context);
    }
}

void mcheck_context_reset(mcheck_context *context)
{
    reset(living(context), false, CALLER());
}

void mcheck_context_delete(mcheck_context *context)
{
    if (context)
        reset(living(context), true, CALLER());
}

void mcheck_context_get_statistics(const mcheck_context *handle, enum mcheck_scope scope,
                                   struct mcheck_context_statistics *statistics, size_t size)
{
    const struct context *top = living(handle);
    struct context_totals totals = {0};
    size_t children = 0;
    struct call call;
    if (call_enter(&call, CALLER(), MOMENT_VERIFY)) {
        lock_rank(RANK_CONTEXTS);
        for (const struct context *context = top; context; context = contexts_next(context, top)) {
            if (context == top || scope == MCHECK_WITH_DESCENDANTS)
                context_add_totals(context, &totals);
            children += context != top && (scope == MCHECK_WITH_DESCENDANTS || context->parent == top);
        }
        unlock_rank(RANK_CONTEXTS);
        call_leave(&call);
    }
    struct mcheck_context_statistics ours = {totals.blocks, totals.requested_bytes, totals.held_bytes,
                                             children};
    copy_sized(statistics, size, &ours, sizeof ours);
}
