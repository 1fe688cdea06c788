/* What happens when a check fails: the finding is recorded, its arena is marked corrupt, the report is
 * written, and the process halts or goes on.  None of it allocates, and no lock of the heap is held. */
#pragma once

#include "libmcheck/alloc/idle.h"
#include "libmcheck/cache/thread.h"
#include "libmcheck/report/report_text.h"
#include "libmcheck/rt/os/signals.h"

/* Does all that for one finding.  Returns unless the process halts. */
void report_finding(struct finding *finding, const struct witness *witness);

/* The same for a finding that has its stack already, in a process that is dying of it.  It always returns. */
void report_fatal(struct finding *finding);

/* Ends a call that may have freed memory or come upon damage, in place of call_leave. */
static inline void call_finish(struct call *call)
{
    idle_review(call);
    call_leave(call);
    if (unlikely(call->failed))
        report_finding(&call->finding, &(struct witness){.caller = call->caller});
}

/* The same in two steps, for a check that may find many.  Only `witness` is set at first. */
struct report_batch {
    struct witness witness;
    uint32_t stack;
    struct finding_entry *first, *last; /* those that are new */
    bool has_repeat_to_log;
};

/* Completes the finding and records it.  Signals must be held off, and the heap's locks may be held. */
void report_add(struct report_batch *batch, struct finding *finding);
void report_finish(const struct report_batch *batch);

_Noreturn void report_halt(void);

/* Leaks are neither recorded nor contained, and never halt.  `read` gives each of `count`, and may be asked
 * for it again.  Returns how many were not suppressed. */
typedef struct finding leak_reader(const void *context, size_t index);
size_t report_leaks(leak_reader *read, const void *context, size_t count);

/* One line that is not a finding. */
void report_notice(const char *line);

/* Whether a finding halts the process, as things stand. */
bool report_halts(void);

/* Every handler sees each finding after its report.  If any returns true the process goes on with its own
 * exit status, whatever the options say. */
typedef bool finding_handler(const struct finding *finding);
enum handler_slot { HANDLER_CALLBACK, HANDLER_GLIBC, HANDLER_SLOTS };
void report_set_handler(enum handler_slot slot, finding_handler *handler);

/* At exit: says how often findings recurred, and returns the status to exit with in place of `status`. */
int report_final_status(int status);

/* The report lock, with signals blocked: a handler that ran in the middle of a report, and had one of its
 * own, would wait for ever. */
signal_mask report_hold(void);
void report_release(signal_mask mask);

/* For fork. */
void report_after_fork(void);
