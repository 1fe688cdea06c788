#include "cli/analysis/mappings.h"

#include "libmcheck/rt/base.h"

struct lister {
    const struct heap_model *heap;
    struct mappings *mappings;
    const struct segment *main_stack; /* or NULL */
    GHashTable *stack_owners;         /* of struct thread, by segment */
};

static uint64_t count_resident(const struct lister *lister, const struct segment *segment, uint64_t start,
                               uint64_t end)
{
    const struct target *target = lister->heap->target;
    if (lister->mappings->has_file_pages && (segment->file || segment->present == 0))
        return (uint64_t)((unsigned __int128)segment->rss * (end - start) / (segment->end - segment->start));
    return target_estimate_resident(target, start, end);
}

static void add_area(struct lister *lister, struct area area)
{
    struct mappings *mappings = lister->mappings;
    struct area *last = mappings->areas->len > 0
                            ? &g_array_index(mappings->areas, struct area, mappings->areas->len - 1)
                            : NULL;
    mappings->resident[area.kind] += area.resident;
    mappings->total += area.resident;
    if (last && last->end == area.start && last->kind == area.kind && last->name == area.name) {
        last->end = area.end;
        last->resident += area.resident;
    } else if (area.resident > 0) {
        g_array_append_val(mappings->areas, area);
    }
}

/* The first part of [start, end) that serves one purpose.  None of the range is the allocator's. */
static struct area classify(const struct lister *lister, const struct segment *segment, uint64_t start,
                            uint64_t end)
{
    const struct target *target = lister->heap->target;
    const struct target_module *module = target_module_at(target, start);
    const struct thread *thread = g_hash_table_lookup(lister->stack_owners, segment);
    if (segment->file)
        return (struct area){start, end, AREA_FILE,
                             .name = g_intern_string(module ? module->path : segment->file)};
    /* A module's zero-filled variables, to the end of their last page. */
    if (module)
        return (struct area){start, MIN(MAX(module->end, align_up(module->end, target->page_size)), end),
                             AREA_FILE, .name = g_intern_string(module->path)};
    if (segment == lister->main_stack)
        return (struct area){start, end, AREA_STACK, .name = g_intern_static_string("main stack")};
    if (thread && start < thread->thread_pointer) {
        /* The thread's descriptor is at the top of its stack, in the last page. */
        g_autofree char *name = g_strdup_printf("stack of thread %d", thread->id);
        return (struct area){
            start, MIN(MAX(thread->thread_pointer, align_up(thread->thread_pointer, target->page_size)), end),
            AREA_STACK, .name = g_intern_string(name)};
    }
    return (struct area){start, end, AREA_ANONYMOUS, .name = g_intern_static_string(ANONYMOUS_AREA)};
}

static void add_segment(struct lister *lister, const struct segment *segment)
{
    for (uint64_t at = segment->start; at < segment->end;) {
        const struct range *owned = range_overlapping(lister->heap->owned, sizeof *owned, at, segment->end);
        /* The allocator's variables are its library's, like any others. */
        if (owned && segment->file && target_module_at(lister->heap->target, at))
            owned = NULL;
        struct area area = owned && owned->start <= at
                               ? (struct area){at, MIN(owned->end, segment->end), AREA_HEAP,
                                               .name = g_intern_static_string("heap")}
                               : classify(lister, segment, at, owned ? owned->start : segment->end);
        area.resident = count_resident(lister, segment, area.start, area.end);
        add_area(lister, area);
        at = area.end;
    }
}

/* A stack pointer alone proves nothing, since a coroutine's stack may be a small part of a pool. */
static void find_stacks(struct lister *lister)
{
    const struct target *target = lister->heap->target;
    for (const struct thread *thread = target->threads; thread < target->threads + target->thread_count;
         thread++) {
        const struct segment *segment = target_segment_at(target, thread->stack_pointer);
        if (segment && segment == target_segment_at(target, thread->thread_pointer) &&
            thread->stack_pointer < thread->thread_pointer)
            g_hash_table_insert(lister->stack_owners, (void *)segment, (void *)thread);
    }
    lister->main_stack = target_main_stack(target);
}

struct mappings *mappings_find(const struct heap_model *heap, bool with_file_pages)
{
    struct mappings *mappings = g_new0(struct mappings, 1);
    mappings->areas = g_array_new(FALSE, FALSE, sizeof(struct area));
    mappings->has_file_pages = with_file_pages && heap->target->records_rss;
    g_autoptr(GHashTable) stack_owners = g_hash_table_new(NULL, NULL);
    struct lister lister = {heap, mappings, .stack_owners = stack_owners};
    find_stacks(&lister);
    for (size_t i = 0; i < heap->target->segment_count; i++)
        add_segment(&lister, &heap->target->segments[i]);
    return mappings;
}

void mappings_free(struct mappings *mappings)
{
    if (mappings)
        g_array_unref(mappings->areas);
    g_free(mappings);
}

static int most_resident_first(const void *left, const void *right)
{
    const struct area *a = *(struct area *const *)left, *b = *(struct area *const *)right;
    return COMPARE(b->resident, a->resident);
}

GPtrArray *mappings_by_size(const struct mappings *mappings)
{
    GPtrArray *list = g_ptr_array_sized_new(mappings->areas->len);
    for (guint i = 0; i < mappings->areas->len; i++)
        g_ptr_array_add(list, &g_array_index(mappings->areas, struct area, i));
    g_ptr_array_sort(list, most_resident_first);
    return list;
}

const char *area_kind_name(enum area_kind kind)
{
    static const char *const names[AREA_KINDS] = {"heap", "stack", "file", "anonymous"};
    return names[kind];
}
