#include "libmcheck/rt/os/deferral.h"

#include "libmcheck/rt/os/machine.h"
#include "libmcheck/rt/os/os.h"

#include <ucontext.h>

enum { STACK_ALIGNMENT = 16 };

struct deferred_signal {
    signal_handler *handler;
    int number;
    siginfo_t info;
    ucontext_t *context;
    signal_mask interrupted_mask, handler_mask;
    stack_t alternate_stack;
    bool on_alternate_stack;
    /* The kernel stacks up the handlers of signals that are pending together, and the innermost runs first.
     */
    struct deferred_signal *inner;
};

_Thread_local struct deferred_signal *deferred_signals;

static bool is_running_on(const stack_t *stack)
{
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack->ss_sp < stack->ss_size;
}

bool signal_defer(signal_handler *handler, int number, const siginfo_t *info, ucontext_t *context)
{
    struct deferred_signal *kept = os_map(os_page_size());
    if (!kept)
        return false;
    signal_mask handler_mask = signals_block_asynchronous();
    *kept = (struct deferred_signal){
        .handler = handler,
        .number = number,
        .info = *info,
        .interrupted_mask = context->uc_sigmask.__val[0],
        .handler_mask = handler_mask,
        .alternate_stack = context->uc_stack,
        .on_alternate_stack = is_running_on(&context->uc_stack),
        .inner = deferred_signals,
    };
    deferred_signals = kept;
    context->uc_sigmask.__val[0] |= ASYNCHRONOUS_SIGNALS;
    return true;
}

static void call_handler(void *argument)
{
    struct deferred_signal *signal = argument;
    signal->handler(signal->number, &signal->info, signal->context);
}

static void deliver(struct deferred_signal *kept)
{
    /* Copied, since the handler may never return. */
    struct deferred_signal signal = *kept;
    os_unmap(kept, os_page_size());

    /* The handler gets a context that resumes here, so getcontext returns a second time when it is done. */
    ucontext_t context = {0};
    volatile bool handled = false;
    getcontext(&context);
    if (handled)
        return;
    handled = true;
    context.uc_sigmask.__val[0] = signal.interrupted_mask;
    context.uc_stack = signal.alternate_stack;
    signal.context = &context;

    if (signal.inner)
        deliver(signal.inner); /* which leaves this handler's mask in force */
    else
        signals_restore(signal.handler_mask);
    const stack_t *stack = &signal.alternate_stack;
    if (signal.on_alternate_stack && !is_running_on(stack))
        call_on_stack(call_handler, &signal,
                      (void *)align_down((uintptr_t)stack->ss_sp + stack->ss_size, STACK_ALIGNMENT));
    else
        call_handler(&signal);
    /* As a return from a handler does, this restores the mask and obeys any change to the context. */
    setcontext(&context);
}

void signals_run_deferred(void)
{
    struct deferred_signal *kept = deferred_signals;
    deferred_signals = NULL;
    if (kept)
        deliver(kept);
}
