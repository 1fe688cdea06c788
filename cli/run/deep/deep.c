#include "cli/run/deep/deep.h"

#include "cli/base/shell.h"
#include "cli/run/deep/bounds.h"
#include "cli/run/deep/uninitialized.h"

/* Of a steady, correct command: the reference, two for bounds and two for fills. */
enum { USUAL_RUNS = 5 };

/* The shell, make and the compiler are not what is being tested, unless there is nothing else. */
static struct sample *run_reference(struct study *study)
{
    static const struct plan zeros;
    struct sample *sample = study_run(study, &zeros, "");
    if (!sample || sample->outcome.observed > 0 || sample->timed_out)
        return sample;
    sample_free(sample);
    study->includes_system = true;
    return study_run(study, &zeros, "");
}

/* A run that went wrong may have left the command's files half written, so it is never the last. */
static void restore_files(struct study *study)
{
    study->task = "with zeros in new blocks";
    if (study->last_run_differed)
        sample_free(study_repeat_reference(study, false));
}

static bool has_errors(const GPtrArray *findings)
{
    for (unsigned i = 0; i < findings->len; i++)
        if (((const struct resolved_finding *)findings->pdata[i])->facts.kind != FINDING_LEAK)
            return true;
    return false;
}

static bool has_traced_error(const GPtrArray *findings)
{
    for (unsigned i = 0; i < findings->len; i++) {
        uint16_t flags = ((const struct resolved_finding *)findings->pdata[i])->facts.flags;
        if (flags & FINDING_AT_ACCESS && !(flags & FINDING_BAD_VALUE))
            return true;
    }
    return false;
}

static void note_shortfalls(struct study *study)
{
    if (study->reference->outcome.observed > MOST_OBSERVED)
        study_note_gap(study, "only the first %d processes were checked for uninitialised reads",
                       MOST_OBSERVED);
    if (study->shortfalls & SHORT_OF_GUARDS)
        study_note_gap(
            study,
            "the blocks were too many or too large to guard them all; --level guard guards as many as fit");
    if (study->shortfalls & SHORT_OF_FILL)
        study_note_gap(study,
                       "some huge blocks were checked for uninitialised reads only in their first MiB");
    if (study->shortfalls & SHORT_OF_WATCH)
        study_note_gap(study,
                       "this processor cannot watch single bytes, so a suspected read was not confirmed");
}

/* The file of the innermost frame that is the user's own, or NULL. */
static const char *own_module(const struct call_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].module && !frame_is_system(&stack->frames[i]))
            return stack->frames[i].module;
    return NULL;
}

static GHashTable *index_own_stacks(const GPtrArray *stacks)
{
    GHashTable *index = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (unsigned i = 0; i < stacks->len; i++) {
        struct allocating_stack *stack = stacks->pdata[i];
        if (own_module(&stack->frames))
            g_hash_table_add(index, &stack->fingerprint);
    }
    return index;
}

/* What is done only once, because of a stamp file or a cache, has had none of the later runs' checks. */
static void note_unrepeated(struct study *study, const GPtrArray *stacks)
{
    for (unsigned i = 0; i < stacks->len; i++) {
        const struct allocating_stack *stack = stacks->pdata[i];
        if (!g_hash_table_contains(study->unrepeated, &stack->fingerprint))
            continue;
        g_autofree char *file = shell_quote(own_module(&stack->frames));
        study_note_gap(
            study, "code in %s allocated only in the first run, so --deep did not check its blocks", file);
    }
}

bool deep_search(struct runner *runner, const struct ledger *first, int first_status, GPtrArray *findings)
{
    g_autoptr(GHashTable) unrepeated = index_own_stacks(first->stacks);
    struct study study = {
        .runner = runner,
        .findings = findings,
        .unrepeated = unrepeated,
        .keeps_usual_guards = has_errors(findings),
        .has_unexplained_failure = first_status != 0 && !has_traced_error(findings),
        .task = "with zeros in new blocks",
        .runs_to_come = USUAL_RUNS,
        .progress = progress_start("", USUAL_RUNS),
    };
    g_autoptr(Sample) reference = study.reference = run_reference(&study);
    if (reference && reference->timed_out) {
        study_note_gap(&study,
                       "--deep checked nothing: the command's second run ran out of time (--timeout)");
    } else if (reference) {
        bounds_search(&study);
        uninitialized_search(&study);
        restore_files(&study);
        note_shortfalls(&study);
        if (!study.is_cut_short)
            note_unrepeated(&study, first->stacks);
        if (reference->status != first_status && !has_errors(findings))
            study_note_gap(&study,
                           "the command ended with status %d when it was run again, and %d at first; "
                           "--deep saw only what the later runs did",
                           reference->status, first_status);
    }
    progress_finish(&study.progress);
    return !study.has_gaps && !study.is_cut_short;
}
