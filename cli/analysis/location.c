#include "cli/analysis/location.h"

enum { STACK_GUARD_REACH = 64 << 10 };

static bool is_accessible(const struct segment *segment)
{
    return segment && segment->permissions;
}

/* Also finds the thread whose stack could grow to `address`, or would have overflowed there. */
static const struct thread *stack_near(const struct target *target, const struct segment *segment,
                                       uint64_t address)
{
    const struct thread *owner = target_stack_owner(target, address);
    bool is_guard = !is_accessible(segment);
    for (size_t i = 0; !owner && i < target->thread_count; i++) {
        uint64_t top = target->threads[i].stack_pointer;
        /* In an overflow the stack pointer may itself have left the stack. */
        uint64_t reach = is_guard && !is_accessible(target_segment_at(target, top)) ? STACK_GUARD_REACH : 0;
        if (is_guard ? top + reach - address <= STACK_GUARD_REACH + reach
                     : top > address && top < segment->end)
            owner = &target->threads[i];
    }
    return owner;
}

static bool locate_in_module(const struct target *target, struct location *location)
{
    location->module = target_module_at(target, location->address);
    if (!location->module)
        return false;
    bool is_code = location->segment && (location->segment->permissions & PERMIT_EXECUTE);
    struct global global;
    if (target_global_at(target, location->address, &global)) {
        location->global = global;
        location->offset = (int64_t)(location->address - global.address);
        is_code = global.is_function;
    }
    location->kind = is_code ? LOCATION_CODE : LOCATION_GLOBAL;
    return true;
}

static struct location at_block(struct location location, const struct blocks *blocks, uint32_t block,
                                enum location_kind kind)
{
    location.kind = kind;
    location.block = block;
    location.offset = (int64_t)(location.address - blocks->addresses[block]);
    return location;
}

struct location locate(const struct target *target, const struct heap_model *heap, uint64_t address)
{
    const struct segment *segment = target_segment_at(target, address);
    struct location location = {.address = address, .segment = segment, .block = NO_BLOCK};
    uint32_t block = heap ? blocks_find(&heap->blocks, address) : NO_BLOCK;
    if (block != NO_BLOCK)
        return at_block(location, &heap->blocks, block, LOCATION_BLOCK);
    if (locate_in_module(target, &location))
        return location;

    bool in_heap = heap && heap_region_at(heap, address);
    location.thread = in_heap ? NULL : stack_near(target, segment, address);
    if (heap && !location.thread && (in_heap || !is_accessible(segment)))
        block = blocks_nearest(&heap->blocks, address, target->page_size);
    if (block != NO_BLOCK)
        return at_block(location, &heap->blocks, block, LOCATION_NEAR_BLOCK);
    location.kind = in_heap           ? LOCATION_HEAP
                    : location.thread ? LOCATION_STACK
                    : segment         ? LOCATION_MAPPING
                                      : LOCATION_UNMAPPED;
    return location;
}

const char *location_kind_name(enum location_kind kind)
{
    static const char *const names[] = {
        [LOCATION_BLOCK] = "block",     [LOCATION_NEAR_BLOCK] = "near-block", [LOCATION_HEAP] = "heap",
        [LOCATION_STACK] = "stack",     [LOCATION_GLOBAL] = "global",         [LOCATION_CODE] = "code",
        [LOCATION_MAPPING] = "mapping", [LOCATION_UNMAPPED] = "unmapped",
    };
    return names[kind];
}
