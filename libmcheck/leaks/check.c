#include "libmcheck/leaks/check.h"

#include "libmcheck/heap/root.h"
#include "libmcheck/heap/sweep.h"
#include "libmcheck/leaks/roots.h"
#include "libmcheck/options/options.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/call_on_stack.h"
#include "libmcheck/rt/os/signals.h"
#include "libmcheck/rt/sort.h"

#include <errno.h>

enum { NOTICE_SIZE = 160, SCAN_STACK_SIZE = 64 * KIB };

struct leak_group {
    struct block_record sample;
    uint64_t blocks, bytes;
    bool indirect;
};

struct leak_groups {
    struct leak_group *list;
    size_t count;
    size_t length; /* of the list's mapping */
};

static struct lock leaks_lock;

/* The last process, of this one and its ancestors, that forked while it had other threads. */
static uint32_t threaded_parent;

static bool same_group(const struct leak_group *a, const struct leak_group *b)
{
    return a->indirect == b->indirect && a->sample.allocated_at == b->sample.allocated_at;
}

static void add_to_groups(struct leak_groups *groups, struct leak_group group)
{
    struct leak_group *last = groups->count > 0 ? &groups->list[groups->count - 1] : NULL;
    if (last && same_group(last, &group)) {
        last->blocks += group.blocks;
        last->bytes += group.bytes;
    } else {
        groups->list[groups->count++] = group;
    }
}

static bool by_stack(const void *left, const void *right)
{
    const struct leak_group *a = left, *b = right;
    if (a->indirect != b->indirect)
        return b->indirect;
    return same_group(a, b) ? a->sample.address < b->sample.address
                            : a->sample.allocated_at < b->sample.allocated_at;
}

static bool in_report_order(const void *left, const void *right)
{
    const struct leak_group *a = left, *b = right;
    return a->indirect == b->indirect && a->bytes != b->bytes ? a->bytes > b->bytes : by_stack(a, b);
}

/* Lists runs of lost blocks that share a stack.  The rest of the grouping can wait until threads run again.
 */
static bool list_lost(struct census *census, struct leak_groups *groups)
{
    const struct marker *marker = &census->marker;
    size_t lost = 0;
    for (uint32_t block = 0; block < marker->count; block++)
        lost += marker->marks[block] < MARK_REACHABLE;
    if (lost == 0)
        return true;
    groups->length = align_up(lost * sizeof *groups->list, os_page_size());
    groups->list = os_map(groups->length);
    if (!groups->list)
        return false;
    for (uint32_t block = 0; block < marker->count; block++) {
        if (marker->marks[block] >= MARK_REACHABLE)
            continue;
        struct block_record record = census_block(census, block);
        add_to_groups(groups,
                      (struct leak_group){record, 1, record.size, marker->marks[block] == MARK_INDIRECT});
    }
    return true;
}

/* This and the next return NULL, or why there can be no answer. */
static const char *scan(const struct own_thread *self, const struct stopped_threads *others,
                        struct leak_groups *groups)
{
    struct census *census = census_take(others->mapping, others->mapping_length);
    if (!census)
        return "the heap's records are damaged, or memory has run out";
    if (census->span_count == 0) {
        census_free(census);
        return NULL;
    }
    const char *obstacle = NULL;
    if (own_memory_open(&census->memory) && roots_mark(census, self, others)) {
        mark_leaks(&census->marker);
        obstacle = list_lost(census, groups) ? NULL : "memory has run out";
    } else {
        obstacle = "the process cannot read its mappings in /proc";
    }
    own_memory_close(&census->memory);
    census_free(census);
    return obstacle;
}

/* The heap is locked before threads are stopped, or one could be stopped with its records half changed. */
static const char *freeze_and_scan(const struct own_thread *self, struct leak_groups *groups)
{
    if (threaded_parent != 0 && threaded_parent != os_process_id())
        return "the process was forked from one with other threads, whose registers are gone";
    if (threads_count() == 0)
        return "/proc is not mounted";
    const char *obstacle = "the other threads cannot be stopped; a debugger or a sandbox may forbid ptrace";
    struct stopped_threads others;
    heap_lock_all();
    if (threads_stop(&others)) {
        obstacle = scan(self, &others, groups);
        threads_resume(&others);
    }
    heap_unlock_all();
    return obstacle;
}

struct leak_check {
    struct own_thread self;
    struct leak_groups groups;
    const char *obstacle;
};

static void look(void *argument)
{
    struct leak_check *check = argument;
    check->obstacle = freeze_and_scan(&check->self, &check->groups);
}

/* The scan's frames are full of blocks' addresses, and the program's stack may be scanned whole. */
static void look_on_own_stack(struct leak_check *check)
{
    static char *stack;
    lock(&leaks_lock, RANK_LEAKS);
    if (stack || (stack = os_map_internal(SCAN_STACK_SIZE)))
        call_on_stack(look, check, stack + SCAN_STACK_SIZE);
    else
        check->obstacle = "memory has run out";
    unlock(&leaks_lock, RANK_LEAKS);
}

static size_t report_groups(struct leak_groups *groups, enum moment moment)
{
    size_t runs = groups->count, reported = 0;
    sort_items(groups->list, runs, sizeof *groups->list, by_stack);
    groups->count = 0;
    for (size_t i = 0; i < runs; i++)
        add_to_groups(groups, groups->list[i]);
    sort_items(groups->list, groups->count, sizeof *groups->list, in_report_order);

    for (size_t i = 0; i < groups->count; i++) {
        const struct leak_group *group = &groups->list[i];
        struct finding finding = {
            .kind = FINDING_LEAK,
            .moment = (uint8_t)moment,
            .flags = group->indirect ? FINDING_INDIRECT : 0,
            .arena = NO_ARENA,
            .thread = os_thread_id(),
            .address = group->sample.address,
            .length = group->bytes,
            .count = group->blocks,
            .block = group->sample,
        };
        reported += report_leak(&finding);
    }
    return reported;
}

static void admit_failure(const char *obstacle)
{
    char buffer[NOTICE_SIZE];
    struct text line = TEXT_IN(buffer);
    text_format(&line, "leaks were not checked: %s", obstacle);
    report_notice(text_string(&line));
}

static size_t check_and_report(struct leak_check *check, enum moment moment)
{
    int saved_errno = errno;
    check->obstacle = "a signal handler interrupted the allocator";

    /* The helper that stops the threads inherits this mask, and so runs none of the program's handlers. */
    signal_mask mask = signals_block_all();
    struct call call;
    call_begin(&call, CALLER(), current_thread, moment);
    if (call_enter(&call)) {
        look_on_own_stack(check);
        call_leave(&call);
    }
    signals_restore(mask);

    size_t reported = report_groups(&check->groups, moment);
    if (check->groups.list)
        os_unmap(check->groups.list, check->groups.length);
    errno = saved_errno;
    return reported;
}

NOINLINE int leaks_check(enum moment moment)
{
    struct leak_check check = {0};
    own_thread_capture(&check.self, moment == MOMENT_EXIT);
    size_t reported = check_and_report(&check, moment);
    if (check.obstacle)
        admit_failure(check.obstacle);
    return check.obstacle ? -1 : (int)reported;
}

NOINLINE const char *leaks_check_at_end(const ucontext_t *interrupted)
{
    struct leak_check check = {0};
    own_thread_capture(&check.self, !interrupted);
    check_and_report(&check, MOMENT_EXIT);
    return check.obstacle;
}

void leaks_before_fork(void)
{
    lock(&leaks_lock, RANK_LEAKS);
    if (threaded_parent == 0 || threaded_parent == os_process_id())
        threaded_parent = options->detect_leaks && threads_count() > 1 ? os_process_id() : 0;
}

void leaks_after_fork(void)
{
    unlock(&leaks_lock, RANK_LEAKS);
}
