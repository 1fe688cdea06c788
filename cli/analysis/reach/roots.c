#include "cli/analysis/reach/roots.h"

#include "cli/base/order.h"
#include "libmcheck/format/roots.h"

struct search {
    const struct heap_model *heap;
    struct root_finder finder;
    bool in_module;
    GArray *runs;
};

static void add_runs(struct search *search, enum root_kind kind, const struct thread *thread, uint64_t start,
                     uint64_t end)
{
    struct word_runs runs = {.target = search->heap->target};
    for (word_runs_over(&runs, start, end); word_runs_next(&runs);) {
        struct root_run run = {kind, thread, runs.address, runs.words, runs.count};
        g_array_append_val(search->runs, run);
    }
}

static void add_root(void *context, struct root_range range, size_t thread)
{
    struct search *search = context;
    if (search->in_module || thread == ROOTS_NO_THREAD) {
        add_runs(search, search->in_module ? ROOT_GLOBAL : ROOT_MAPPING, NULL, range.start, range.end);
        return;
    }
    const struct thread *owner = &search->heap->target->threads[thread];
    uint64_t frames = CLAMP(align_down(owner->stack_pointer, sizeof(memory_word)), range.start, range.end);
    add_runs(search, ROOT_STACK, owner, range.start, frames);
    add_runs(search, ROOT_STACK, owner, frames, range.end);
}

static const void *read_bytes(void *context, uint64_t address, size_t size)
{
    return target_bytes(((const struct search *)context)->heap->target, address, size);
}

static struct root_thread thread_at(void *context, size_t index)
{
    const struct thread *thread = &((const struct search *)context)->heap->target->threads[index];
    return (struct root_thread){thread->stack_pointer, thread->thread_pointer, STACK_RED_ZONE};
}

static struct root_range owned_at(void *context, size_t index)
{
    struct range range = g_array_index(((const struct search *)context)->heap->owned, struct range, index);
    return (struct root_range){range.start, range.end};
}

static bool follows_guard(const struct target *target, const struct segment *segment)
{
    return segment > target->segments && segment[-1].end == segment->start && segment[-1].permissions == 0;
}

/* A core does not name the main stack, but the kernel puts it above all other writable memory. */
static bool is_main_stack(const struct target *target, const struct segment *segment)
{
    for (const struct segment *above = segment + 1; above < target->segments + target->segment_count; above++)
        if (above->permissions & PERMIT_WRITE)
            return false;
    return true;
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

static void add_segment(struct search *search, const struct segment *segment)
{
    const struct target *target = search->heap->target;
    const struct target_module *module = target_module_at(target, segment->start);
    /* The kernel joins a module's zero-filled data to an anonymous neighbour. */
    uint64_t module_end = module ? MIN(module->end, segment->end) : segment->start;
    module_end += MIN(-module_end % sizeof(memory_word), segment->end - module_end);
    search->in_module = true;
    if (module != search->heap->library)
        roots_in_mapping(&search->finder, (struct root_mapping){.start = segment->start, .end = module_end});
    search->in_module = false;
    roots_in_mapping(&search->finder,
                     (struct root_mapping){module_end, segment->end, is_main_stack(target, segment),
                                           follows_guard(target, segment)});
}

/* The words below a stack pointer are mostly stale, so a frame that has the same pointer should be named. */
static bool is_red_zone(const struct root_run *run)
{
    return run->kind == ROOT_STACK && run->address + sizeof(memory_word) <= run->thread->stack_pointer;
}

static int by_kind_and_address(const void *left, const void *right)
{
    const struct root_run *a = left, *b = right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return is_red_zone(a) != is_red_zone(b) ? COMPARE(is_red_zone(a), is_red_zone(b))
                                            : COMPARE(a->address, b->address);
}

static void clear_run(void *element)
{
    const struct root_run *run = element;
    if (run->kind == ROOT_DISGUISED)
        g_free((void *)run->words);
}

GArray *roots_find(const struct heap_model *heap)
{
    const struct target *target = heap->target;
    struct search search = {
        .heap = heap,
        .finder = {&search, read_bytes, add_root, target->thread_count, thread_at, heap->owned->len, owned_at,
                   0},
        .runs = g_array_new(FALSE, FALSE, sizeof(struct root_run)),
    };
    for (size_t i = 0; i < target->segment_count; i++)
        if (target->segments[i].present > 0 && may_hold_pointers(target, &target->segments[i]))
            add_segment(&search, &target->segments[i]);
    for (size_t i = 0; i < heap->busy->len; i++) {
        const struct range *slot = &g_array_index(heap->busy, struct range, i);
        add_runs(&search, ROOT_MAPPING, NULL, slot->start, slot->end);
    }
    for (const struct thread *thread = target->threads; thread < target->threads + target->thread_count;
         thread++) {
        struct root_run run = {ROOT_REGISTER, thread, 0, thread->registers, thread->register_count};
        g_array_append_val(search.runs, run);
    }
    g_array_sort(search.runs, by_kind_and_address);
    g_array_set_clear_func(search.runs, clear_run);
    roots_add_disguised(search.runs, heap->in_flight);
    return search.runs;
}

void roots_add_disguised(GArray *roots, const GArray *addresses)
{
    if (addresses->len == 0)
        return;
    struct root_run run = {ROOT_DISGUISED, .count = addresses->len,
                           .words = g_memdup2(addresses->data, addresses->len * sizeof(uint64_t))};
    g_array_append_val(roots, run);
}

bool roots_were_withheld(const struct heap_model *heap)
{
    const struct target *target = heap->target;
    for (size_t i = 0; i < target->segment_count; i++) {
        const struct segment *segment = &target->segments[i];
        if (!segment->file && segment->permissions & PERMIT_WRITE && segment->present == 0 &&
            segment->rss > 0)
            return true;
    }
    return heap->withholds_contents;
}

bool roots_are_complete(const struct heap_model *heap)
{
    const struct target *target = heap->target;
    return heap->complete && target->complete && target->thread_count > 0;
}
