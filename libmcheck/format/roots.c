#include "libmcheck/format/roots.h"

#include "libmcheck/rt/base.h"

#include <string.h>

/* glibc keeps a thread's descriptor (struct pthread) near the top of its stack.  Its layout varies with the
 * version and the machine, but it always has a table of thread-specific data followed by a pointer to that
 * table, and further on the start, size and guard size of the stack.
 *
 *     x86-64:   guard | stack | thread-local data | control block, descriptor
 *     AArch64:  guard | stack | descriptor, control block | thread-local data
 *
 * The control block is where the thread pointer points, and leads to the thread's table of modules. */
enum {
    WORD = sizeof(uint64_t),
    SPECIFIC_TABLE_SIZE = 512,
    DESCRIPTOR_REACH = 2048,  /* the whole descriptor is this near to the pointer to that table */
    SEARCHED_TOP = 256 * KIB, /* of a stack, to get past AArch64's thread-local data */
    CONTROL_BLOCK_SIZE = 16,  /* its alignment too, at the least */
    MODULE_ENTRY_SIZE = 16,
    SMALLEST_PAGE_SIZE = 4096,
};

struct thread_stack {
    struct root_range whole; /* with the guard */
    uint64_t landmark;       /* the address of the pointer to the table of thread-specific data */
    bool is_glibcs;          /* otherwise the program may have provided it, and may reuse it */
};

static bool holds(struct root_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static uint64_t word_in(const char *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

/* 0 if it cannot be read. */
static uint64_t word_at(const struct root_finder *finder, uint64_t address)
{
    const char *bytes = finder->read(finder->context, address, WORD);
    return bytes ? word_in(bytes, 0) : 0;
}

static bool read_bounds(const struct root_finder *finder, uint64_t landmark, uint64_t limit,
                        struct thread_stack *stack)
{
    size_t length = min_size(limit - landmark, DESCRIPTOR_REACH);
    const char *bytes = finder->read(finder->context, landmark, length);
    for (size_t at = 0; bytes && at + 3 * WORD <= length; at += WORD) {
        uint64_t start = word_in(bytes, at), size = word_in(bytes, at + WORD);
        uint64_t guard_size = word_in(bytes, at + 2 * WORD);
        if (start != 0 && start < landmark && size > landmark + at - start && size <= limit - start &&
            guard_size < size && (start | guard_size) % SMALLEST_PAGE_SIZE == 0) {
            *stack = (struct thread_stack){{start, start + size}, landmark, guard_size != 0};
            return true;
        }
    }
    return false;
}

/* Finds the highest stack that ends near the end of the range. */
static bool stack_at_top(const struct root_finder *finder, struct root_range range,
                         struct thread_stack *stack)
{
    for (uint64_t end = range.end; end - range.start >= ROOTS_LONGEST_READ && range.end - end < SEARCHED_TOP;
         end -= ROOTS_LONGEST_READ) {
        uint64_t start = end - ROOTS_LONGEST_READ;
        const char *bytes = finder->read(finder->context, start, ROOTS_LONGEST_READ);
        for (size_t at = 0; bytes && at < ROOTS_LONGEST_READ; at += WORD) {
            if (word_in(bytes, at) != start + at - SPECIFIC_TABLE_SIZE)
                continue;
            if (read_bounds(finder, start + at, range.end, stack))
                return true;
            bytes = finder->read(finder->context, start, ROOTS_LONGEST_READ);
        }
    }
    return false;
}

/* What an ended thread still owns blocks through: its descriptor and its control block. */
static struct root_range descriptor_of(const struct root_finder *finder, const struct thread_stack *stack)
{
    uint64_t near = stack->landmark - stack->landmark % CONTROL_BLOCK_SIZE, top = stack->whole.end;
    /* On x86-64 the control block's first and third words point to itself. */
    for (uint64_t at = near; near - at < DESCRIPTOR_REACH; at -= CONTROL_BLOCK_SIZE)
        if (word_at(finder, at) == at && word_at(finder, at + 2 * WORD) == at)
            return (struct root_range){at, top};
    /* On AArch64 its first points to the table of modules, whose first module's data lies just above. */
    uint64_t start = stack->landmark - SPECIFIC_TABLE_SIZE;
    for (uint64_t at = near; at - near < DESCRIPTOR_REACH && at + CONTROL_BLOCK_SIZE < top;
         at += CONTROL_BLOCK_SIZE) {
        uint64_t modules = word_at(finder, at), after = at + CONTROL_BLOCK_SIZE;
        if (modules != 0 && !holds(stack->whole, modules) &&
            holds((struct root_range){after, top}, word_at(finder, modules + MODULE_ENTRY_SIZE)))
            return (struct root_range){start, after};
    }
    return (struct root_range){start, top};
}

struct occupants {
    size_t deepest;      /* the thread with the lowest stack pointer in the range, or ROOTS_NO_THREAD */
    uint64_t live_start; /* of that thread's frames */
    bool has_thread_data;
};

static struct occupants occupants_of(const struct root_finder *finder, struct root_range range)
{
    struct occupants occupants = {ROOTS_NO_THREAD, range.end, false};
    for (size_t i = 0; i < finder->thread_count; i++) {
        struct root_thread thread = finder->thread(finder->context, i);
        uint64_t live_start = max_size(excess_over(thread.stack_pointer, thread.red_zone), range.start);
        occupants.has_thread_data |= holds(range, thread.thread_pointer);
        if (holds(range, thread.stack_pointer) && live_start < occupants.live_start) {
            occupants.deepest = i;
            occupants.live_start = live_start;
        }
    }
    return occupants;
}

/* Only the live part is a root.  But if the thread is running on a coroutine's or a signal's stack, we cannot
 * tell how deep its own is, and all of it counts. */
static void add_thread_stack(const struct root_finder *finder, const struct thread_stack *stack,
                             struct root_range range)
{
    struct occupants occupants = occupants_of(finder, range);
    if (occupants.deepest != ROOTS_NO_THREAD) {
        range.start = occupants.live_start;
    } else if (!occupants.has_thread_data && stack->is_glibcs && finder->thread_count > 0) {
        struct root_range descriptor = descriptor_of(finder, stack);
        range = (struct root_range){max_size(range.start, descriptor.start), descriptor.end};
    }
    finder->found(finder->context, range, occupants.deepest);
}

/* Since glibc 2.42 a guard need not be a mapping of its own, so one mapping may hold many stacks. */
static void add_unowned(const struct root_finder *finder, const struct root_mapping *mapping,
                        struct root_range range)
{
    for (struct thread_stack stack; !mapping->is_main_stack && stack_at_top(finder, range, &stack);) {
        uint64_t start = max_size(stack.whole.start, range.start);
        if (stack.whole.end < range.end)
            finder->found(finder->context, (struct root_range){stack.whole.end, range.end}, ROOTS_NO_THREAD);
        add_thread_stack(finder, &stack, (struct root_range){start, stack.whole.end});
        range.end = start;
    }
    if (range.start == range.end)
        return;
    /* A stack that the program made for itself, for coroutines or signals, may have live data beneath it. */
    struct occupants occupants = occupants_of(finder, range);
    bool is_stack = mapping->is_main_stack ||
                    (mapping->follows_guard && range.start == mapping->start && occupants.has_thread_data);
    if (is_stack && occupants.deepest != ROOTS_NO_THREAD)
        range.start = occupants.live_start;
    finder->found(finder->context, range, occupants.deepest);
}

void roots_in_mapping(struct root_finder *finder, struct root_mapping mapping)
{
    uint64_t start = mapping.start;
    for (; start < mapping.end && finder->next_owned < finder->owned_count; finder->next_owned++) {
        struct root_range owned = finder->owned(finder->context, finder->next_owned);
        if (owned.start > start)
            add_unowned(finder, &mapping, (struct root_range){start, min_size(owned.start, mapping.end)});
        if (owned.end > mapping.end)
            return;
        start = max_size(start, owned.end);
    }
    if (start < mapping.end)
        add_unowned(finder, &mapping, (struct root_range){start, mapping.end});
}
