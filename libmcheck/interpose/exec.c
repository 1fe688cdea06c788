/* The ways to start a program.  Each tells the runner, if there is one, and calls libc's own function with
 * its arguments unchanged.  A program that was announced and never reports was not checked. */
#include "libmcheck/interpose/kernel_checks.h"
#include "libmcheck/process/exit.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <alloca.h>
#include <fcntl.h>
#include <paths.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static NOINLINE void announce(unsigned flags, int folder, const char *path, char *const *words,
                              char *const *environment)
{
    check_launch("exec", CALLER(), path, words, environment);
    exit_before_exec(CALLER());
    if (journal_is_open())
        journal_exec(&(struct launch){os_process_id(), flags, folder, path, words, environment});
}

/* exec returns only when it has failed. */
static int exec_failed(int result)
{
    journal_exec_failed();
    return result;
}

/* libc's variants do not call each other through the symbol table, and so neither do ours: a library that
 * wraps one of them, ahead of us or behind, sees each call once. */
EXPORT int execve(const char *path, char *const words[], char *const environment[])
{
    announce(0, AT_FDCWD, path, words, environment);
    return exec_failed(NEXT(execve)(path, words, environment));
}

EXPORT int execv(const char *path, char *const words[])
{
    announce(0, AT_FDCWD, path, words, environ);
    return exec_failed(NEXT(execv)(path, words));
}

EXPORT int execvp(const char *name, char *const words[])
{
    announce(JOURNAL_SEARCHED, AT_FDCWD, name, words, environ);
    return exec_failed(NEXT(execvp)(name, words));
}

EXPORT int execvpe(const char *name, char *const words[], char *const environment[])
{
    announce(JOURNAL_SEARCHED, AT_FDCWD, name, words, environment);
    return exec_failed(NEXT(execvpe)(name, words, environment));
}

EXPORT int fexecve(int descriptor, char *const words[], char *const environment[])
{
    announce(0, descriptor, "", words, environment);
    return exec_failed(NEXT(fexecve)(descriptor, words, environment));
}

#if __GLIBC_PREREQ(2, 34)
EXPORT int execveat(int folder, const char *path, char *const words[], char *const environment[], int flags)
{
    announce(0, folder, path, words, environment);
    return exec_failed(NEXT(execveat)(folder, path, words, environment, flags));
}
#endif

enum list_form { LIST_PLAIN, LIST_SEARCHED, LIST_WITH_ENVIRONMENT };

static int exec_list(enum list_form form, const char *path, const char *first, va_list rest)
{
    size_t count = 1;
    va_list counting;
    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char **words = alloca(count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = i == 0 ? (char *)first : va_arg(rest, char *);
    char *const *environment = form == LIST_WITH_ENVIRONMENT ? va_arg(rest, char *const *) : environ;
    announce(form == LIST_SEARCHED ? JOURNAL_SEARCHED : 0, AT_FDCWD, path, words, environment);
    return exec_failed(form == LIST_SEARCHED ? NEXT(execvp)(path, words)
                                             : NEXT(execve)(path, words, environment));
}

EXPORT int execl(const char *path, const char *first, ...)
{
    va_list rest;
    va_start(rest, first);
    int result = exec_list(LIST_PLAIN, path, first, rest);
    va_end(rest);
    return result;
}

EXPORT int execlp(const char *name, const char *first, ...)
{
    va_list rest;
    va_start(rest, first);
    int result = exec_list(LIST_SEARCHED, name, first, rest);
    va_end(rest);
    return result;
}

EXPORT int execle(const char *path, const char *first, ...)
{
    va_list rest;
    va_start(rest, first);
    int result = exec_list(LIST_WITH_ENVIRONMENT, path, first, rest);
    va_end(rest);
    return result;
}

static NOINLINE int spawn(__typeof__(&posix_spawn) next, unsigned flags, pid_t *child, const char *path,
                          const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                          char *const words[], char *const environment[])
{
    child = child ?: &(pid_t){0};
    check_launch("posix_spawn", CALLER(), path, words, environment);
    int failure = next(child, path, actions, attributes, words, environment);
    if (failure == 0)
        journal_exec(
            &(struct launch){(uint32_t)*child, JOURNAL_SPAWNED | flags, AT_FDCWD, path, words, environment});
    return failure;
}

EXPORT int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const words[], char *const environment[])
{
    return spawn(NEXT(posix_spawn), 0, child, path, actions, attributes, words, environment);
}

EXPORT int posix_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const words[], char *const environment[])
{
    return spawn(NEXT(posix_spawnp), JOURNAL_SEARCHED, child, name, actions, attributes, words, environment);
}

/* libc hides the shell's process ID, so its report cannot be awaited; but if the environment has lost us,
 * it is certain that none will come. */
static void announce_shell(const char *command)
{
    if (command && journal_is_open() && !journal_passes_through(environ))
        journal_exec(&(struct launch){0, JOURNAL_SPAWNED, AT_FDCWD, _PATH_BSHELL,
                                      (char *[]){"sh", "-c", (char *)command, NULL}, environ});
}

static int note_shell_status(int status, const char *command)
{
    if (status != -1 && WIFSIGNALED(status))
        journal_death(0, WTERMSIG(status), command);
    return status;
}

EXPORT int system(const char *command)
{
    announce_shell(command);
    int status = NEXT(system)(command);
    return command ? note_shell_status(status, command) : status;
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    announce_shell(command);
    return NEXT(popen)(command, mode);
}

EXPORT int pclose(FILE *stream)
{
    return note_shell_status(NEXT(pclose)(stream), NULL);
}
