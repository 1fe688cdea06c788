/* The life of the process: start-up, mtrace and muntrace, fork, dlclose and exit. */
#include <dlfcn.h>
#include <mcheck.h>
#include <pthread.h>
#include <stdlib.h>

#include "libmcheck/rt/text/text.h"
#include "libmcheck/rt/unwind/symbol.h"
#include "libmtrace/operators.h"
#include "libmtrace/recorder.h"
#include "libmtrace/text_log.h"

typedef int fork_registrar(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module);

/* glibc exports these, but declares them in no header. */
fork_registrar __register_atfork;
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);
void __libc_freeres(void);

static fork_registrar *next_registrar;

/* fork would take stdio's lock after ours, while a thread that holds it waits in malloc.  So take it first.
 */
static void before_fork(void)
{
    _IO_list_lock();
    recorder_fork_prepare();
}

static void after_fork_in_parent(void)
{
    recorder_fork_parent();
    _IO_list_unlock();
}

static void after_fork_in_child(void)
{
    recorder_fork_child();
    _IO_list_resetlock();
}

static void register_own_handlers(void)
{
    next_registrar = symbol_next("__register_atfork");
    next_registrar(before_fork, after_fork_in_parent, after_fork_in_child, NULL);
}

static void ensure_own_handlers(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_own_handlers);
}

/* The first handlers registered run closest to the fork.  Those must be ours, since the others may allocate.
 */
EXPORT int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module)
{
    ensure_own_handlers();
    return next_registrar(prepare, parent, child, module);
}

/* So that even a program that never allocates leaves a trace. */
__attribute__((constructor)) static void start(void)
{
    if (symbol_libc_comes_first())
        return;
    if (call_begin())
        call_end();
    const char *short_stacks = trace_options.depth > 1 ? stacks_start() : NULL;
    if (short_stacks && !trace_options.collected) /* or the collector says it, once */
        text_to_stderr("libmtrace: %s\n", short_stacks);
    ensure_own_handlers();
}

__attribute__((destructor)) static void finish(void)
{
    recorder_exit();
}

EXPORT int dlclose(void *handle)
{
    int result = stack_dlclose(handle);
    operators_forget();
    return result;
}

/* As glibc does, so that the log does not show stdio's buffers as leaks. */
static void free_libcs_blocks(void)
{
    if (text_log_is_open())
        __libc_freeres();
}

static void register_exit_handler(void)
{
    atexit(free_libcs_blocks);
}

static void switch_text_log(void (*change)(void))
{
    if (!call_begin())
        return;
    change();
    recorder_review();
    call_end();
}

EXPORT void mtrace(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_exit_handler);
    switch_text_log(text_log_open);
}

EXPORT void muntrace(void)
{
    switch_text_log(text_log_close);
}
