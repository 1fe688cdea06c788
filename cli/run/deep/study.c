#include "cli/run/deep/study.h"

#include "cli/base/file.h"
#include "cli/run/trial.h"

#include <unistd.h>

/* A run gets this many times as long as the reference took, this much more, and time for its guards. */
enum { TIME_LIMIT_FACTOR = 10, MICROSECONDS_A_GUARD = 100 };
#define TIME_LIMIT_MARGIN (2 * G_TIME_SPAN_SECOND)

/* Likewise for the memory that one process asks for. */
enum { BYTES_LIMIT_FACTOR = 4, BYTES_LIMIT_MARGIN = 256 << 20 };

/* Counting and filling make each allocation slower than in the first run. */
enum { REFERENCE_TIME_FACTOR = 2 };

struct attempt {
    struct plan plan;
    int file;
    struct sample *sample;
};

void sample_free(struct sample *sample)
{
    if (!sample)
        return;
    conduct_free(sample->conduct);
    g_ptr_array_unref(sample->findings);
    g_ptr_array_unref(sample->stacks);
    g_free(sample);
}

static bool write_plan(const struct mailbox *mailbox, void *context, GError **error)
{
    struct attempt *attempt = context;
    attempt->file = mailbox_add_file(mailbox, EXPERIMENT_FILE);
    return (attempt->file >= 0 && ftruncate(attempt->file, sizeof(struct experiment)) == 0 &&
            write_at(attempt->file, &attempt->plan, sizeof attempt->plan,
                     offsetof(struct experiment, plan))) ||
           fail_errno(error, "cannot write the plan for --deep (set TMPDIR to another folder)");
}

static void read_sample(const struct trial *trial, void *context)
{
    struct attempt *attempt = context;
    const struct ledger *ledger = trial->ledger;
    struct sample *sample = attempt->sample = g_new(struct sample, 1);
    *sample = (struct sample){
        .conduct = conduct_new(trial->status, ledger->findings->len),
        .findings = g_ptr_array_ref(ledger->findings),
        .stacks = g_ptr_array_ref(ledger->stacks),
        .status = trial->status,
        .timed_out = trial->timed_out,
    };
    read_at(attempt->file, &sample->outcome, sizeof sample->outcome, offsetof(struct experiment, outcome));
    for (size_t i = 0; i < MIN(sample->outcome.observed, MOST_OBSERVED); i++) {
        struct observation observation = {0};
        read_at(attempt->file, &observation, sizeof observation,
                offsetof(struct experiment, observations) + i * sizeof observation);
        conduct_add(sample->conduct, &observation);
        sample->blocks += observation.blocks;
        sample->most_bytes = MAX(sample->most_bytes, observation.bytes);
    }
}

static gint64 time_limit_for(const struct study *study, bool is_slow)
{
    const struct runner *runner = study->runner;
    const struct sample *reference = study->reference;
    if (runner->settings->timeout)
        return runner->settings->timeout;
    if (!reference)
        return REFERENCE_TIME_FACTOR * runner->time_limit;
    gint64 limit = TIME_LIMIT_FACTOR * reference->duration + TIME_LIMIT_MARGIN;
    return is_slow ? limit + runner->time_limit +
                         (gint64)MIN(reference->blocks, G_MAXUINT32) * MICROSECONDS_A_GUARD
                   : limit;
}

static void show_progress(struct study *study)
{
    g_autofree char *label = g_strdup_printf("Run %u of --deep, %s", ++study->runs + 1, study->task);
    study->runs_to_come -= study->runs_to_come > 0;
    study->progress.label = g_intern_string(label);
    study->progress.total = study->runs + study->runs_to_come;
    progress_update(&study->progress, study->runs - 1);
}

struct sample *study_run(struct study *study, const struct plan *plan, const char *options)
{
    if (study->is_cut_short)
        return NULL;
    show_progress(study);
    struct attempt attempt = {*plan, .file = -1};
    attempt.plan.includes_system = study->includes_system;
    attempt.plan.lists_stacks |= g_hash_table_size(study->unrepeated) > 0;
    if (study->reference)
        attempt.plan.most_bytes = BYTES_LIMIT_FACTOR * study->reference->most_bytes + BYTES_LIMIT_MARGIN;
    g_autofree char *all_options = g_strconcat("experiment=1:seed=1:detect_leaks=0",
                                               study->keeps_usual_guards ? "" : ":level=full:guard_effort=0",
                                               *options ? ":" : "", options, NULL);
    const struct trial_setup setup = {.options = all_options,
                                      .time_limit = time_limit_for(study, plan->guards || *options),
                                      .prepare = write_plan};
    gint64 start = g_get_monotonic_time();
    study->is_cut_short = !trial_run_alone(study->runner, &setup, read_sample, &attempt);
    if (attempt.file >= 0)
        close(attempt.file);
    if (attempt.sample) {
        attempt.sample->duration = g_get_monotonic_time() - start;
        study->last_run_differed =
            study->reference && !conduct_is_alike(study->reference->conduct, attempt.sample->conduct);
        study->shortfalls |= attempt.sample->outcome.shortfalls;
        for (unsigned i = 0; i < attempt.sample->stacks->len; i++) {
            const struct allocating_stack *stack = attempt.sample->stacks->pdata[i];
            g_hash_table_remove(study->unrepeated, &stack->fingerprint);
        }
    }
    return attempt.sample;
}

struct sample *study_repeat_reference(struct study *study, bool lists_stacks)
{
    struct sample *sample = study_run(study, &(struct plan){.lists_stacks = lists_stacks}, "");
    if (sample)
        conduct_learn(study->reference->conduct, sample->conduct);
    study->last_run_differed = false;
    return sample;
}

void study_note_gap(struct study *study, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(study->runner->notices, sentence, g_str_equal, NULL))
        runner_notice(study->runner, "%s", sentence);
    study->has_gaps = true;
}

void study_offer_repeat(const struct study *study, struct resolved_finding *finding, const char *options)
{
    g_autofree char *command = runner_repeating_command(study->runner, options);
    resolved_finding_note(finding, "To repeat it: %s", command);
}
