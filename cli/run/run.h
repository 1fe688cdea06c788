/* Runs a command with the library in every process under it, and gathers what they found. */
#pragma once

#include "cli/base/error.h"
#include "cli/model/finding.h"

#define OPTIONS_VARIABLE "MCHECK_OPTIONS"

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
} RunResult;

struct run_settings {
    char **argv;
    const char *level; /* NULL leaves it to MCHECK_OPTIONS, and else is "full" */
    const char *core;  /* or NULL */
    struct suppressions *suppressions;
    bool leaks, system_leaks, crashes, keep_going, hunt, fail_each;
    gint64 linger;  /* microseconds to wait for what the command leaves running */
    gint64 timeout; /* microseconds for each later run; 0 derives it from the first */
    unsigned jobs;  /* later runs at a time */
    /* Gets the result so far when the command outlasts a request to stop, since SIGKILL may follow. */
    void (*on_stall)(const struct run_result *result, void *context);
    void *context;
};

/* NULL if the command could not be started: see child_failure_status. */
struct run_result *run_command(const struct run_settings *settings, GError **error);

void run_result_free(struct run_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunResult, run_result_free)
