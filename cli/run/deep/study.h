/* What the searches of --deep share: a way to run the command under a plan (libmcheck/format/experiment.h),
 * and what is known so far.  Runs are made one at a time, since they may use the same files and ports. */
#pragma once

#include "cli/base/progress.h"
#include "cli/run/deep/conduct.h"
#include "cli/run/runner.h"

/* One run. */
typedef struct sample {
    struct outcome outcome;
    struct conduct *conduct;
    GPtrArray *findings; /* struct resolved_finding, with no symbols yet */
    GPtrArray *stacks;   /* struct allocating_stack, if the plan asked for them */
    int status;
    bool timed_out;
    gint64 duration;
    uint64_t blocks;     /* of all processes */
    uint64_t most_bytes; /* that one process asked for */
} Sample;

void sample_free(struct sample *sample);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sample, sample_free)

struct study {
    struct runner *runner;
    GPtrArray *findings;      /* struct resolved_finding, with symbols: the first run's, and ours */
    struct sample *reference; /* with zeros in all new blocks; NULL until that has run */
    GHashTable
        *unrepeated; /* the first run's own allocating stacks that no later run has had, by fingerprint */
    bool includes_system;
    bool keeps_usual_guards;      /* so that a process stops where it did in the first run */
    bool has_unexplained_failure; /* so more guards are worth their time */
    bool last_run_differed;       /* from the reference, in what is steady */
    bool is_cut_short;            /* no more runs are made */
    bool has_gaps;                /* something could not be judged */
    unsigned shortfalls;          /* of all runs */

    const char *task; /* for the meter, like the next three */
    unsigned runs, runs_to_come;
    struct progress progress;
};

/* `options` are more of MCHECK_OPTIONS.  NULL once the study is cut short. */
struct sample *study_run(struct study *study, const struct plan *plan, const char *options);

/* Runs as the reference did, to learn what differs anyway. */
struct sample *study_repeat_reference(struct study *study, bool lists_stacks);

/* Says what could not be judged. */
void study_note_gap(struct study *study, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds to the finding a note with the command that shows it again in one run, or if `options` is NULL by
 * --deep. */
void study_offer_repeat(const struct study *study, struct resolved_finding *finding, const char *options);
