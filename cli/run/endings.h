/* How the processes of a run ended: which of them crashed, and which missed a last check.  A death may be
 * told by the process, by its parent or by both, in either order, and counts once. */
#pragma once

#include "cli/model/finding.h"
#include "cli/run/census.h"

struct crash {
    int signal;
    uint32_t process;        /* the first that died like this, or 0 if unknown */
    const char *command;     /* of that process; interned */
    struct call_stack stack; /* empty if only the parent saw it die */
    uint64_t count;
};

enum last_check { CHECK_OF_HEAP, CHECK_OF_LEAKS, LAST_CHECKS };

/* The strings are interned. */
struct skipped_check {
    enum last_check check;
    const char *program;
    const char *command; /* of the first such process */
    const char *reason;  /* a clause */
    uint64_t count;
};

struct endings *endings_new(const struct process_table *table);
void endings_free(struct endings *endings);

/* One call for each such record in the journal.  `process` is a number from the table.  Where it is not
 * known, `program` is NULL. */
void endings_start(struct endings *endings, uint32_t process, const struct program *program);
void endings_fork(struct endings *endings, uint32_t process, const struct program *program);
void endings_exec(struct endings *endings, uint32_t process);
void endings_exec_failed(struct endings *endings, uint32_t process);
void endings_injection(struct endings *endings, uint32_t process);
void endings_halt(struct endings *endings, uint32_t process);
void endings_kill(struct endings *endings, struct journal_pid target);
/* `obstacle` is interned, and NULL if the check ran. */
void endings_check(struct endings *endings, uint32_t process, enum last_check check, const char *obstacle);
/* Takes over the stack. */
void endings_crash(struct endings *endings, uint32_t process, const struct program *program, int signal,
                   struct call_stack stack);
/* `pid` is the process as its parent knows it. */
void endings_death(struct endings *endings, uint32_t process, struct journal_pid pid,
                   const struct program *program, int signal);
/* For a process that the census does not know.  Its ID is 0 if libc hid it.  `command` is interned, and may
 * be empty. */
void endings_unknown_death(struct endings *endings, struct journal_pid pid, const char *command, int signal);

/* Whether the library has said that it is aborting a process because of a finding.  `id` is as the runner
 * sees it. */
bool endings_is_halting(const struct endings *endings, uint32_t id);

/* New arrays, of struct crash and of struct skipped_check, in which repeats are merged. */
GArray *endings_crashes(const struct endings *endings);

/* Likewise, the fatal faults that were reported as one of these findings instead. */
GArray *endings_crashes_from(const struct endings *endings, const GPtrArray *findings);
GArray *endings_skipped_checks(const struct endings *endings);

/* A new finding of the kind "crash". */
struct resolved_finding *crash_to_finding(const struct crash *crash);

/* The first crash of a process in which an allocation was made to fail, or NULL. */
const struct crash *endings_crash_after_injection(const struct endings *endings);

/* Whether a leak check was due in some process, and ran in none. */
bool endings_lack_any_leak_check(const struct endings *endings);

/* Whether to die of this signal is to crash, rather than to be asked to end. */
bool signal_is_crash(int signal);
