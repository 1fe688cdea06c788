#include "libmcheck/process/exit.h"

#include "libmcheck/heap/root.h"
#include "libmcheck/leaks/check.h"
#include "libmcheck/options/options.h"
#include "libmcheck/process/checks.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/report/log.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/unwind/stack.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <stdlib.h>

static NOINLINE void at_exit(int status, void *unused)
{
    (void)unused;
    if (settings.thorough)
        check_heap(CALLER(), MOMENT_EXIT);
    if (options->detect_leaks)
        leaks_check(MOMENT_EXIT);
    /* glibc lets a handler call exit again: it goes on with the other handlers and flushes the streams. */
    int final = report_final_status(status);
    if (final != status)
        exit(final);
}

void exit_checks_register(void)
{
    /* From a library's constructor, this is earlier than the loader's own handler, and so runs after every
     * destructor. */
    on_exit(at_exit, NULL);
}

static bool is_inside_exit(struct caller caller)
{
    enum { FRAMES_SEARCHED = 24 };
    struct stack_frame frames[FRAMES_SEARCHED];
    unsigned count = stack_collect(caller, frames, FRAMES_SEARCHED);
    for (unsigned i = 0; i < count; i++)
        if (symbol_holds("exit", frames[i].address - 1))
            return true;
    return false;
}

void exit_before_closing(int descriptor, struct caller caller)
{
    process_start();
    bool has_more_to_say = settings.thorough || options->detect_leaks ||
                           __atomic_load_n(&root.finding_count, __ATOMIC_RELAXED) > 0;
    if (descriptor == options->log_stream && has_more_to_say && !journal_is_open() &&
        process_owns_its_memory() && is_inside_exit(caller))
        log_keep_stream();
}

int exit_status_for(int status)
{
    return process_started && process_owns_its_memory() ? report_final_status(status) : status;
}
