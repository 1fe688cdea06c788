#include "libmcheck/leaks/roots.h"

#include "libmcheck/rt/os/machine_context.h"
#include "libmcheck/rt/unwind/module.h"

#include <pthread.h>
#include <stdlib.h>
#include <unwind.h>

enum {
    OWN_FRAMES = 2,      /* at least: own_thread_capture, and the function that called it */
    FRAMES_TO_EXIT = 14, /* from there, through the loader's and libc's exit handlers */
    /* Some kernels and emulators count no resident pages, so a writable mapping up to this size is always
       read. */
    ALWAYS_SCANNED = 64 * MIB,
};

struct unwinding {
    struct own_thread *thread;
    const struct loaded_module *library; /* NULL if we are linked into the program */
    unsigned depth;
    bool in_exit;
    bool left_library;
    bool after_exit; /* the frame before this one was exit's */
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *argument)
{
    struct unwinding *unwinding = argument;
    uintptr_t function = _Unwind_GetRegionStart(frame);
    if (unwinding->after_exit || (unwinding->depth >= OWN_FRAMES && !unwinding->left_library)) {
        unwinding->thread->stack_pointer = _Unwind_GetCFA(frame);
        for (size_t i = 0; i < COUNT_OF(machine_kept_registers); i++)
            unwinding->thread->registers[i] = _Unwind_GetGR(frame, machine_kept_registers[i]);
        unwinding->left_library = !unwinding->library || module_find(function) != unwinding->library;
    }
    if (unwinding->after_exit || (unwinding->left_library && !unwinding->in_exit) ||
        ++unwinding->depth > FRAMES_TO_EXIT)
        return _URC_END_OF_STACK;
    unwinding->after_exit = function == (uintptr_t)exit;
    return _URC_NO_REASON;
}

/* libgcc's unwinder, because it restores every register and ours only those that find the next frame. */
NOINLINE void own_thread_capture(struct own_thread *thread, bool in_exit)
{
    struct unwinding unwinding = {.thread = thread, .library = module_of_library(), .in_exit = in_exit};
    _Unwind_Backtrace(visit_frame, &unwinding);
}

struct root_scan {
    struct census *census;
    const struct thread_list *others;
    struct root_thread self;
    struct root_finder finder;
    enum page_test page_test; /* for the current mapping */
    uintptr_t guard_end;      /* of the last inaccessible mapping */
    bool saw_own_stack;
};

static const void *read_bytes(void *context, uint64_t address, size_t size)
{
    struct own_memory *memory = &((struct root_scan *)context)->census->memory;
    return own_pages_read(memory->pages, address, memory->buffer, size) == size ? memory->buffer : NULL;
}

static void scan_root(void *context, struct root_range range, size_t thread)
{
    (void)thread;
    const struct root_scan *scan = context;
    own_memory_scan(&scan->census->memory, &scan->census->marker, range.start, range.end, scan->page_test);
}

static struct root_thread thread_at(void *context, size_t index)
{
    const struct root_scan *scan = context;
    if (index == scan->others->count)
        return scan->self;
    const struct thread_registers *registers = &scan->others->threads[index].registers;
    return (struct root_thread){registers->stack_pointer, registers->thread_pointer, STACK_RED_ZONE};
}

static struct root_range owned_at(void *context, size_t index)
{
    const struct owned_range *range = &((const struct root_scan *)context)->census->owned[index];
    return (struct root_range){range->start, range->end};
}

/* In a forked child a shared mapping counts no resident pages, whatever it holds. */
static bool may_hold_pointers(const struct own_mapping *mapping)
{
    if (mapping->is_device)
        return false;
    if (mapping->shared)
        return mapping->writable || mapping->is_unlinked;
    return mapping->written ||
           (mapping->writable && (mapping->resident || mapping->end - mapping->start <= ALWAYS_SCANNED));
}

static void scan_mapping(void *context, const struct own_mapping *mapping)
{
    struct root_scan *scan = context;
    scan->page_test = !mapping->shared ? PAGES_PRIVATE : mapping->swapped ? PAGES_ALL : PAGES_SHARED;
    if (may_hold_pointers(mapping))
        roots_in_mapping(&scan->finder,
                         (struct root_mapping){mapping->start, mapping->end, mapping->is_main_stack,
                                               .follows_guard = mapping->start == scan->guard_end});
    if (!mapping->readable) {
        census_protect(scan->census, mapping->start, mapping->end);
        scan->guard_end = mapping->end;
    }
    scan->saw_own_stack |= scan->self.stack_pointer - mapping->start < mapping->end - mapping->start;
}

static struct root_thread mark_own_registers(struct marker *marker, const struct own_thread *self)
{
    uintptr_t thread_pointer = (uintptr_t)pthread_self();
    if (!self->interrupted) {
        mark_bytes(marker, 0, self->registers, sizeof self->registers);
        return (struct root_thread){self->stack_pointer, thread_pointer, 0};
    }
    struct thread_registers registers = {0};
    machine_read_context(self->interrupted, &registers);
    mark_bytes(marker, 0, &registers, sizeof registers);
    return (struct root_thread){registers.stack_pointer, thread_pointer, STACK_RED_ZONE};
}

bool roots_mark(struct census *census, const struct own_thread *self, const struct thread_list *others)
{
    for (size_t i = 0; i < others->count; i++)
        mark_bytes(&census->marker, 0, &others->threads[i].registers, sizeof others->threads[i].registers);
    census->memory.stale =
        (struct root_range){excess_over(self->stack_pointer, LAST_CHECKS_STACK_USE), self->stack_pointer};
    struct root_scan scan = {
        .census = census,
        .others = others,
        .self = mark_own_registers(&census->marker, self),
        .finder = {&scan, read_bytes, scan_root, others->count + 1, thread_at, census->owned_count, owned_at,
                   0},
    };
    own_mappings_each(scan_mapping, &scan);
    return scan.saw_own_stack;
}
