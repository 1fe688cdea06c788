/* libc's functions for signal actions and masks.  process/actions.h and masks.h say why we wrap them. */
#include "libmcheck/rt/os/signals.h"
#include "libmcheck/process/actions.h"
#include "libmcheck/process/masks.h"
#include "libmcheck/process/start.h"
#include "libmcheck/rt/export.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <errno.h>

static int set_action(int number, const struct sigaction *action, struct sigaction *previous)
{
    process_start();
    return actions_set(number, action, previous);
}

/* Usually libc sets the handler, since it knows which flags to give, and we then put ours in front.  Not for
 * SIGSEGV: in between, a fault on a guard page would miss our handler. */
static sighandler_t set_handler(const char *libc_name, int number, sighandler_t handler, unsigned flags)
{
    process_start();
    if (number != SIGSEGV || handler == SIG_ERR)
        return actions_set_through(symbol_next(libc_name), number, handler);
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, previous;
    return actions_set(number, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

static sighandler_t set_lasting_handler(int number, sighandler_t handler)
{
    return set_handler("signal", number, handler, SA_RESTART);
}

/* What signal() means in a program that is compiled as strict ISO C. */
static sighandler_t set_one_shot_handler(int number, sighandler_t handler)
{
    return set_handler("sysv_signal", number, handler, SA_RESETHAND | SA_NODEFER);
}

static int set_thread_mask(int how, const sigset_t *mask, sigset_t *previous)
{
    /* libc has none in a static program, nor in one without threads before glibc 2.32. */
    __typeof__(&pthread_sigmask) libc_function = NEXT(pthread_sigmask) ?: os_change_signal_mask;
    sigset_t wanted;
    if (mask && how != SIG_UNBLOCK) {
        wanted = *mask;
        masks_hide_fault(&wanted);
        mask = &wanted;
    }
    int error = libc_function(how, mask, previous);
    if (error == 0 && previous)
        masks_show_fault(previous);
    return error;
}

static int set_process_mask(int how, const sigset_t *mask, sigset_t *previous)
{
    int error = set_thread_mask(how, mask, previous);
    if (error != 0)
        errno = error;
    return error != 0 ? -1 : 0;
}

/* System V's sigset, which also blocks or unblocks the signal. */
static sighandler_t set_or_hold(int number, sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler}, previous;
    sigset_t one = {0}, blocked;
    if (sigaddset(&one, number) != 0 ||
        set_action(number, handler == SIG_HOLD ? NULL : &action, &previous) != 0 ||
        set_process_mask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &one, &blocked) != 0)
        return SIG_ERR;
    return sigismember(&blocked, number) ? SIG_HOLD : previous.sa_handler;
}

EXPORT_AS(sigaction, set_action)
EXPORT_AS(__sigaction, set_action)
EXPORT_AS(signal, set_lasting_handler)
EXPORT_AS(bsd_signal, set_lasting_handler)
EXPORT_AS(sigset, set_or_hold)
EXPORT_AS(pthread_sigmask, set_thread_mask)
EXPORT_AS(sigprocmask, set_process_mask)
EXPORT_AS(sysv_signal, set_one_shot_handler)
EXPORT_AS(__sysv_signal, set_one_shot_handler)
