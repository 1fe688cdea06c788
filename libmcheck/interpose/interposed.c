/* Wrappers that libmcheck.a needs too: for a new fork handler, dlclose and _exit. */
#include "libmcheck/cache/threads.h"
#include "libmcheck/process/exit.h"
#include "libmcheck/process/fork.h"
#include "libmcheck/rt/export.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/stack.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <errno.h>

static int add_fork_handlers(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module)
{
    fork_handlers_register();
    return NEXT(__register_atfork) ? NEXT(__register_atfork)(prepare, parent, child, module) : ENOSYS;
}

static int close_module(void *handle)
{
    uint32_t unloads = module_unload_count();
    int result = stack_dlclose(handle);
    /* Each thread empties its cache of sites before it opens its gate again. */
    if (module_unload_count() != unloads)
        threads_close_gates(false);
    return result;
}

static void exit_at_once(int status)
{
    os_exit(exit_check_at_once(status, CALLER()));
}

EXPORT_AS(__register_atfork, add_fork_handlers)
EXPORT_AS(dlclose, close_module)
EXPORT_AS(_exit, exit_at_once)
EXPORT_AS(_Exit, exit_at_once)
