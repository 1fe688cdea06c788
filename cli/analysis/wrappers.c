#include "cli/analysis/wrappers.h"

#include "cli/model/own_frames.h"

enum {
    /* A call that asks for various sizes is a wrapper once it has this many callers.  Code with no name needs
     * fewer, since its offset would tell a reader no more than its caller does. */
    CALLERS_IF_UNNAMED = 3,
    CALLERS_IF_NAMED = 8,
    UNNAMED_INSIDE =
        2, /* frames with no name that may lie inside a wrapper: its helpers, if it is stripped */
};

struct usage {
    uint64_t smallest, largest;
    const char *callers[CALLERS_IF_NAMED]; /* interned sites */
    unsigned caller_count;
};

struct wrappers {
    char **patterns;
    GHashTable *usages; /* from an interned site to struct usage */
};

struct wrappers *wrappers_new(const char *const *patterns)
{
    struct wrappers *wrappers = g_new(struct wrappers, 1);
    *wrappers = (struct wrappers){
        .patterns = g_strdupv((char **)patterns),
        .usages = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return wrappers;
}

void wrappers_free(struct wrappers *wrappers)
{
    if (!wrappers)
        return;
    g_strfreev(wrappers->patterns);
    g_hash_table_unref(wrappers->usages);
    g_free(wrappers);
}

static bool is_named_by_user(const struct wrappers *wrappers, const char *function)
{
    for (char **pattern = wrappers->patterns; function && pattern && *pattern; pattern++)
        if (g_pattern_match_simple(*pattern, function_bare_name(function)) ||
            g_pattern_match_simple(*pattern, function))
            return true;
    return false;
}

static void note_caller(struct usage *usage, const char *caller)
{
    for (unsigned i = 0; i < usage->caller_count; i++)
        if (usage->callers[i] == caller)
            return;
    if (usage->caller_count < G_N_ELEMENTS(usage->callers))
        usage->callers[usage->caller_count++] = caller;
}

void wrappers_observe(struct wrappers *wrappers, const struct call_stack *stack, uint64_t smallest,
                      uint64_t largest)
{
    for (size_t i = 0, calls = 0; i + 1 < stack->count && calls < WRAPPER_CALLS_OBSERVED; i++) {
        if (stack->frames[i].inlined)
            continue;
        /* A named function further out may well vary its sizes for reasons of its own. */
        if (calls++ > 0 && stack->frames[i].function)
            return;
        const char *site = frame_site(&stack->frames[i]);
        struct usage *usage = g_hash_table_lookup(wrappers->usages, site);
        if (!usage) {
            usage = g_memdup2(&(struct usage){.smallest = smallest}, sizeof *usage);
            g_hash_table_insert(wrappers->usages, (void *)site, usage);
        }
        usage->smallest = MIN(usage->smallest, smallest);
        usage->largest = MAX(usage->largest, largest);
        note_caller(usage, frame_site(&stack->frames[i + 1]));
    }
}

static bool is_wrapper(struct wrappers *wrappers, const struct frame *frame)
{
    if (frame_is_wrapper(frame) || is_named_by_user(wrappers, frame->function))
        return true;
    const struct usage *usage = g_hash_table_lookup(wrappers->usages, frame_site(frame));
    return usage && usage->smallest < usage->largest &&
           usage->caller_count >= (frame->function ? CALLERS_IF_NAMED : CALLERS_IF_UNNAMED);
}

const struct frame *wrappers_site(struct wrappers *wrappers, const struct call_stack *stack)
{
    if (stack->count == 0)
        return NULL;
    size_t site = 0;
    for (size_t i = 0; i < stack->count && i <= site + UNNAMED_INSIDE; i++) {
        if (is_wrapper(wrappers, &stack->frames[i]))
            site = i + 1;
        else if (stack->frames[i].function)
            break;
    }
    return &stack->frames[MIN(site, stack->count - 1)];
}
