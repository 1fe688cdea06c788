/* Writing a report to the log, with modules and offsets for `heapward symbolize`.  The caller holds
 * the report lock. */
#pragma once

#include "libmcheck/format/describe.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/machine.h"

/* How many frames a report shows of the stack that noticed a finding. */
static inline unsigned report_depth(void)
{
    enum { REPORT_FRAMES = 32 };
    return (unsigned)max_size(settings.stack_depth, REPORT_FRAMES);
}

/* The code that was running when a finding was noticed: the caller of one of our functions, or else an
 * instruction that faulted. */
struct witness {
    struct caller caller;
    const ucontext_t *signal;
};

/* `witness` is NULL for a leak or a crash.  Returns the report's number, by which its repeats refer to it. */
unsigned write_report(const struct finding *finding, const struct witness *witness, bool briefly);

/* Says how often the finding has been seen: so far, or, at exit, in all. */
void write_repeat(const struct finding *finding, unsigned number, bool is_final);

void write_notice(const char *line);
