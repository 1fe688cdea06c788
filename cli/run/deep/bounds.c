#include "cli/run/deep/bounds.h"

#include "cli/base/preload.h"
#include "cli/run/hunt.h"
#include "libmcheck/format/layout.h"

/* Runs with blocks that are not aligned.  The last ones align all to a word, which is all that tags need. */
enum { MOST_ROUNDS = 8, ROUNDS_BY_BYTE = 6, WORD_ALIGNMENT = 8 };

/* A guard costs some microseconds, many times what the allocation does.  Few bugs read before a block. */
enum { GUARDS_AFTER = 100000, GUARDS_BEFORE = 30000, FACTOR_AFTER_FAILURE = 20 };

static uint64_t guards_to_spend(const struct study *study, bool before)
{
    if (g_strcmp0(study->runner->settings->level, "guard") == 0)
        return UINT64_MAX;
    return (uint64_t)(before ? GUARDS_BEFORE : GUARDS_AFTER) *
           (study->has_unexplained_failure ? FACTOR_AFTER_FAILURE : 1);
}

/* A crash on a bad value, like damage, comes after the access that is to blame. */
static bool is_at_access(const struct resolved_finding *finding)
{
    return (finding->facts.flags & (FINDING_AT_ACCESS | FINDING_BAD_VALUE)) == FINDING_AT_ACCESS;
}

static bool is_same_access(const struct resolved_finding *a, const struct resolved_finding *b)
{
    const struct frame *one = call_stack_own_frame(&a->stack), *other = call_stack_own_frame(&b->stack);
    return a->facts.kind == b->facts.kind && one && other && frame_site(one) == frame_site(other);
}

static bool is_same_bug(const struct resolved_finding *a, const struct resolved_finding *b)
{
    if (is_same_access(a, b))
        return true;
    if (is_at_access(a) && is_at_access(b))
        return false;
    const struct resolved_finding *late = is_at_access(a) ? b : a, *other = late == a ? b : a;
    /* A read does no damage. */
    return hunt_is_same_fault(late, other) &&
           (late->facts.flags & FINDING_BAD_VALUE || other->facts.flags & FINDING_BAD_VALUE ||
            other->facts.access != ACCESS_READ);
}

/* The finding so far that is the same bug, or NULL. */
static struct resolved_finding **find_known(const struct study *study, const struct resolved_finding *finding)
{
    for (unsigned i = 0; i < study->findings->len; i++)
        if (is_same_bug(study->findings->pdata[i], finding))
            return (struct resolved_finding **)&study->findings->pdata[i];
    return NULL;
}

static void offer_repeat(const struct study *study, struct resolved_finding *finding, bool before)
{
    const struct call_stack *origin = &finding->block.allocated_at;
    bool is_exact = !before && finding->facts.kind == FINDING_OVERFLOW;
    g_autofree char *site = origin->count && origin->frames[0].module
                                ? preload_option("guard_site", frame_site(&origin->frames[0]))
                                : g_strdup("guard_effort=100000");
    g_autofree char *options = g_strconcat(site,
                                           before     ? ":guard_side=before"
                                           : is_exact ? ":guard_align=1"
                                                      : "",
                                           NULL);
    study_offer_repeat(study, finding, options);
}

static void adopt_findings(struct study *study, const struct sample *sample, bool before)
{
    for (unsigned i = 0; i < sample->findings->len; i++) {
        struct resolved_finding *finding = runner_resolve(study->runner, sample->findings->pdata[i]);
        struct resolved_finding **known = find_known(study, finding);
        offer_repeat(study, finding, before);
        if (!known) {
            g_ptr_array_add(study->findings, finding);
        } else if (is_at_access(finding) && !is_at_access(*known)) {
            /* It is the same fault, and keeps its identity. */
            finding->identity = resolved_finding_identity(*known);
            resolved_finding_free(*known);
            *known = finding;
        } else {
            resolved_finding_free(finding);
        }
    }
}

/* With every block aligned, whatever is found is true. */
static struct sample *run_aligned(struct study *study, bool before, const struct suspect_list *suspects)
{
    struct plan plan = {
        .guards = guards_to_spend(study, before), .alignment = MIN_ALIGNMENT, .watched = *suspects};
    struct sample *sample = study_run(study, &plan, before ? "guard_side=before" : "guard_side=after");
    if (!sample)
        return NULL;
    adopt_findings(study, sample, before);
    if (sample->findings->len == 0 &&
        (sample->timed_out || (suspects->count == 0 && sample->status != study->reference->status)))
        study_note_gap(study,
                       "the command %s with a guard page %s every block, so some reads were not checked",
                       sample->timed_out ? "ran out of time (--timeout)" : "ends differently",
                       before ? "before" : "after");
    return sample;
}

static bool is_listed(const struct stack_list *list, uint64_t stack)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->stacks[i] == stack)
            return true;
    return false;
}

/* Returns whether any is new. */
static bool add_stacks(struct stack_list *list, const struct stack_list *more)
{
    size_t count = list->count;
    for (size_t i = 0; i < MIN(more->count, MOST_LISTED) && list->count < MOST_LISTED; i++)
        if (!is_listed(list, more->stacks[i]))
            list->stacks[list->count++] = more->stacks[i];
    return list->count > count;
}

/* Whether the run gives no reason to look closer. */
static bool is_uneventful(const struct study *study, const struct sample *exact)
{
    return exact->outcome.suspects.count == 0 && exact->findings->len == 0 &&
           conduct_ends_alike(study->reference->conduct, exact->conduct);
}

/* Whether the lack of alignment made no difference.  `aligned` has watched the suspects of `exact`. */
static bool is_explained(const struct study *study, const struct sample *exact, const struct sample *aligned)
{
    return conduct_ends_alike(aligned->conduct, exact->conduct) ||
           (exact->outcome.suspects.count == 0 &&
            conduct_ends_alike(study->reference->conduct, exact->conduct));
}

static void note_alignment(struct study *study, const struct plan *plan)
{
    if (plan->alignment > 1)
        study_note_gap(
            study,
            "the command needs aligned blocks, so reads of up to %d bytes past their ends were not checked",
            plan->alignment - 1);
    else if (plan->exempt.count > 0)
        study_note_gap(study,
                       "the blocks from %u allocating stack%s were left aligned, so reads of up to %d bytes "
                       "past their ends may have been missed",
                       plan->exempt.count, plural(plan->exempt.count), MIN_ALIGNMENT - 1);
}

static void search_after(struct study *study)
{
    struct plan plan = {.guards = guards_to_spend(study, false), .alignment = 1};
    g_autoptr(Sample) aligned = NULL;
    for (unsigned round = 1; plan.alignment < MIN_ALIGNMENT; round++) {
        g_autoptr(Sample) exact = study_run(study, &plan, "guard_side=after:guard_align=1");
        if (!exact)
            return;
        if (round == 1 && exact->findings->len == 0 && !is_uneventful(study, exact))
            sample_free(study_repeat_reference(study, false));
        if (is_uneventful(study, exact))
            break;
        if (!aligned || exact->outcome.suspects.count > 0) {
            sample_free(aligned);
            aligned = run_aligned(study, false, &exact->outcome.suspects);
        }
        if (!aligned || is_explained(study, exact, aligned))
            break;
        if (!add_stacks(&plan.exempt, &exact->outcome.blamed) || round == ROUNDS_BY_BYTE ||
            round >= MOST_ROUNDS)
            plan.alignment = plan.alignment == 1 ? WORD_ALIGNMENT : MIN_ALIGNMENT;
    }
    note_alignment(study, &plan);
}

void bounds_search(struct study *study)
{
    static const struct suspect_list none;
    study->task = "guarding the ends of blocks";
    search_after(study);
    study->task = "guarding the starts of blocks";
    sample_free(run_aligned(study, true, &none));
}
