#include "cli/target/live/snapshot.h"

#include "cli/target/core/core_output.h"
#include "cli/target/core/core_writer.h"
#include "cli/target/live/proc.h"
#include "cli/target/live/tracee.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static bool stop_and_dump(pid_t pid, int descriptor, struct snapshot *snapshot, GError **error)
{
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(pid_t));
    int64_t start = g_get_monotonic_time();
    bool dumped = process_stop(pid, STUCK_FAILS, threads, error) &&
                  core_write(&(struct stopped_process){.pid = pid, .threads = threads}, descriptor, error);
    for (size_t i = 0; i < threads->len; i++)
        thread_release(g_array_index(threads, pid_t, i));
    *snapshot = (struct snapshot){.threads = threads->len, .pause = g_get_monotonic_time() - start};
    return dumped;
}

bool snapshot_write(pid_t pid, int descriptor, struct snapshot *snapshot, GError **error)
{
    pid_t process = (pid_t)proc_status_number(pid, "Tgid", DECIMAL);
    if (!process)
        return fail(error, "there is no process %d", pid);
    if (process == getpid())
        return fail(error, "process %d is this very command", pid);

    /* Defer job control: if heapward were suspended now, the process would stay stopped until it resumed. */
    static const int deferred[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (size_t i = 0; i < G_N_ELEMENTS(deferred); i++)
        sigaddset(&blocked, deferred[i]);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    bool dumped = stop_and_dump(process, descriptor, snapshot, error);
    sigprocmask(SIG_SETMASK, &before, NULL);

    struct stat status;
    if (dumped && fstat(descriptor, &status) == 0) {
        snapshot->size = (uint64_t)status.st_size;
        snapshot->size_on_disk = (uint64_t)status.st_blocks * DEV_BSIZE;
    }
    return dumped;
}

bool snapshot_save(pid_t pid, const char *path, struct snapshot *snapshot, GError **error)
{
    g_auto(CoreOutput) output = {0};
    return core_output_open(&output, path, error) &&
           snapshot_write(pid, output.descriptor, snapshot, error) && core_output_commit(&output, error);
}
