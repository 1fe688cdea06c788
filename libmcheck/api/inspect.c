/* The public header's questions about the heap.  They report nothing and change nothing.  A signal handler
 * that has interrupted the allocator cannot take its locks, and so gets an empty answer. */
#include "libmcheck/api/inspect.h"
#include "libmcheck/alloc/contexts.h"
#include "libmcheck/alloc/statistics.h"
#include "libmcheck/alloc/sweep.h"
#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/locate.h"
#include "libmcheck/process/start.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/stack.h"

#include <errno.h>

_Static_assert((size_t)MCHECK_NAME_SIZE == FINDING_NAME_SIZE, "names are copied whole");
_Static_assert((int)MCHECK_BLOCK_LIVE == BLOCK_LIVE && (int)MCHECK_BLOCK_FREED == BLOCK_FREE,
               "states are passed on as they are");

struct mcheck_block block_facts(const struct block_record *record)
{
    if (record->state == BLOCK_NONE)
        return (struct mcheck_block){0};
    struct mcheck_block block = {
        .address = (void *)record->address,
        .size = record->size,
        .state = record->state,
        .allocated_at = record->allocated_at,
        .freed_at = record->freed_at,
    };
    contexts_name(record->context, block.context);
    return block;
}

static bool begin_question(struct call *call)
{
    process_start();
    return call_enter(call, (struct caller){0}, MOMENT_VERIFY);
}

static struct block_record block_in_slot(const struct span_view *span, size_t index)
{
    return span_block(span, index, word_load(&span->words[index]));
}

static struct block_record block_around(const void *address)
{
    struct place place;
    struct view view;
    struct span_view span;
    struct block_record block = {0};
    place_lock(address, &place);
    if (place.span && root_open_span(place.span, &view, &span) == READ_OK)
        block = block_in_slot(&span, span_nearest_slot(&span, (uintptr_t)address));
    place_unlock(&place);
    /* A block of no bytes still has an address of its own. */
    return (uintptr_t)address - block.address < max_size(block.size, 1) ? block : (struct block_record){0};
}

enum mcheck_block_state mcheck_find_block(const void *address, struct mcheck_block *block, size_t size)
{
    struct call call;
    struct block_record record = {0};
    if (begin_question(&call)) {
        record = block_around(address);
        call_leave(&call);
    }
    struct mcheck_block facts = block_facts(&record);
    if (block)
        copy_sized(block, size, &facts, sizeof facts);
    return facts.state;
}

size_t mcheck_stack_frames(mcheck_stack stack, void **frames, size_t capacity)
{
    struct stack_frame found[STACK_MAX_DEPTH];
    size_t count = stack_frames(stack, found, (unsigned)min_size(capacity, STACK_MAX_DEPTH));
    for (size_t i = 0; i < count; i++)
        frames[i] = (void *)found[i].address;
    return count;
}

/* The live blocks, copied out so that no lock is held while the program looks at them.  They are kept
 * outside the heap, which the walk must not change. */
struct block_list {
    struct block_record *records;
    size_t count, bytes;
    bool failed;
};

static bool make_room(struct block_list *list, size_t more)
{
    size_t needed = (list->count + more) * sizeof *list->records;
    if (needed <= list->bytes)
        return true;
    size_t bytes = align_up(2 * needed, os_page_size());
    struct block_record *records =
        list->records ? os_remap(list->records, list->bytes, bytes) : os_map(bytes);
    if (!records)
        return false;
    list->records = records;
    list->bytes = bytes;
    return true;
}

static void list_span(void *context, const struct span_view *span)
{
    struct block_list *list = context;
    list->failed = list->failed || !make_room(list, span->record.slot_count);
    for (size_t index = 0; !list->failed && index < span->record.slot_count; index++) {
        struct block_record block = block_in_slot(span, index);
        if (block.state == BLOCK_LIVE)
            list->records[list->count++] = block;
    }
}

int mcheck_walk_blocks(mcheck_block_visitor *visitor, void *data)
{
    struct call call;
    if (!begin_question(&call)) {
        errno = EDEADLK;
        return -1;
    }
    struct block_list list = {0};
    sweep_spans(list_span, &list);
    call_leave(&call);

    int result = list.failed ? -1 : 0;
    for (size_t i = 0; result == 0 && i < list.count; i++) {
        struct mcheck_block block = block_facts(&list.records[i]);
        result = visitor(&block, data);
    }
    if (list.records)
        os_unmap(list.records, list.bytes);
    if (list.failed)
        errno = ENOMEM;
    return result;
}

static void count_span(void *context, const struct span_view *span)
{
    struct mcheck_statistics *totals = context;
    for (size_t index = 0; index < span->record.slot_count; index++) {
        struct block_record block = block_in_slot(span, index);
        if (block.state == BLOCK_LIVE) {
            totals->blocks++;
            totals->requested_bytes += block.size;
        }
    }
}

static void gather_statistics(struct mcheck_statistics *totals)
{
    struct heap_statistics heap;
    statistics_of_heap(&heap);
    sweep_spans(count_span, totals);
    totals->held_bytes = heap.arenas.held + heap.mapped.bytes + heap.mapped.cached_bytes;
    totals->arenas = arenas_count();
    for (unsigned id = 0; id < totals->arenas; id++)
        totals->corrupt_arenas += arena_is_corrupt(arenas_by_id(id));
    totals->findings = __atomic_load_n(&root.finding_count, __ATOMIC_RELAXED);
}

void mcheck_get_statistics(struct mcheck_statistics *statistics, size_t size)
{
    struct call call;
    struct mcheck_statistics totals = {0};
    if (begin_question(&call)) {
        gather_statistics(&totals);
        call_leave(&call);
    }
    copy_sized(statistics, size, &totals, sizeof totals);
}
