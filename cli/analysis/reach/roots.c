#include "cli/analysis/reach/roots.h"

#include "libmcheck/format/thread_stack.h"

struct finder {
    const struct heap_model *heap;
    const struct target_module *allocator; /* or NULL */
    GArray *runs;
    size_t next_owned; /* ranges are added in address order */
};

static void add_runs(struct finder *finder, enum root_kind kind, const struct thread *thread, uint64_t start,
                     uint64_t end)
{
    struct word_runs runs = {.target = finder->heap->target};
    for (word_runs_over(&runs, start, end); word_runs_next(&runs);) {
        struct root_run run = {kind, thread, runs.address, runs.words, runs.count};
        g_array_append_val(finder->runs, run);
    }
}

/* Adds what the allocator does not own of the range. */
static void add_range(struct finder *finder, enum root_kind kind, const struct thread *thread, uint64_t start,
                      uint64_t end)
{
    const GArray *owned = finder->heap->owned;
    for (; start < end && finder->next_owned < owned->len; finder->next_owned++) {
        const struct range *range = &g_array_index(owned, struct range, finder->next_owned);
        if (range->start > start)
            add_runs(finder, kind, thread, start, MIN(range->start, end));
        if (range->end > end)
            return;
        start = MAX(start, range->end);
    }
    if (start < end)
        add_runs(finder, kind, thread, start, end);
}

static bool holds(const struct segment *segment, uint64_t address)
{
    return address >= segment->start && address < segment->end;
}

static bool follows_guard(const struct target *target, const struct segment *segment)
{
    return segment > target->segments && segment[-1].end == segment->start && segment[-1].permissions == 0;
}

/* A stack that the program made for itself, for coroutines or signals, may have live data beneath it. */
static bool is_system_stack(const struct target *target, const struct segment *segment,
                            const struct thread *thread)
{
    if (follows_guard(target, segment) && holds(segment, thread->thread_pointer))
        return true;
    for (const struct segment *above = segment + 1; above < target->segments + target->segment_count; above++)
        if (above->permissions & PERMIT_WRITE)
            return false;
    return true;
}

static uint64_t ended_thread_descriptor(const struct target *target, const struct segment *segment)
{
    if (!follows_guard(target, segment) || segment->end - segment->start < THREAD_DESCRIPTOR_REACH)
        return 0;
    const void *top = target_bytes(target, segment->end - THREAD_DESCRIPTOR_REACH, THREAD_DESCRIPTOR_REACH);
    return top ? thread_descriptor_in(top, segment->end) : 0;
}

static void add_anonymous(struct finder *finder, const struct segment *segment, uint64_t start)
{
    const struct target *target = finder->heap->target;
    const struct thread *running = NULL, *resident = NULL;
    for (const struct thread *thread = target->threads; thread < target->threads + target->thread_count;
         thread++) {
        if (holds(segment, thread->stack_pointer) &&
            (!running || thread->stack_pointer < running->stack_pointer))
            running = thread;
        if (holds(segment, thread->thread_pointer))
            resident = thread;
    }
    if (running) {
        if (running->stack_pointer > start + STACK_RED_ZONE && is_system_stack(target, segment, running))
            start = running->stack_pointer - STACK_RED_ZONE;
        add_range(finder, ROOT_STACK, running, start, segment->end);
    } else {
        /* Without the threads' records, a running thread's stack looks like an ended one's. */
        if (!resident && target->thread_count > 0)
            start = MAX(start, ended_thread_descriptor(target, segment));
        add_range(finder, ROOT_MAPPING, NULL, start, segment->end);
    }
}

/* Code and constants cannot point into the heap, but data that was made read-only after start-up can. */
static bool may_hold_pointers(const struct target *target, const struct segment *segment)
{
    const struct segment *next = segment + 1;
    if (!segment->file || segment->permissions & PERMIT_WRITE)
        return true;
    return !(segment->permissions & PERMIT_EXECUTE) && next < target->segments + target->segment_count &&
           next->permissions & PERMIT_WRITE && g_strcmp0(next->file, segment->file) == 0;
}

/* libmcheck's globals hold caches, with the addresses of blocks that they have since handed out.  Its root
 * record, which the heap owns, tells which library it is. */
static const struct target_module *allocator_library(const struct heap_model *heap)
{
    for (size_t i = 0; heap->allocator == ALLOCATOR_LIBMCHECK && i < heap->owned->len; i++) {
        const struct target_module *module =
            target_module_at(heap->target, g_array_index(heap->owned, struct range, i).start);
        if (module)
            return module->is_executable ? NULL : module;
    }
    return NULL;
}

static void add_segment(struct finder *finder, const struct segment *segment)
{
    const struct target *target = finder->heap->target;
    const struct target_module *module = target_module_at(target, segment->start);
    /* The kernel joins a module's zero-filled data to an anonymous neighbour. */
    uint64_t module_end = module ? MIN(module->end, segment->end) : segment->start;
    module_end += MIN(-module_end % sizeof(memory_word), segment->end - module_end);
    if (module != finder->allocator)
        add_range(finder, ROOT_GLOBAL, NULL, segment->start, module_end);
    if (module_end < segment->end)
        add_anonymous(finder, segment, module_end);
}

static int by_kind(const void *left, const void *right)
{
    return (int)((const struct root_run *)left)->kind - (int)((const struct root_run *)right)->kind;
}

GArray *roots_find(const struct heap_model *heap)
{
    const struct target *target = heap->target;
    struct finder finder = {.heap = heap,
                            .allocator = allocator_library(heap),
                            .runs = g_array_new(FALSE, FALSE, sizeof(struct root_run))};
    for (size_t i = 0; i < target->segment_count; i++)
        if (target->segments[i].present > 0 && may_hold_pointers(target, &target->segments[i]))
            add_segment(&finder, &target->segments[i]);
    for (const struct thread *thread = target->threads; thread < target->threads + target->thread_count;
         thread++) {
        struct root_run run = {ROOT_REGISTER, thread, 0, thread->registers, thread->register_count};
        g_array_append_val(finder.runs, run);
    }
    g_array_sort(finder.runs, by_kind);
    return finder.runs;
}

bool roots_are_complete(const struct heap_model *heap)
{
    const struct target *target = heap->target;
    return heap->complete && target->complete && target->thread_count > 0;
}
