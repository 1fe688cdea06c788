#include "cli/target/symbols/frames.h"

#include "cli/target/core/core.h"
#include "cli/target/symbols/symbols.h"

void target_resolve(const struct target *target, uint64_t address, struct call_stack *stack)
{
    const struct target_module *module = target_module_at(target, address);
    struct frame place = {.address = address, .offset = address};
    if (module) {
        /* Resolve against the file that was found on this machine.  The frames get the process's own path
         * back below. */
        place.module = g_intern_string(module->file ? module->file : module->path);
        place.build_id = g_intern_string(module->build_id);
        place.offset = address - module->bias;
    }
    /* With no file and no build ID, whatever is at that path now is known to be another build. */
    Symbols *symbols = core_of(target)->symbols;
    size_t first = stack->count;
    if (module && symbols && (module->file || module->build_id))
        symbols_resolve(symbols, &place, stack);
    else
        call_stack_append(stack, &place);
    for (size_t i = first; module && i < stack->count; i++)
        stack->frames[i].module = g_intern_string(module->path);
}

size_t target_resolve_thread_at(const struct target *target, const struct thread *thread, uint64_t address,
                                struct call_stack *stack)
{
    size_t count, holder = SIZE_MAX;
    const struct call *calls = target_calls(target, thread, &count);
    for (size_t i = 0; i < count; i++) {
        target_resolve(target, calls[i].pc, stack);
        if (address >= calls[i].stack_start && address < calls[i].stack_end)
            holder = MIN(holder, stack->count - 1);
    }
    return MIN(holder, stack->count);
}

void target_resolve_thread(const struct target *target, const struct thread *thread, struct call_stack *stack)
{
    target_resolve_thread_at(target, thread, 0, stack);
}
