/* What happens when a check fails: the finding is recorded, its arena is marked corrupt, the report is
 * written, and the process halts or goes on.  None of it allocates, and no lock of the heap is held. */
#pragma once

#include "libmcheck/heap/thread.h"
#include "libmcheck/report/report_text.h"
#include "libmcheck/rt/os/signals.h"

/* Does all that for a finding that `witness` came upon.  Returns unless the process halts. */
void report_finding(struct finding *finding, const struct witness *witness);

/* Ends a call on the general path. */
static inline void call_finish(struct call *call)
{
    call_leave(call);
    if (unlikely(call->failed))
        report_finding(&call->finding, &(struct witness){.caller = call->caller});
}

/* The same in steps, for a check that may find many.  The first may be called under the heap's locks: it
 * completes the finding and records it, and returns whether it is new, and if so its index. */
bool report_record(struct finding *finding, uint32_t stack, uint32_t *index);

/* Contains and reports a new finding.  Returns whether it calls for a halt. */
bool report_act_on(uint32_t index, const struct witness *witness);

_Noreturn void report_halt(void);

/* The number of the witness's stack, to as many frames as a report shows. */
uint32_t report_stack(const struct witness *witness);

/* Leaks are neither recorded nor contained, and never halt.  Returns false if this one is suppressed. */
bool report_leak(const struct finding *finding);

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
void report_lock(void);
void report_unlock(void);
void report_after_fork(void);
