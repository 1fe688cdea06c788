/* Writes this process's part of the journal (format/journal.h).  Nothing here takes a lock, calls malloc,
 * changes errno or keeps a descriptor, so all of it is safe in a signal handler and after vfork.  With no
 * runner, every function returns at once. */
#pragma once

#include "libmcheck/format/journal.h"
#include "libmcheck/rt/os/machine.h"

#include <signal.h>
#include <ucontext.h>

/* `folder` is empty when there is no runner. */
void journal_start(const char *folder, bool allocator_is_ours);
void journal_after_fork(void);
bool journal_is_open(void);

/* These two return false if the runner cannot be told, and the caller should print instead.  A finding may
 * be sent again, changed only by a larger count. */
bool journal_finding(const struct finding *finding);
bool journal_notice(const char *line);

/* For --fail-each: a stack that allocates; that an allocation was made to fail. */
void journal_stack(uint32_t stack);
void journal_injection(void);

/* The process is about to die of this signal; or of a call to abort. */
void journal_crash(const siginfo_t *signal, const ucontext_t *context);
void journal_abort(struct caller caller);

/* The process is about to die because of a finding, which is no crash. */
void journal_halt(void);

/* A child died of a signal.  Where libc hides its ID, `child` is 0 and `command` may say what it ran. */
void journal_death(uint32_t child, int signal, const char *command);

/* SIGKILL is about to be sent to a process, or with 0 to a group.  That death is no crash either. */
void journal_kill(uint32_t target);

/* `check` is JOURNAL_HEAP_CHECK or JOURNAL_LEAK_CHECK, and `obstacle` why it was skipped, or NULL.  Returns
 * false if the runner cannot be told. */
bool journal_last_check(enum journal_type check, const char *obstacle);

struct launch {
    uint32_t process; /* in which the program is to run; 0 if unknown */
    unsigned flags;   /* JOURNAL_SPAWNED and JOURNAL_SEARCHED */
    int folder;       /* a descriptor that `path` is relative to, or AT_FDCWD */
    const char *path;
    char *const *words;
    char *const *environment;
};

/* Announces a program, so that the runner notices if it never reports. */
void journal_exec(const struct launch *launch);
void journal_exec_failed(void);

/* Whether a program that is given this environment will load the library and find the journal. */
bool journal_passes_through(char *const *environment);
