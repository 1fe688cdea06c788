#include "libmcheck/leaks/roots.h"

#include "libmcheck/format/thread_stack.h"

#include <pthread.h>
#include <stdlib.h>
#include <unwind.h>

enum {
    OWN_FRAMES = 2,            /* own_thread_capture, and the function that called it */
    FRAMES_TO_EXIT = 12,       /* from there, through the loader's and libc's exit handlers */
    SURELY_SCANNED = 64 * MIB, /* a writable mapping this small needs no sign of use, which emulators lack */
};

struct unwinding {
    struct own_thread *thread;
    unsigned depth, deepest;
    bool in_exit; /* the frame before this one was exit's */
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *argument)
{
    struct unwinding *unwinding = argument;
    if (unwinding->depth == OWN_FRAMES || unwinding->in_exit) {
        unwinding->thread->stack_pointer = _Unwind_GetCFA(frame);
        for (size_t i = 0; i < COUNT_OF(machine_kept_registers); i++)
            unwinding->thread->registers[i] = _Unwind_GetGR(frame, machine_kept_registers[i]);
    }
    if (unwinding->in_exit || ++unwinding->depth > unwinding->deepest)
        return _URC_END_OF_STACK;
    unwinding->in_exit = _Unwind_GetRegionStart(frame) == (uintptr_t)exit;
    return _URC_NO_REASON;
}

/* libgcc's unwinder, because it restores every register and ours only those that find the next frame. */
NOINLINE void own_thread_capture(struct own_thread *thread, bool at_exit)
{
    struct unwinding unwinding = {.thread = thread, .deepest = at_exit ? FRAMES_TO_EXIT : OWN_FRAMES};
    *thread = (struct own_thread){.thread_pointer = (uintptr_t)pthread_self()};
    _Unwind_Backtrace(visit_frame, &unwinding);
}

struct root_scan {
    struct census *census;
    const struct own_thread *self;
    const struct stopped_threads *others;
    size_t next_owned; /* ranges are scanned in address order */
};

static void scan_unowned(struct root_scan *scan, uintptr_t start, uintptr_t end)
{
    struct census *census = scan->census;
    for (; start < end && scan->next_owned < census->owned_count; scan->next_owned++) {
        const struct owned_range *range = &census->owned[scan->next_owned];
        own_memory_scan(&census->memory, &census->marker, start, min_size(range->start, end));
        if (range->end > end)
            return;
        start = max_size(start, range->end);
    }
    own_memory_scan(&census->memory, &census->marker, start, end);
}

static bool holds(const struct own_mapping *mapping, uintptr_t address)
{
    return address >= mapping->start && address < mapping->end;
}

/* Where the part of a mapping that is not a stale stretch of stack starts.  A stack that the program made
 * for itself, for coroutines or signals, may have live data beneath it, and is scanned whole. */
static uintptr_t live_start(struct root_scan *scan, const struct own_mapping *mapping)
{
    uintptr_t lowest = holds(mapping, scan->self->stack_pointer) ? scan->self->stack_pointer : mapping->end;
    bool has_thread = holds(mapping, scan->self->thread_pointer);
    for (size_t i = 0; i < scan->others->count; i++) {
        const struct thread_registers *thread = &scan->others->list[i].registers;
        has_thread |= holds(mapping, thread->thread_pointer);
        if (holds(mapping, thread->stack_pointer))
            lowest = min_size(lowest, max_size(thread->stack_pointer - STACK_RED_ZONE, mapping->start));
    }
    if (lowest < mapping->end)
        return has_thread || mapping->is_main_stack ? lowest : mapping->start;

    struct own_memory *memory = &scan->census->memory;
    if (has_thread || own_memory_read(memory, mapping->end - THREAD_DESCRIPTOR_REACH,
                                      THREAD_DESCRIPTOR_REACH) < THREAD_DESCRIPTOR_REACH)
        return mapping->start;
    return max_size(mapping->start, thread_descriptor_in(memory->buffer, mapping->end));
}

static bool may_hold_pointers(const struct own_mapping *mapping)
{
    if (mapping->is_device)
        return false;
    return mapping->written ||
           (mapping->writable &&
            (mapping->used || (!mapping->shared && mapping->end - mapping->start <= SURELY_SCANNED)));
}

bool roots_mark(struct census *census, const struct own_thread *self, const struct stopped_threads *others)
{
    mark_words(&census->marker, self, sizeof *self);
    for (size_t i = 0; i < others->count; i++)
        mark_words(&census->marker, &others->list[i].registers, sizeof others->list[i].registers);

    struct root_scan scan = {census, self, others, 0};
    struct own_mapping mapping;
    uintptr_t guard_end = 0;
    bool saw_own_stack = false;
    while (own_memory_next(&census->memory, &mapping)) {
        bool may_be_stack = mapping.is_main_stack || (mapping.start == guard_end && !mapping.shared);
        if (may_hold_pointers(&mapping))
            scan_unowned(&scan, may_be_stack ? live_start(&scan, &mapping) : mapping.start, mapping.end);
        if (!mapping.readable) {
            census_protect(census, mapping.start, mapping.end);
            guard_end = mapping.end;
        }
        saw_own_stack |= holds(&mapping, self->stack_pointer);
    }
    return saw_own_stack;
}
