#include "libmcheck/process/exit.h"

#include "libmcheck/process/checks.h"
#include "libmcheck/process/leaks.h"
#include "libmcheck/process/options.h"
#include "libmcheck/process/report.h"
#include "libmcheck/process/start.h"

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

int exit_status_for(int status)
{
    return process_started && process_owns_its_memory() ? report_final_status(status) : status;
}
