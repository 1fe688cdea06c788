#include "cli/target/live/crash_watch.h"

#include "cli/target/core/core_output.h"
#include "cli/target/core/core_writer.h"
#include "cli/target/live/proc.h"
#include "cli/target/live/tracee.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

enum { CODE_SHIFT = 8 };

struct crash_watch {
    const char *path;
    core_chooser *choose;
    void *context;
    struct core_output unsent; /* a stream cannot take a core back, and so gets only the last */
    GHashTable *threads;       /* all that we trace */
    pid_t dumped;
};

struct crash_watch *crash_watch_start(pid_t child, const char *core_path, GError **error)
{
    long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
    g_auto(CoreOutput) probe = {0};
    struct crash_watch *watch = g_new(struct crash_watch, 1);
    *watch = (struct crash_watch){.path = core_path};
    watch->threads = g_hash_table_new(NULL, NULL);
    if (core_output_open(&probe, core_path, error) &&
        (ptrace(PTRACE_SEIZE, child, NULL, options) == 0 ||
         fail_errno(error, "cannot trace the command, which writing its core takes"))) {
        g_hash_table_add(watch->threads, GINT_TO_POINTER(child));
        return watch;
    }
    crash_watch_free(watch);
    return NULL;
}

void crash_watch_set_chooser(struct crash_watch *watch, core_chooser *choose, void *context)
{
    watch->choose = choose;
    watch->context = context;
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

static bool write_core(struct crash_watch *watch, const struct stopped_process *process, GError **error)
{
    bool is_stream = output_is_stream(watch->path);
    g_auto(CoreOutput) output = {0};
    if (!core_output_open(&output, watch->path, error) || !core_write(process, output.descriptor, error) ||
        (!is_stream && !core_output_commit(&output, error)))
        return false;
    if (is_stream) {
        CoreOutput earlier = watch->unsent;
        watch->unsent = output;
        output = earlier;
    }
    watch->dumped = process->pid;
    return true;
}

/* The other threads stay stopped, and the signal ends them as soon as it is passed on. */
static bool dump_dying(struct crash_watch *watch, pid_t thread, GError **error)
{
    siginfo_t signal;
    if (ptrace(PTRACE_GETSIGINFO, thread, NULL, &signal) != 0)
        return true; /* something killed it first */
    pid_t pid = (pid_t)proc_status_number(thread, "Tgid", DECIMAL);
    if (pid == watch->dumped ||
        !(watch->choose ? watch->choose(pid, signal.si_signo, watch->context) : !watch->dumped))
        return true;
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
    return write_core(watch, &(struct stopped_process){pid, threads, &signal}, error);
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

    bool succeeded = !would_dump_core(thread, signal) || dump_dying(watch, thread, error);
    ptrace(is_job_control_stop(code) ? PTRACE_LISTEN : PTRACE_CONT, thread, NULL, (long)signal);
    return succeeded;
}

bool crash_watch_finish(struct crash_watch *watch, pid_t *dumped, GError **error)
{
    *dumped = watch->dumped;
    return !watch->dumped || !output_is_stream(watch->path) || core_output_commit(&watch->unsent, error);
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
    core_output_clear(&watch->unsent);
    g_free(watch);
}
