#include "libmcheck/leaks/threads.h"

#include "libmcheck/rt/os/clock.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    HELPER_STACK_SIZE = 64 * KIB,
    SPARE_THREADS = 64,  /* may start while the others are being stopped */
    PATIENCE_MS = 10000, /* a thread that waits for a disk, or in vfork, does not stop until that ends */
    LISTING_SIZE = 4096,
    PATH_SIZE = 64,
    DECIMAL = 10,
};

/* The kernel sets PHASE_GONE when the helper ends, however it does. */
enum phase { PHASE_GONE, PHASE_STARTING, PHASE_STOPPING, PHASE_STOPPED, PHASE_RESUMING };

static void enter_phase(struct stopped_threads *threads, enum phase from, enum phase to)
{
    uint32_t expected = from;
    /* Release: pairs with the acquire in outlast_phase. */
    __atomic_compare_exchange_n(&threads->phase, &expected, to, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    KERNEL(futex, &threads->phase, FUTEX_WAKE, 1);
}

static enum phase outlast_phase(struct stopped_threads *threads, enum phase phase)
{
    uint32_t now;
    while ((now = __atomic_load_n(&threads->phase, __ATOMIC_ACQUIRE)) == phase)
        KERNEL(futex, &threads->phase, FUTEX_WAIT, phase, NULL);
    return now;
}

size_t threads_count(void)
{
    enum { OWN_LINKS = 2 }; /* a folder has these, and one for each folder in it */
    struct stat status;
    if (KERNEL(newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) != 0)
        return 0;
    return excess_over(status.st_nlink, OWN_LINKS);
}

static bool has_ended(int process, int thread)
{
    char buffer[PATH_SIZE], status[2 * PATH_SIZE];
    struct text path = TEXT_IN(buffer);
    text_format(&path, "/proc/%d/task/%d/stat", process, thread);
    long length = os_read_file(text_string(&path), status, sizeof status);
    if (length < 0)
        return length == -ENOENT || length == -ESRCH;
    /* "ID (NAME) STATE ...", where the name may hold anything. */
    while (length > 0 && status[length - 1] != ')')
        length--;
    return length == 0 || status[length + 1] == 'Z' || status[length + 1] == 'X';
}

/* Asks a thread to stop, unless it has been asked already or has ended. */
static bool interrupt(struct stopped_threads *threads, int id, size_t known)
{
    if (id == threads->caller)
        return true;
    for (size_t i = 0; i < known; i++)
        if (threads->list[i].id == id)
            return true;
    if (threads->count == threads->capacity)
        return false;
    if (KERNEL(ptrace, PTRACE_SEIZE, id, 0, 0) != 0)
        return has_ended(threads->process, id);
    KERNEL(ptrace, PTRACE_INTERRUPT, id, 0, 0);
    threads->list[threads->count].id = id;
    threads->list[threads->count++].running = true;
    return true;
}

static int parse_id(const char *name)
{
    int id = 0;
    for (; *name >= '0' && *name <= '9'; name++)
        id = id * DECIMAL + (*name - '0');
    return id;
}

static bool interrupt_all(struct stopped_threads *threads)
{
    char buffer[PATH_SIZE];
    _Alignas(struct dirent64) char listing[LISTING_SIZE];
    struct text path = TEXT_IN(buffer);
    text_format(&path, "/proc/%d/task", threads->process);
    int folder = os_open(text_string(&path), O_RDONLY | O_DIRECTORY, 0);
    size_t known = threads->count;
    bool asked = folder >= 0;
    for (long length; asked && (length = KERNEL(getdents64, folder, listing, sizeof listing)) != 0;) {
        asked = length > 0;
        for (long offset = 0; asked && offset < length;) {
            const struct dirent64 *entry = (const void *)(listing + offset);
            int id = parse_id(entry->d_name);
            asked = id == 0 || interrupt(threads, id, known);
            offset += entry->d_reclen;
        }
    }
    if (folder >= 0)
        os_close(folder);
    return asked;
}

/* A thread that ends instead stays in the list, with no registers. */
static bool await_stop(const struct stopped_threads *threads, struct stopped_thread *thread, uint32_t started)
{
    enum { EVENT_SHIFT = 16 };
    int status = 0;
    long result;
    while ((result = KERNEL(wait4, thread->id, &status, __WALL | WNOHANG, NULL)) == 0) {
        if (has_ended(threads->process, thread->id))
            return true;
        if (clock_milliseconds() - started > PATIENCE_MS)
            return false;
        os_nap();
    }
    if (result < 0 || !WIFSTOPPED(status))
        return true;
    thread->running = false;
    thread->signal = status >> EVENT_SHIFT == 0 ? WSTOPSIG(status) : 0;
    return machine_read_thread(thread->id, &thread->registers);
}

/* Until a listing shows no new thread, since one may have started another meanwhile. */
static bool stop_all(struct stopped_threads *threads)
{
    uint32_t started = clock_milliseconds();
    for (;;) {
        size_t known = threads->count;
        bool stopped = interrupt_all(threads);
        for (size_t i = known; i < threads->count; i++)
            stopped &= await_stop(threads, &threads->list[i], started);
        if (!stopped || threads->count == known)
            return stopped;
    }
}

/* It shares the caller's thread-local variables, so it may use nothing but raw system calls. */
static int helper_main(void *argument)
{
    struct stopped_threads *threads = argument;
    KERNEL(prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (KERNEL(getppid, 0) != threads->process)
        return 0;
    outlast_phase(threads, PHASE_STARTING);
    if (stop_all(threads)) {
        enter_phase(threads, PHASE_STOPPING, PHASE_STOPPED);
        outlast_phase(threads, PHASE_STOPPED);
    }
    for (size_t i = 0; i < threads->count; i++)
        if (!threads->list[i].running)
            KERNEL(ptrace, PTRACE_DETACH, threads->list[i].id, 0, threads->list[i].signal);
    return 0;
}

static bool attempt(struct stopped_threads *threads, size_t expected, bool with_leave)
{
    size_t capacity = 2 * expected + SPARE_THREADS;
    size_t length = align_up(HELPER_STACK_SIZE + capacity * sizeof *threads->list, os_page_size());
    char *mapping = os_map(length);
    if (!mapping)
        return false;
    *threads = (struct stopped_threads){
        .list = (void *)(mapping + HELPER_STACK_SIZE),
        .mapping = mapping,
        .mapping_length = length,
        .capacity = capacity,
        .process = (int)os_process_id(),
        .caller = (int)os_thread_id(),
        .phase = PHASE_STARTING,
    };
    /* With no exit signal, neither the program's SIGCHLD handler nor its wait() sees the helper. */
    threads->helper = clone(helper_main, mapping + HELPER_STACK_SIZE,
                            CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_UNTRACED | CLONE_CHILD_CLEARTID,
                            threads, NULL, NULL, &threads->phase);
    if (threads->helper > 0) {
        if (with_leave)
            KERNEL(prctl, PR_SET_PTRACER, threads->helper);
        enter_phase(threads, PHASE_STARTING, PHASE_STOPPING);
        if (outlast_phase(threads, PHASE_STOPPING) == PHASE_STOPPED)
            return true;
    }
    threads_resume(threads);
    return false;
}

bool threads_stop(struct stopped_threads *threads)
{
    *threads = (struct stopped_threads){0};
    size_t expected = threads_count();
    if (expected <= 1)
        return expected == 1;
    /* Yama may want our leave.  To give it displaces any tracer that the program named, so try without. */
    return attempt(threads, expected, false) || attempt(threads, expected, true);
}

void threads_resume(struct stopped_threads *threads)
{
    if (threads->helper > 0) {
        enter_phase(threads, PHASE_STOPPED, PHASE_RESUMING);
        while (KERNEL(wait4, threads->helper, NULL, __WALL, NULL) == -EINTR)
            continue;
    }
    if (threads->mapping)
        os_unmap(threads->mapping, threads->mapping_length);
    *threads = (struct stopped_threads){0};
}
