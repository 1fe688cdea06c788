/* All that a run found, ready to be reported. */
#pragma once

#include "cli/model/finding.h"

typedef struct run_result {
    char *command;          /* quoted for a shell */
    const char *program;    /* the file that it ran; interned */
    int exit_status;        /* the command's, or -1 while it runs */
    uint64_t processes;     /* that were checked */
    GArray *unchecked;      /* struct unchecked */
    GArray *skipped_checks; /* struct skipped_check */
    GPtrArray *crashes;     /* struct resolved_finding, of the kind "crash" */
    GPtrArray *findings;    /* struct resolved_finding, merged */
    GPtrArray *suppressed;  /* likewise */
    const struct suppressions *suppressions;
    GPtrArray *notices;     /* sentences */
    uint64_t system_leaks;  /* blocks that system tools leaked, which are not findings */
    uint64_t failed_stacks; /* allocating stacks that --fail-each made fail */
    bool complete;          /* every process was checked to its end */
    const char *failure;    /* why the run fails even with no findings, or NULL */
    bool crashes_are_findings;
    bool checked_only_system_tools;
} RunResult;

void run_result_free(struct run_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunResult, run_result_free)
