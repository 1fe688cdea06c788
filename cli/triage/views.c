#include "cli/triage/views.h"

#include "cli/base/order.h"

/* From `*next` on.  Inlined frames and our own are missing from some inputs, so they are not compared. */
static const struct frame *next_call(const struct call_stack *stack, size_t *next)
{
    while (*next < stack->count) {
        const struct frame *frame = &stack->frames[(*next)++];
        if (!frame->inlined && !frame_is_ours(frame))
            return frame;
    }
    return NULL;
}

static bool frames_agree(const struct frame *a, const struct frame *b)
{
    if (a->build_id && a->build_id == b->build_id)
        return a->offset == b->offset;
    if (a->function && b->function && a->line)
        return a->function == b->function && a->line == b->line;
    return !(a->build_id && b->build_id) && a->module == b->module && a->offset == b->offset;
}

/* In the frames that both have.  A stack that only `poor` has is no help. */
static bool stacks_agree(const struct call_stack *poor, const struct call_stack *rich)
{
    size_t i = 0, j = 0;
    for (const struct frame *a, *b; (a = next_call(poor, &i)) && (b = next_call(rich, &j));)
        if (!frames_agree(a, b))
            return false;
    return rich->count > 0 || poor->count == 0;
}

static bool is_view_of(const struct resolved_finding *poor, const struct resolved_finding *rich)
{
    if (resolved_finding_kind_number(poor) != resolved_finding_kind_number(rich) ||
        poor->signal != rich->signal)
        return false;
    if (poor->reaction != REACTION_NONE)
        return stacks_agree(resolved_finding_main_stack(poor), resolved_finding_main_stack(rich));
    unsigned differences = (poor->facts.flags ^ rich->facts.flags) & IDENTIFYING_FLAGS;
    /* Only a write explains damage. */
    if (differences && (differences != FINDING_AT_ACCESS || rich->facts.access != ACCESS_WRITE))
        return false;
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        if (finding_is_identified_by(&poor->facts, role) &&
            !stacks_agree(resolved_finding_stack(poor, role), resolved_finding_stack(rich, role)))
            return false;
    return true;
}

/* The frame that all views of a bug share, or NULL. */
static const struct frame *anchor_of(const struct resolved_finding *finding)
{
    bool has_block = finding->reaction == REACTION_NONE && finding->block.allocated_at.count > 0;
    const struct call_stack *stack =
        has_block ? &finding->block.allocated_at : resolved_finding_identifying_stack(finding, 0);
    return next_call(stack, &(size_t){0});
}

static guint hash_process(const void *key)
{
    return ((const struct occurrence *)key)->process;
}

static gboolean same_process(const void *left, const void *right)
{
    const struct occurrence *a = left, *b = right;
    return a->process == b->process && a->host == b->host;
}

/* Of several bugs that would each explain `poor`, the one that most of its processes saw too; or NULL. */
static struct bug *choose_by_processes(const struct bug *poor, const GPtrArray *candidates)
{
    g_autoptr(GHashTable) processes = g_hash_table_new(hash_process, same_process);
    for (unsigned i = 0; i < poor->occurrences->len; i++)
        g_hash_table_add(processes, poor->occurrences->pdata[i]);
    struct bug *chosen = NULL;
    for (unsigned i = 0, most = 0; i < candidates->len; i++) {
        struct bug *candidate = candidates->pdata[i];
        unsigned shared = 0;
        for (unsigned j = 0; j < candidate->occurrences->len; j++)
            shared += g_hash_table_contains(processes, candidate->occurrences->pdata[j]) != FALSE;
        chosen = shared > most ? candidate : chosen;
        most = MAX(most, shared);
    }
    return chosen;
}

/* The bugs that are filed under an interned name. */
static GPtrArray *shelf(GHashTable *index, const char *name)
{
    GPtrArray *bugs = g_hash_table_lookup(index, name);
    if (!bugs)
        g_hash_table_insert(index, (void *)name, bugs = g_ptr_array_new());
    return bugs;
}

/* A view may lack either of its anchor's names, so a bug is filed under both. */
enum { ANCHOR_NAMES = 2 };

static struct bug *find_richer(const struct bug *poor, GPtrArray *const shelves[ANCHOR_NAMES])
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned name = 0; name < ANCHOR_NAMES; name++) {
        for (unsigned i = 0; i < shelves[name]->len; i++) {
            struct bug *rich = shelves[name]->pdata[i];
            if (is_view_of(poor->finding, rich->finding) && g_hash_table_add(listed, rich))
                g_ptr_array_add(candidates, rich);
        }
    }
    if (candidates->len <= 1)
        return candidates->len ? candidates->pdata[0] : NULL;
    struct bug *chosen = choose_by_processes(poor, candidates);
    if (!chosen)
        resolved_finding_note(poor->finding, "This may be any of %u other bugs here, of which more is known.",
                              candidates->len);
    return chosen;
}

static void join(struct bug *rich, struct bug *poor)
{
    g_ptr_array_extend(rich->occurrences, poor->occurrences, NULL, NULL);
    g_ptr_array_set_size(poor->occurrences, 0);
    g_ptr_array_insert(rich->fingerprints, poor->has_foreign_fingerprint ? -1 : 0,
                       poor->fingerprints->pdata[0]);
}

static int compare_detail(const void *left, const void *right)
{
    const struct bug *a = *(struct bug *const *)left, *b = *(struct bug *const *)right;
    int order = COMPARE(b->detail, a->detail);
    return order ? order : g_strcmp0(a->fingerprints->pdata[0], b->fingerprints->pdata[0]);
}

void join_views(GPtrArray *bugs)
{
    g_autoptr(GHashTable) index = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_ptr_array_sort(bugs, compare_detail);
    for (unsigned i = 0; i < bugs->len; i++) {
        struct bug *bug = bugs->pdata[i];
        const struct frame *anchor = anchor_of(bug->finding);
        if (!anchor)
            continue;
        GPtrArray *shelves[ANCHOR_NAMES] = {shelf(index, frame_site(anchor)),
                                            shelf(index, frame_name(anchor))};
        struct bug *rich = find_richer(bug, shelves);
        if (rich)
            join(rich, bug);
        for (unsigned name = 0; name < ANCHOR_NAMES && !rich; name++)
            g_ptr_array_add(shelves[name], bug);
    }
}
