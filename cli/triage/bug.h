/* A bug, and the record of where and when it occurred. */
#pragma once

#include "cli/model/finding.h"
#include "cli/triage/input.h"

enum source {
    SOURCE_LOG,
    SOURCE_REPEAT,  /* a log's count of a finding whose report is not in the same file */
    SOURCE_SUMMARY, /* a core or a report, which tells of a process as a whole */
};

/* What one input tells of one finding in one process.  Strings are interned.  What is unknown is NULL or 0.
 */
struct occurrence {
    struct bug *bug;
    const struct input *input;
    const char *host, *program;
    uint64_t address, count, leaked_bytes;
    gint64 first_seen, last_seen; /* as from g_get_real_time */
    uint32_t process;
    uint8_t source; /* enum source */
    bool is_dated;  /* by the library, rather than by its file */
    bool is_copy;   /* another occurrence has its count */
};

/* For word that it had happened `count` times by `time`.  A count that is no higher says nothing new. */
void occurrence_raise(struct occurrence *occurrence, uint64_t count, gint64 time);

/* Strings are interned.  What is unknown is NULL or 0. */
struct bug_process {
    const char *host, *program;
    uint32_t process;
    uint64_t count;
};

struct bug {
    struct resolved_finding *finding; /* the most telling of those seen */
    char *event;                      /* what happened in it, as describe_event words it; or NULL */
    const struct input *best_input;   /* where that is from */
    GPtrArray *fingerprints;          /* interned: the bug's own, then those of other views of it */
    GPtrArray *occurrences;           /* borrowed from the tally, until bug_sum_up */
    uint64_t detail;                  /* finding_detail of `finding` */
    bool has_foreign_fingerprint;     /* another build of heapward made it, or the modules are unknown */

    /* From bug_sum_up, which also puts the totals into `finding`. */
    GPtrArray *inputs; /* of struct input, in their order */
    GArray *processes; /* of struct bug_process, those that saw it most first */
    gint64 first_seen, last_seen;
};

struct bug *bug_new(const char *fingerprint);
void bug_free(struct bug *bug);

/* Higher for a finding that tells more: one caught at the access, then one with more frames and names. */
uint64_t finding_detail(const struct resolved_finding *finding);

void bug_sum_up(struct bug *bug);

/* Most inputs first.  For g_ptr_array_sort, after bug_sum_up. */
int bugs_compare(const void *left, const void *right);
