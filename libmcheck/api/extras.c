/* glibc's words map onto ours so: an arena's "system bytes" are those it has not given back, "fast" chunks
 * are the slots in magazines and the quarantine, and the other free chunks are those that arenas hold. */
#include "libmcheck/api/extras.h"

#include "libmcheck/alloc/idle.h"
#include "libmcheck/alloc/statistics.h"
#include "libmcheck/api/other_allocator.h"
#include "libmcheck/arena/arenas.h"
#include "libmcheck/cache/threads.h"
#include "libmcheck/options/glibc.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/export.h"
#include "libmcheck/rt/text/text.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <errno.h>
#include <pthread.h>

/* The other allocator's function of that name, or else libc's. */
#define FORWARDED(name, ours) ((__typeof__(&(ours)))symbol_next(name))

int mcheck_mallopt(int parameter, int value)
{
    if (calls_are_forwarded())
        return FORWARDED("mallopt", mcheck_mallopt)(parameter, value);
    process_start();
    bool accepted = glibc_set_parameter(&settings, parameter, value);
    threads_close_gates(false); /* each opens again if the settings allow */
    return accepted;
}

int mcheck_trim(size_t pad)
{
    if (calls_are_forwarded())
        return FORWARDED("malloc_trim", mcheck_trim)(pad);
    process_start();
    struct call call;
    /* A finding ends the work early, and its slot is out of the way the next time. */
    bool gave = false;
    for (bool again = true; again && call_enter(&call, CALLER(), MOMENT_PURGE);) {
        gave |= idle_give_back_all(&call, pad, false);
        again = call.failed;
        call_finish(&call);
    }
    return gave;
}

static size_t free_chunks(const struct arena_statistics *arena)
{
    size_t count = arena->free_runs;
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        count += arena->free_slots[size_class];
    return count;
}

static size_t bytes_in_use(const struct heap_statistics *heap)
{
    return heap->arenas.issued - heap->cached_bytes;
}

struct heap_information mcheck_mallinfo2(void)
{
    if (calls_are_forwarded() && symbol_next("mallinfo2"))
        return FORWARDED("mallinfo2", mcheck_mallinfo2)();
    struct heap_statistics heap;
    process_start();
    statistics_of_heap(&heap);
    size_t held = heap.arenas.held + heap.mapped.cached_bytes;
    return (struct heap_information){
        .arena = held,
        .ordblks = free_chunks(&heap.arenas) + heap.mapped.cached_blocks,
        .smblks = heap.cached_slots,
        .hblks = heap.mapped.blocks,
        .hblkhd = heap.mapped.bytes,
        .fsmblks = heap.cached_bytes,
        .uordblks = bytes_in_use(&heap),
        .fordblks = held - bytes_in_use(&heap),
        .keepcost = heap.arenas.top,
    };
}

struct mallinfo mcheck_mallinfo(void)
{
    if (calls_are_forwarded())
        return FORWARDED("mallinfo", mcheck_mallinfo)();
    /* They wrap, as glibc's do: programs take differences of them. */
    struct heap_information wide = mcheck_mallinfo2();
    return (struct mallinfo){
        (int)wide.arena,   (int)wide.ordblks, (int)wide.smblks,   (int)wide.hblks,    (int)wide.hblkhd,
        (int)wide.usmblks, (int)wide.fsmblks, (int)wide.uordblks, (int)wide.fordblks, (int)wide.keepcost,
    };
}

/* No lock is held when this runs, for the stream may allocate. */
static void drain_to_stream(void *stream, const char *bytes, size_t size)
{
    /* glibc's malloc_stats is no cancellation point. */
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    fwrite(bytes, 1, size, stream);
    pthread_setcancelstate(state, NULL);
}

#define TEXT_TO_STREAM(array, stream) \
    ((struct text){                   \
        .buffer = (array), .capacity = sizeof(array), .drain = drain_to_stream, .context = (stream)})

static struct arena *next_listed(const struct arena *arena)
{
    struct arena *next = arenas_next(arena);
    return next && next->record.id == POOL_ARENA ? arenas_next(next) : next;
}

static void print_usage(struct text *text, size_t system, size_t in_use)
{
    text_format(text, "system bytes     = %10zu\nin use bytes     = %10zu\n", system, in_use);
}

void mcheck_print_statistics(void)
{
    if (calls_are_forwarded()) {
        FORWARDED("malloc_stats", mcheck_print_statistics)();
        return;
    }
    char buffer[512];
    struct text text = TEXT_TO_STREAM(buffer, stderr);
    struct heap_statistics heap;
    process_start();
    statistics_of_heap(&heap);
    for (struct arena *arena = arenas_first(); arena; arena = next_listed(arena)) {
        struct arena_statistics own = {0};
        statistics_add_arena(arena, &own);
        text_format(&text, "Arena %u:\n", arena->record.id);
        print_usage(&text, own.held, own.issued);
    }
    text_add(&text, "Total (incl. mmap):\n");
    print_usage(&text, heap.arenas.held + heap.mapped.cached_bytes + heap.mapped.bytes,
                bytes_in_use(&heap) + heap.mapped.bytes);
    text_format(&text, "max mmap regions = %10zu\nmax mmap bytes   = %10zu\n", heap.mapped.peak_blocks,
                heap.mapped.peak_bytes);
    text_flush(&text);
}

static void write_total(struct text *text, const char *type, size_t count, size_t size)
{
    text_format(text, "<total type=\"%s\" count=\"%zu\" size=\"%zu\"/>\n", type, count, size);
}

static void write_space(struct text *text, const struct arena_statistics *arena)
{
    text_format(text, "<system type=\"current\" size=\"%zu\"/>\n<system type=\"max\" size=\"%zu\"/>\n",
                arena->held, arena->peak);
    text_format(text, "<aspace type=\"total\" size=\"%zu\"/>\n<aspace type=\"mprotect\" size=\"%zu\"/>\n",
                arena->reserved, arena->committed);
}

static void write_arena(struct text *text, struct arena *arena)
{
    struct arena_statistics own = {0};
    statistics_add_arena(arena, &own);
    text_format(text, "<heap nr=\"%u\">\n<sizes>\n", arena->record.id);
    for (unsigned size_class = 0; size_class < CLASSES; size_class++) {
        size_t size = class_shapes[size_class].slot_size, count = own.free_slots[size_class];
        if (count > 0)
            text_format(text, "  <size from=\"%zu\" to=\"%zu\" total=\"%zu\" count=\"%zu\"/>\n", size, size,
                        size * count, count);
    }
    text_add(text, "</sizes>\n");
    write_total(text, "fast", 0, 0); /* magazines belong to no arena */
    write_total(text, "rest", free_chunks(&own), own.held - own.issued);
    write_space(text, &own);
    text_format(text,
                "<aspace type=\"subheaps\" size=\"%u\"/>\n<state threads=\"%u\" corrupt=\"%d\"/>\n</heap>\n",
                own.heaps, own.threads, own.corrupt);
}

int mcheck_write_information(int flags, FILE *stream)
{
    if (calls_are_forwarded())
        return FORWARDED("malloc_info", mcheck_write_information)(flags, stream);
    if (flags != 0) {
        errno = EINVAL;
        return -1;
    }
    char buffer[512];
    struct text text = TEXT_TO_STREAM(buffer, stream);
    struct heap_statistics heap;
    process_start();
    statistics_of_heap(&heap);
    text_add(&text, "<malloc version=\"1\">\n");
    for (struct arena *arena = arenas_first(); arena; arena = next_listed(arena))
        write_arena(&text, arena);
    heap.arenas.held += heap.mapped.cached_bytes;
    heap.arenas.peak = max_size(heap.arenas.peak, heap.arenas.held);
    write_total(&text, "fast", heap.cached_slots, heap.cached_bytes);
    write_total(&text, "rest", free_chunks(&heap.arenas) + heap.mapped.cached_blocks,
                heap.arenas.held - heap.arenas.issued);
    write_total(&text, "mmap", heap.mapped.blocks, heap.mapped.bytes);
    write_space(&text, &heap.arenas);
    text_add(&text, "</malloc>\n");
    text_flush(&text);
    return 0;
}

EXTRA_FUNCTIONS(EXPORT_AS)
