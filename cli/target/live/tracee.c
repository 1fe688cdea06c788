#include "cli/target/live/tracee.h"

#include "cli/target/live/proc.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STOP_TIMEOUT = 10 * G_TIME_SPAN_SECOND,
    FIRST_NAP = 20, /* microseconds */
    LONGEST_NAP = 2 * G_TIME_SPAN_MILLISECOND,
    EVENT_SHIFT = 8,
};

enum thread_state { THREAD_STOPPED, THREAD_GONE, THREAD_STUCK };

int stop_signal(int code)
{
    return code >> EVENT_SHIFT ? 0 : code;
}

pid_t thread_offspring(pid_t thread, int code)
{
    int event = code >> EVENT_SHIFT;
    unsigned long offspring = 0;
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE)
        ptrace(PTRACE_GETEVENTMSG, thread, NULL, &offspring);
    return (pid_t)offspring;
}

/* As ps(1) shows it. */
static char state_letter(pid_t thread)
{
    g_autofree char *state = proc_status(thread, "State");
    return (char)(state ? *state : 'X');
}

static bool has_exited(pid_t thread)
{
    char state = state_letter(thread);
    return state == 'Z' || state == 'X';
}

/* Polls, because a leader that exits before its other threads is never reported. */
static enum thread_state await_stop(pid_t thread, int64_t deadline)
{
    for (unsigned long nap = FIRST_NAP;; nap = MIN(2 * nap, LONGEST_NAP)) {
        unsigned long message; /* any request succeeds on a stopped tracee, and only then */
        if (ptrace(PTRACE_GETEVENTMSG, thread, NULL, &message) == 0)
            return THREAD_STOPPED;
        if (has_exited(thread))
            return THREAD_GONE;
        /* A thread that is runnable is not stuck: it will stop as soon as it is scheduled. */
        if (g_get_monotonic_time() > deadline && state_letter(thread) != 'R')
            return THREAD_STUCK;
        g_usleep(nap);
    }
}

static bool explain_refusal(pid_t pid, pid_t thread, int number, GError **error)
{
    uint64_t tracer = proc_status_number(thread, "TracerPid", DECIMAL);
    if (tracer)
        return fail(error, "process %d is being traced by process %d; detach that first", pid, (pid_t)tracer);
    return fail(error,
                "cannot stop process %d: %s; this takes the right to trace it (try as root, or in a "
                "container add CAP_SYS_PTRACE)",
                pid, g_strerror(number));
}

/* Appends the threads that `seen` did not have. */
static bool interrupt_new_threads(pid_t pid, GHashTable *seen, GArray *threads, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    if (!tasks)
        return fail(error, "there is no process %d", pid);
    for (const char *name; (name = g_dir_read_name(tasks));) {
        pid_t thread = (pid_t)strtol(name, NULL, DECIMAL);
        if (!g_hash_table_add(seen, GINT_TO_POINTER(thread)))
            continue;
        int refusal = ptrace(PTRACE_SEIZE, thread, NULL, NULL) == 0 ? 0 : errno;
        if (ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0)
            g_array_append_val(threads, thread);
        else if (refusal && !has_exited(thread))
            return explain_refusal(pid, thread, refusal, error);
    }
    return true;
}

bool process_stop(pid_t pid, enum when_stuck when_stuck, GArray *threads, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int64_t deadline = g_get_monotonic_time() + STOP_TIMEOUT;
    /* A thread that still ran may have made another, so go on until a listing shows nothing new. */
    unsigned known, stopped = 0;
    do {
        known = g_hash_table_size(seen);
        if (!interrupt_new_threads(pid, seen, threads, error))
            return false;
        while (stopped < threads->len) {
            pid_t thread = g_array_index(threads, pid_t, stopped);
            enum thread_state state = await_stop(thread, deadline);
            if (state == THREAD_STUCK && when_stuck == STUCK_FAILS)
                return fail(error, "thread %d of process %d is stuck in the kernel; try again later", thread,
                            pid);
            if (state != THREAD_STOPPED)
                g_array_remove_index(threads, stopped);
            else
                stopped++;
        }
    } while (g_hash_table_size(seen) > known);
    return threads->len > 0 || fail(error, "process %d has exited", pid);
}

pid_t thread_release(pid_t thread)
{
    unsigned long message;
    if (ptrace(PTRACE_GETEVENTMSG, thread, NULL, &message) != 0 &&
        (ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) != 0 ||
         await_stop(thread, g_get_monotonic_time() + G_TIME_SPAN_SECOND) != THREAD_STOPPED))
        return 0;
    siginfo_t stop = {0};
    waitid(P_PID, (id_t)thread, &stop, WSTOPPED | WNOHANG | WNOWAIT | __WALL);
    pid_t offspring = thread_offspring(thread, stop.si_status);
    ptrace(PTRACE_DETACH, thread, NULL, (long)stop_signal(stop.si_status));
    return offspring;
}
