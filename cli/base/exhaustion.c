#include "cli/base/exhaustion.h"

#include "cli/base/temporary.h"

#include <errno.h>
#include <glib.h>
#include <jansson.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { RESERVE_SIZE = 2 << 20, SIGNAL_STACK_SIZE = 128 << 10 };

static struct {
    const char *name;
    int status;
    pid_t process;
    void *reserve; /* given back at the end, so that there is memory to remove folders with */
} command = {.status = EXIT_FAILURE};

void give_up(const char *cause)
{
    if (command.reserve)
        munmap(command.reserve, RESERVE_SIZE);
    fprintf(stderr, "heapward%s%s: %s\n", command.name ? " " : "", command.name ? command.name : "", cause);
    if (getpid() == command.process)
        temporary_remove_all();
    _exit(command.status);
}

void out_of_memory(void)
{
    give_up("out of memory; raise the limit (ulimit -v or -d), or use a machine with more");
}

static bool is_limited(__rlimit_resource_t resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* With no limit, what was refused is an absurd size from a damaged file. */
void check_memory(void)
{
    if (errno == ENOMEM && (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)))
        out_of_memory();
}

/* A stack that cannot grow faults, and sets no errno. */
static bool can_map_more(void)
{
    void *probe = mmap(NULL, RESERVE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return probe != MAP_FAILED && munmap(probe, RESERVE_SIZE) == 0;
}

static void on_log(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (level & G_LOG_LEVEL_ERROR && errno == ENOMEM)
        out_of_memory();
    if (level & G_LOG_LEVEL_ERROR)
        give_up(message);
    g_log_default_handler(domain, level, message, data);
}

static void on_signal(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    if (number == SIGXFSZ)
        return;
    /* GLib's slices and its printf abort without logging. */
    if (number == SIGABRT && errno == ENOMEM && info->si_pid == getpid())
        out_of_memory();
    /* libdw does not check every allocation. */
    if (number == SIGSEGV && info->si_code > 0 && (errno == ENOMEM || !can_map_more()))
        out_of_memory();
    /* On tmpfs, even reading a hole in a mapped file takes room. */
    if (number == SIGBUS && info->si_code == BUS_ADRERR)
        give_up(
            "cannot go on reading a file: it has shrunk, its disk has failed, or it is on a tmpfs with no "
            "space left (for a core that is unpacked or taken with --pid, set TMPDIR to another folder)");
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_unless_ignored(int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(
            number,
            &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK},
            NULL);
}

void exhaustion_prepare(void)
{
    command.process = getpid();
    void *reserve = mmap(NULL, RESERVE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserve == MAP_FAILED)
        out_of_memory();
    command.reserve = reserve;
    static char signal_stack[SIGNAL_STACK_SIZE];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    catch_unless_ignored(SIGSEGV);
    catch_unless_ignored(SIGXFSZ);
    catch_unless_ignored(SIGABRT);
    catch_unless_ignored(SIGBUS);
    g_log_set_default_handler(on_log, NULL);
    /* Jansson would leave out what it has no memory for. */
    json_set_alloc_funcs(g_malloc, g_free);
}

void exhaustion_set_command(const char *name, int status)
{
    command.name = name;
    command.status = status;
}
