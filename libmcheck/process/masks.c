#include "libmcheck/process/masks.h"

#include "libmcheck/rt/os/signals.h"

static bool ever_hidden; /* until then, a blocked SIGBUS means only itself */

static bool implies_blocked_segv(const sigset_t *mask)
{
    return __atomic_load_n(&ever_hidden, __ATOMIC_RELAXED) && sigismember(mask, SIGBUS);
}

void masks_hide_fault(sigset_t *mask)
{
    if (sigismember(mask, SIGSEGV) && sigismember(mask, SIGBUS)) {
        __atomic_store_n(&ever_hidden, true, __ATOMIC_RELAXED);
        sigdelset(mask, SIGSEGV);
    }
}

void masks_show_fault(sigset_t *mask)
{
    if (implies_blocked_segv(mask))
        sigaddset(mask, SIGSEGV);
}

bool masks_defer_fault(const siginfo_t *info, ucontext_t *context)
{
    if (info->si_code != SI_USER || !implies_blocked_segv(&context->uc_sigmask))
        return false;
    sigaddset(&context->uc_sigmask, SIGSEGV);
    signals_restore(context->uc_sigmask.__val[0]);
    os_signal_process(SIGSEGV);
    return true;
}
