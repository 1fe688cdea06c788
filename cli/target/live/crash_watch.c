#include "cli/target/live/crash_watch.h"

#include "cli/target/core/core_output.h"
#include "cli/target/core/core_writer.h"
#include "cli/target/live/proc.h"
#include "cli/target/live/tracee.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

enum { CODE_SHIFT = 8 };

struct crash_watch {
    struct core_output output;
    GHashTable *threads; /* all that we trace */
    bool tried;
    pid_t dumped;
};

struct crash_watch *crash_watch_start(pid_t child, const char *core_path, GError **error)
{
    long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
    struct crash_watch *watch = g_new0(struct crash_watch, 1);
    watch->threads = g_hash_table_new(NULL, NULL);
    if (core_output_open(&watch->output, core_path, error) &&
        (ptrace(PTRACE_SEIZE, child, NULL, options) == 0 ||
         fail_errno(error, "cannot trace the command, which writing its core takes"))) {
        g_hash_table_add(watch->threads, GINT_TO_POINTER(child));
        return watch;
    }
    crash_watch_free(watch);
    return NULL;
}

static bool would_dump_core(pid_t thread, int signal)
{
    static const int fatal[] = {SIGABRT, SIGBUS, SIGFPE,  SIGILL,  SIGQUIT,
                                SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++) {
        if (signal != fatal[i])
            continue;
        uint64_t survived = proc_status_number(thread, "SigCgt", HEXADECIMAL) |
                            proc_status_number(thread, "SigIgn", HEXADECIMAL);
        return !(survived >> (signal - 1) & 1);
    }
    return false;
}

/* The other threads stay stopped, and the signal ends them as soon as it is passed on. */
static bool dump_dying(struct crash_watch *watch, pid_t thread, GError **error)
{
    siginfo_t signal;
    if (ptrace(PTRACE_GETSIGINFO, thread, NULL, &signal) != 0)
        return true; /* something killed it first */
    watch->tried = true;
    pid_t pid = (pid_t)proc_status_number(thread, "Tgid", DECIMAL);
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(pid_t));
    if (!process_stop(pid, STUCK_IS_LEFT_OUT, threads, error))
        return false;
    for (unsigned i = 0; i < threads->len; i++) {
        if (g_array_index(threads, pid_t, i) == thread) {
            g_array_remove_index(threads, i);
            break;
        }
    }
    g_array_prepend_val(threads, thread);
    if (!core_write(&(struct stopped_process){pid, threads, &signal}, watch->output.descriptor, error) ||
        !core_output_commit(&watch->output, error))
        return false;
    watch->dumped = pid;
    return true;
}

static bool is_job_control_stop(int code)
{
    return code >> CODE_SHIFT == PTRACE_EVENT_STOP && code != (PTRACE_EVENT_STOP << CODE_SHIFT | SIGTRAP);
}

bool crash_watch_event(struct crash_watch *watch, pid_t thread, int status, GError **error)
{
    if (WIFEXITED(status) || WIFSIGNALED(status))
        g_hash_table_remove(watch->threads, GINT_TO_POINTER(thread));
    if (!WIFSTOPPED(status))
        return true;
    int code = status >> CODE_SHIFT, signal = stop_signal(code);
    pid_t offspring = thread_offspring(thread, code);
    if (offspring)
        g_hash_table_add(watch->threads, GINT_TO_POINTER(offspring));

    bool succeeded = watch->tried || !would_dump_core(thread, signal) || dump_dying(watch, thread, error);
    ptrace(is_job_control_stop(code) ? PTRACE_LISTEN : PTRACE_CONT, thread, NULL, (long)signal);
    return succeeded;
}

pid_t crash_watch_dumped(const struct crash_watch *watch)
{
    return watch->dumped;
}

void crash_watch_free(struct crash_watch *watch)
{
    if (!watch)
        return;
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, watch->threads);
    for (void *key; g_hash_table_iter_next(&threads, &key, NULL);)
        for (pid_t thread = GPOINTER_TO_INT(key); thread;)
            thread = thread_release(thread);
    g_hash_table_unref(watch->threads);
    core_output_clear(&watch->output);
    g_free(watch);
}
