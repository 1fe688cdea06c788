/* The few other functions of libc that we must hear of: signal actions and masks, fork handlers, dlclose and
 * _exit. */
#include "libmcheck/api/export.h"
#include "libmcheck/heap/thread.h"
#include "libmcheck/process/exit.h"
#include "libmcheck/process/faults.h"
#include "libmcheck/process/fork.h"
#include "libmcheck/process/masks.h"
#include "libmcheck/rt/os.h"
#include "libmcheck/rt/signals.h"
#include "libmcheck/rt/stack.h"
#include "libmcheck/rt/symbol.h"

#include <errno.h>

static int set_action(int number, const struct sigaction *action, struct sigaction *previous)
{
    return faults_sigaction(number, action, previous);
}

static sighandler_t set_handler(const char *libc_name, int number, sighandler_t handler, unsigned flags)
{
    if (number != SIGSEGV || handler == SIG_ERR) {
        sighandler_t (*libc_function)(int, sighandler_t) = symbol_next(libc_name);
        return libc_function(number, handler);
    }
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, previous;
    return faults_sigaction(number, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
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

/* For a static program, and for one with no threads before glibc 2.32. */
static int set_kernels_mask(int how, const sigset_t *mask, sigset_t *previous)
{
    /* libc needs the first two real-time signals, for cancellation and for setuid. */
    const signal_mask reserved = (signal_mask)3 << (__SIGRTMIN - 1);
    signal_mask wanted = mask ? mask->__val[0] & ~reserved : 0;
    return (int)-KERNEL(rt_sigprocmask, how, mask ? &wanted : NULL, previous, sizeof wanted);
}

static int set_thread_mask(int how, const sigset_t *mask, sigset_t *previous)
{
    static __typeof__(&set_thread_mask) known;
    __typeof__(known) libc_function = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!libc_function)
        __atomic_store_n(&known, libc_function = symbol_next("pthread_sigmask") ?: (void *)set_kernels_mask,
                         __ATOMIC_RELAXED);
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
        faults_sigaction(number, handler == SIG_HOLD ? NULL : &action, &previous) != 0 ||
        set_process_mask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &one, &blocked) != 0)
        return SIG_ERR;
    return sigismember(&blocked, number) ? SIG_HOLD : previous.sa_handler;
}

static int add_fork_handlers(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module)
{
    return fork_handlers_add(prepare, parent, child, module);
}

static int close_module(void *handle)
{
    uint32_t unloads = module_unload_count();
    int result = stack_dlclose(handle);
    if (module_unload_count() != unloads)
        threads_close_gates(
            false); /* each thread empties its cache of sites before it opens its gate again */
    return result;
}

static void exit_at_once(int status)
{
    os_exit(exit_status_for(status));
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
EXPORT_AS(__register_atfork, add_fork_handlers)
EXPORT_AS(dlclose, close_module)
EXPORT_AS(_exit, exit_at_once)
EXPORT_AS(_Exit, exit_at_once)
