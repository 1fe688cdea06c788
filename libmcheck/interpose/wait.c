/* libc's functions that end a process, prepare its end or learn of it, where no signal handler of ours would
 * do.  Only the parent sees the death of a child that has no library, had the signal blocked or got SIGKILL;
 * and only the sender knows that a SIGKILL was meant. */
#include "libmcheck/interpose/kernel_checks.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/process/exit.h"
#include "libmcheck/process/faults.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/rt/export.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK_ANSWER(to) check_answer(__func__, CALLER(), to, sizeof *(to))

static pid_t note_status(pid_t child, const int *status)
{
    if (child > 0 && WIFSIGNALED(*status))
        journal_death((uint32_t)child, WTERMSIG(*status), NULL);
    return child;
}

EXPORT pid_t wait(int *status)
{
    CHECK_ANSWER(status);
    status = status ?: &(int){0};
    return note_status(NEXT(wait)(status), status);
}

EXPORT pid_t waitpid(pid_t which, int *status, int flags)
{
    CHECK_ANSWER(status);
    status = status ?: &(int){0};
    return note_status(NEXT(waitpid)(which, status, flags), status);
}

EXPORT pid_t wait3(int *status, int flags, struct rusage *usage)
{
    CHECK_ANSWER(usage);
    CHECK_ANSWER(status);
    status = status ?: &(int){0};
    return note_status(NEXT(wait3)(status, flags, usage), status);
}

EXPORT pid_t wait4(pid_t which, int *status, int flags, struct rusage *usage)
{
    CHECK_ANSWER(usage);
    CHECK_ANSWER(status);
    status = status ?: &(int){0};
    return note_status(NEXT(wait4)(which, status, flags, usage), status);
}

EXPORT int waitid(idtype_t type, id_t which, siginfo_t *info, int flags)
{
    CHECK_ANSWER(info);
    info = info ?: &(siginfo_t){0};
    int result = NEXT(waitid)(type, which, info, flags);
    if (result == 0 && info->si_pid > 0 && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        journal_death((uint32_t)info->si_pid, info->si_status, NULL);
    return result;
}

EXPORT int kill(pid_t target, int signal)
{
    if (signal == SIGKILL && (uint32_t)target != os_process_id())
        journal_kill(target > 0 ? (uint32_t)target : 0);
    return NEXT(kill)(target, signal);
}

EXPORT int killpg(pid_t group, int signal)
{
    if (signal == SIGKILL)
        journal_kill(0);
    return NEXT(killpg)(group, signal);
}

/* The stream may have been closed already, or be the one that the last checks will report to. */
EXPORT int fclose(FILE *stream)
{
    if (settings.full_checks)
        check_stream(&(struct string_call){.function = "fclose", .caller = CALLER()}, stream);
    if (stream == stderr || stream == stdout)
        exit_before_closing(stream == stderr ? STDERR_FILENO : STDOUT_FILENO, CALLER());
    return NEXT(fclose)(stream);
}

/* The last checks run in a handler of quick_exit's, which is not given the status. */
EXPORT void quick_exit(int status)
{
    exit_note_quick_status(status);
    NEXT(quick_exit)(status);
    __builtin_unreachable();
}

/* Not declared as never returning, so that it ends in a tail call and is in no core's stack. */
static void abort_process(void)
{
    faults_before_abort(CALLER());
    ((void (*)(void))symbol_next("abort"))();
}

EXPORT_AS(abort, abort_process)
