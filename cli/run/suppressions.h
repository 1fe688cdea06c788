/* The suppressions of a run: reads their files, and sorts out the findings that they cover. */
#pragma once

#include "cli/model/finding.h"
#include "cli/run/rules/rules.h"

typedef struct suppressions Suppressions;

struct suppressions *suppressions_new(void);
void suppressions_free(struct suppressions *suppressions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suppressions, suppressions_free)

/* Both add a file's rules.  An error names the file and the line. */
bool suppressions_load(struct suppressions *suppressions, const char *path, GError **error);
bool suppressions_parse(struct suppressions *suppressions, const char *name, const char *bytes, size_t size,
                        GError **error);

/* The file that MCHECK_OPTIONS names as `suppressions`, for g_free, or NULL. */
char *suppressions_from_environment(void);

/* After all files are loaded: says that a baseline will be written to `path`, or to a stream if that is NULL,
 * so that it keeps what is there now.  Fails if that is no suppression file of ours. */
bool suppressions_plan_baseline(struct suppressions *suppressions, const char *path, GError **error);

/* Version 1 knows an overflow by the call that found its damage, which is never made or never seen once a
 * guard page has caught the write.  So while such lines apply, the level `full` must guard no blocks. */
bool suppressions_forbid_guards(const struct suppressions *suppressions);

struct sorted_findings {
    GPtrArray *reported, *suppressed; /* merged */
};

/* Empties `findings`, which have symbols and are not yet merged.  May add sentences to `notices`. */
struct sorted_findings suppressions_sort_out(struct suppressions *suppressions, GPtrArray *findings,
                                             GPtrArray *notices);

/* For findings that have gained stacks since. */
void suppressions_sort_again(struct suppressions *suppressions, struct sorted_findings sorted);

struct unused_suppression {
    const char *file, *kind, *pattern;
    unsigned line;
};

/* The first `limit` lines that covered nothing, and in `*total` how many there are.  Valgrind's entries are
 * left out: its files are written to serve many programs. */
GArray *suppressions_unused(const struct suppressions *suppressions, unsigned limit, unsigned *total);
