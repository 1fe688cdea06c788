#include "libmcheck/report/report.h"

#include "libmcheck/heap/arenas.h"
#include "libmcheck/heap/contexts.h"
#include "libmcheck/options/glibc.h"
#include "libmcheck/options/options.h"
#include "libmcheck/report/findings.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/report/suppressions.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/stack.h"

#include <errno.h>
#include <stdlib.h>

static struct lock output_lock;
static finding_handler *handlers[HANDLER_SLOTS];
static bool has_failed; /* something has been reported that turns a status of 0 into `exitcode` */

enum entry_state { ENTRY_SILENT, ENTRY_PRINTED, ENTRY_JOURNALED };
static uint8_t entry_states[MAX_FINDINGS];

void report_lock(void)
{
    lock(&output_lock, RANK_REPORT);
}

void report_unlock(void)
{
    unlock(&output_lock, RANK_REPORT);
}

signal_mask report_hold(void)
{
    signal_mask mask = signals_block_all();
    report_lock();
    return mask;
}

void report_release(signal_mask mask)
{
    report_unlock();
    signals_restore(mask);
}

/* MCHECK_OPTIONS overrides glibc's switch. */
static bool action_has(enum check_action bit, bool otherwise)
{
    int action = switches_check_action();
    return action == CHECK_ACTION_UNSET ? otherwise : action & bit;
}

bool report_halts(void)
{
    return option_or(options->halt_on_error, action_has(CHECK_HALTS, true));
}

void report_set_handler(enum handler_slot slot, finding_handler *handler)
{
    __atomic_store_n(&handlers[slot], handler, __ATOMIC_RELEASE); /* pairs with is_handled */
}

static bool is_handled(const struct finding *finding)
{
    bool handled = false;
    for (unsigned slot = 0; slot < HANDLER_SLOTS; slot++) {
        finding_handler *handler = __atomic_load_n(&handlers[slot], __ATOMIC_ACQUIRE);
        handled |= handler && handler(finding);
    }
    return handled;
}

_Noreturn void report_halt(void)
{
    if (options->abort_on_error)
        abort();
    os_exit((int)options->exitcode);
}

uint32_t report_stack(const struct witness *witness)
{
    return witness->signal ? stack_capture_signal(witness->signal, report_depth())
                           : stack_capture(witness->caller, report_depth());
}

static enum entry_state deliver(const struct finding *finding, const struct witness *witness)
{
    signal_mask mask = report_hold();
    enum entry_state state = ENTRY_SILENT;
    if (journal_finding(finding)) {
        state = ENTRY_JOURNALED;
    } else if (finding->kind == FINDING_LEAK || action_has(CHECK_PRINTS, true) ||
               options->halt_on_error != OPTION_UNSET) {
        write_report(finding, witness, action_has(CHECK_BRIEFLY, false));
        state = ENTRY_PRINTED;
    }
    report_release(mask);
    return state;
}

static bool damages_the_heap(const struct finding *finding)
{
    return finding_kind(finding->kind)->damages_arena && finding->access != ACCESS_READ &&
           finding->arena != NO_ARENA;
}

static void contain(uint32_t index, struct finding *finding)
{
    struct call call;
    if (!damages_the_heap(finding) || !call_enter(&call, (struct caller){0}, finding->moment))
        return;
    uint64_t address = finding->block.state != BLOCK_NONE ? finding->block.address : finding->address;
    unsigned arena = arenas_mark_corrupt((const void *)address);
    if (arena != NO_ARENA) {
        threads_close_gates(true);
        findings_note_arena(index, arena);
        findings_get(index, finding);
    }
    call_leave(&call);
}

bool report_act_on(uint32_t index, const struct witness *witness)
{
    struct finding finding;
    findings_get(index, &finding);
    contain(index, &finding);
    if (suppressions_hide(&finding)) {
        __atomic_store_n(&entry_states[index], ENTRY_SILENT, __ATOMIC_RELAXED);
        return false;
    }
    __atomic_store_n(&entry_states[index], (uint8_t)deliver(&finding, witness), __ATOMIC_RELAXED);

    if (is_handled(&finding))
        return false;
    /* The program would have survived this read, and only chance put a guard page in its way. */
    if (finding.flags & FINDING_SAMPLED && finding.access == ACCESS_READ &&
        options->halt_on_error == OPTION_UNSET)
        return false;
    if (options->halt_on_error != OPTION_UNSET)
        __atomic_store_n(&has_failed, true, __ATOMIC_RELAXED);
    return report_halts();
}

bool report_record(struct finding *finding, uint32_t stack, uint32_t *index)
{
    finding->thread = os_thread_id();
    finding->stack = stack;
    contexts_name(finding->block.context, finding->context);
    enum novelty novelty = findings_enter(finding, index);
    /* The runner hears of a repeat now and then, in case the process never gets to exit. */
    if (novelty == FINDING_IS_REPEAT &&
        __atomic_load_n(&entry_states[*index], __ATOMIC_RELAXED) == ENTRY_JOURNALED &&
        findings_get(*index, finding) && is_power_of_two(finding->count))
        journal_finding(finding);
    return novelty == FINDING_IS_NEW;
}

COLD void report_finding(struct finding *finding, const struct witness *witness)
{
    int saved_errno = errno;
    uint32_t index;
    if (report_record(finding, report_stack(witness), &index) && report_act_on(index, witness))
        report_halt();
    errno = saved_errno;
}

bool report_leak(const struct finding *finding)
{
    if (suppressions_hide(finding))
        return false;
    deliver(finding, NULL);
    if (!is_handled(finding))
        __atomic_store_n(&has_failed, true, __ATOMIC_RELAXED);
    return true;
}

void report_notice(const char *line)
{
    signal_mask mask = report_hold();
    if (!journal_notice(line))
        write_notice(line);
    report_release(mask);
}

static void report_repeats(void)
{
    struct finding finding;
    char buffer[160];
    for (uint32_t index = 0; findings_get(index, &finding); index++) {
        enum entry_state state = __atomic_exchange_n(&entry_states[index], ENTRY_SILENT, __ATOMIC_RELAXED);
        if (finding.count < 2 || state == ENTRY_SILENT ||
            (state == ENTRY_JOURNALED && journal_finding(&finding)))
            continue;
        struct text line = TEXT_IN(buffer);
        text_format(&line, "the %s on address 0x%lx was seen %lu times in all",
                    finding_kind_name(finding.kind), finding.address, finding.count);
        report_notice(text_string(&line));
    }
    if (root.findings_dropped > 0) {
        struct text line = TEXT_IN(buffer);
        text_format(&line, "%lu more findings came after the first %u kinds, and were not reported",
                    root.findings_dropped, MAX_FINDINGS);
        report_notice(text_string(&line));
    }
}

int report_final_status(int status)
{
    if (__atomic_load_n(&root.finding_count, __ATOMIC_RELAXED) > 0)
        report_repeats();
    return (status & UINT8_MAX) == 0 && __atomic_load_n(&has_failed, __ATOMIC_RELAXED)
               ? (int)options->exitcode
               : status;
}

void report_after_fork(void)
{
    has_failed = false;
    findings_forget();
}
