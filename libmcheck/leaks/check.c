#include "libmcheck/leaks/check.h"

#include "libmcheck/alloc/sweep.h"
#include "libmcheck/leaks/groups.h"
#include "libmcheck/leaks/inherited.h"
#include "libmcheck/leaks/roots.h"
#include "libmcheck/leaks/stop_ptrace.h"
#include "libmcheck/leaks/stop_signal.h"
#include "libmcheck/options/options.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/machine.h"
#include "libmcheck/rt/os/signals.h"

#include <errno.h>

enum { SCAN_STACK_SIZE = 128 * KIB };

#define NO_MEMORY "memory has run out"
#define NO_MAPPINGS "the process cannot read its mappings in /proc"

struct leak_check {
    bool own_blocks_only;
    struct own_thread self;
    struct thread_list *others;
    struct leak_groups groups;
    const char *obstacle; /* why there is no answer, or NULL */
};

/* What we know of the forks that led to this process.  Under the lock. */
static struct {
    uint32_t parent;      /* the process that is forking */
    bool leaves_threads;  /* and whether it has other threads */
    bool lost_threads;    /* some fork left threads behind, whose registers may have held blocks */
    bool knows_inherited; /* inherited.h has its record of the last fork */
} forks;

static void scan_roots(struct marker *marker)
{
    struct census *census = marker->context;
    struct leak_check *check = census->root_source;
    if (!roots_mark(census, &check->self, check->others))
        check->obstacle = NO_MAPPINGS;
}

static void find_lost(struct leak_check *check, struct census *census)
{
    census->root_source = check;
    census->marker.scan_roots = scan_roots;
    if (check->own_blocks_only || forks.lost_threads)
        inherited_mark(census);
    mark_reachable(&census->marker);
    if (check->obstacle)
        return;
    mark_leaks(&census->marker, POINTERS_ALL);
    if (!leak_groups_gather(&check->groups, census))
        check->obstacle = NO_MEMORY;
    else if (check->groups.count > 0 && forks.lost_threads && !forks.knows_inherited)
        check->obstacle = "the process was forked from one with other threads; set detect_leaks=1";
}

static void scan(struct leak_check *check)
{
    struct census *census = census_take(check->others, check->others->length);
    if (!census) {
        check->obstacle = "the heap's records are damaged, or memory has run out";
        return;
    }
    if (census->span_count > 0) {
        if (own_memory_open(&census->memory))
            find_lost(check, census);
        else
            check->obstacle = NO_MAPPINGS;
        own_pages_close(census->memory.pages);
    }
    os_unmap(census, census->length);
}

static void stop_and_scan(struct leak_check *check)
{
    size_t threads = tasks_count();
    if (threads == 0) {
        check->obstacle = "/proc is not mounted";
        return;
    }
    check->others = thread_list_new(threads);
    if (!check->others) {
        check->obstacle = NO_MEMORY;
        return;
    }
    if (threads == 1) {
        scan(check);
    } else if (ptrace_stop(check->others)) {
        scan(check);
        ptrace_resume();
    } else if (signal_stop(check->others, check->groups.moment == MOMENT_EXIT)) {
        scan(check);
        signal_resume();
    } else {
        check->obstacle = "another thread would not stop";
    }
    os_unmap(check->others, check->others->length);
}

/* The heap is locked before threads are stopped, or one could be stopped with its records half changed. */
static void lock_and_scan(void *check)
{
    heap_lock_all();
    stop_and_scan(check);
    heap_unlock_all();
}

/* The scan's frames are full of blocks' addresses, which would hide leaks if left on the program's stack. */
static void scan_on_own_stack(struct leak_check *check)
{
    static char *stack;
    lock_rank(RANK_LEAKS);
    if (stack || (stack = os_map_internal(SCAN_STACK_SIZE)))
        call_on_stack(lock_and_scan, check, stack + SCAN_STACK_SIZE);
    else
        check->obstacle = NO_MEMORY;
    unlock_rank(RANK_LEAKS);
}

static size_t check_and_report(struct leak_check *check)
{
    int saved_errno = errno;
    signal_mask mask = signals_block_all();
    struct call call;
    if (call_enter(&call, CALLER(), check->groups.moment)) {
        scan_on_own_stack(check);
        call_leave(&call);
    } else {
        check->obstacle = "a signal handler interrupted the allocator";
    }
    signals_restore(mask);

    size_t reported = check->obstacle ? 0 : leak_groups_report(&check->groups);
    if (check->groups.list)
        os_unmap(check->groups.list, check->groups.length);
    errno = saved_errno;
    return reported;
}

static void tell_obstacle(const char *obstacle)
{
    char buffer[200];
    struct text line = TEXT_IN(buffer);
    text_format(&line, "leaks were not checked: %s", obstacle);
    report_notice(text_string(&line));
}

NOINLINE int leaks_check_now(void)
{
    struct leak_check check = {.groups.moment = MOMENT_VERIFY};
    own_thread_capture(&check.self, false);
    size_t reported = check_and_report(&check);
    if (!check.obstacle)
        return (int)reported;
    tell_obstacle(check.obstacle);
    return -1;
}

NOINLINE void leaks_check_at_end(const ucontext_t *interrupted, bool abrupt)
{
    struct leak_check check = {
        .groups.moment = MOMENT_EXIT, .own_blocks_only = abrupt, .self.interrupted = interrupted};
    if (!interrupted)
        own_thread_capture(&check.self, !abrupt);
    check_and_report(&check);
    if (!journal_last_check(JOURNAL_LEAK_CHECK, check.obstacle) && check.obstacle)
        tell_obstacle(check.obstacle);
}

/* Unless leaks are to be checked, fork should not pay for a look at /proc, so this counts only the threads
 * that have used the heap. */
static bool has_other_threads(void)
{
    if (os_is_single_threaded())
        return false;
    if (options->detect_leaks)
        return tasks_count() != 1;
    uint32_t own = os_thread_id();
    for (const struct thread_record *thread = root.threads; thread; thread = thread->next)
        if (thread->id != 0 && thread->id != own)
            return true;
    return false;
}

void leaks_before_fork(void)
{
    lock_rank(RANK_LEAKS);
    forks.parent = os_process_id();
    forks.leaves_threads = has_other_threads();
}

void leaks_after_fork(void)
{
    if (forks.parent != os_process_id()) {
        forks.lost_threads |= forks.leaves_threads;
        forks.knows_inherited = options->detect_leaks && inherited_record();
    }
    unlock_rank(RANK_LEAKS);
}
