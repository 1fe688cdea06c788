/* The few other functions of libc that we must hear of: signal actions, fork handlers, dlclose and _exit. */
#include "libmcheck/api/export.h"
#include "libmcheck/heap/thread.h"
#include "libmcheck/process/exit.h"
#include "libmcheck/process/faults.h"
#include "libmcheck/process/fork.h"
#include "libmcheck/rt/os.h"
#include "libmcheck/rt/stack.h"
#include "libmcheck/rt/symbol.h"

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
EXPORT_AS(sysv_signal, set_one_shot_handler)
EXPORT_AS(__sysv_signal, set_one_shot_handler)
EXPORT_AS(__register_atfork, add_fork_handlers)
EXPORT_AS(dlclose, close_module)
EXPORT_AS(_exit, exit_at_once)
EXPORT_AS(_Exit, exit_at_once)
