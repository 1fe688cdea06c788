#include "libmcheck/report/report.h"

#include "libmcheck/alloc/contexts.h"
#include "libmcheck/arena/locate.h"
#include "libmcheck/cache/threads.h"
#include "libmcheck/options/glibc.h"
#include "libmcheck/options/options.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/report/findings.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/report/learning.h"
#include "libmcheck/report/suppressions.h"
#include "libmcheck/rt/bitmap.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/stack.h"

#include <errno.h>
#include <stdlib.h>

static finding_handler *handlers[HANDLER_SLOTS];
static bool has_failed;     /* something has been reported that turns a status of 0 into `exitcode` */
static uint64_t unreported; /* findings for which the table had no room */

signal_mask report_hold(void)
{
    signal_mask mask = signals_block_all();
    lock_rank(RANK_REPORT);
    return mask;
}

void report_release(signal_mask mask)
{
    unlock_rank(RANK_REPORT);
    signals_restore(mask);
}

/* Whether a bit is set in the action that MALLOC_CHECK_ or mallopt chose; `otherwise` if neither did. */
static bool action_has(enum check_action bit, bool otherwise)
{
    int action = glibc_check_action();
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
    if (options->abort_on_error) {
        journal_halt();
        abort();
    }
    os_exit((int)options->exitcode);
}

static uint32_t capture_stack(const struct witness *witness)
{
    return witness->signal ? stack_capture_signal(witness->signal, report_depth())
                           : stack_capture(witness->caller, report_depth());
}

/* `entry` is NULL for a leak. */
static void deliver(const struct finding *finding, const struct witness *witness, struct finding_entry *entry)
{
    signal_mask mask = report_hold();
    enum entry_state state = ENTRY_SILENT;
    unsigned number = 0;
    if (journal_finding(finding)) {
        state = ENTRY_JOURNALED;
    } else if (finding->kind == FINDING_LEAK || action_has(CHECK_PRINTS, true) ||
               options->halt_on_error != OPTION_UNSET) {
        number = write_report(finding, witness, action_has(CHECK_BRIEFLY, false));
        state = ENTRY_PRINTED;
    }
    if (entry) {
        entry->report_number = number;
        __atomic_store_n(&entry->logged_count, 1, __ATOMIC_RELAXED);
        __atomic_store_n(&entry->state, (uint8_t)state, __ATOMIC_RELAXED);
    }
    report_release(mask);
}

static bool damages_the_heap(const struct finding *finding)
{
    return finding_kind(finding->kind)->damages_arena && finding->access != ACCESS_READ &&
           finding->arena != NO_ARENA && !(finding->flags & FINDING_FATAL);
}

static void contain(struct finding_entry *entry, struct finding *finding)
{
    struct call call;
    if (!damages_the_heap(finding) || !call_enter(&call, (struct caller){0}, finding->moment))
        return;
    uint64_t address = finding->block.state != BLOCK_NONE ? finding->block.address : finding->address;
    unsigned arena = place_mark_corrupt((const void *)address);
    if (arena != NO_ARENA) {
        sets_expire();
        threads_close_gates(false);
        findings_note_arena(entry, arena);
        findings_read(entry, finding);
    }
    call_leave(&call);
}

/* Contains and reports a new finding.  Returns whether it calls for a halt. */
static bool act_on(struct finding_entry *entry, const struct witness *witness)
{
    struct finding finding;
    findings_read(entry, &finding);
    contain(entry, &finding);
    if (entry->is_suppressed)
        return false;
    deliver(&finding, witness, entry);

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

/* The log hears of a finding whenever its count has doubled, in case the process never gets to exit. */
static bool is_due_for_log(const struct finding_entry *entry, uint64_t count)
{
    return __atomic_load_n(&entry->state, __ATOMIC_RELAXED) == ENTRY_PRINTED &&
           count / 2 >= __atomic_load_n(&entry->logged_count, __ATOMIC_RELAXED);
}

static void log_due_repeats(void)
{
    struct finding finding;
    for (struct finding_entry *entry = NULL; (entry = findings_next(entry));) {
        findings_read(entry, &finding);
        if (!is_due_for_log(entry, finding.count))
            continue;
        signal_mask mask = report_hold();
        if (is_due_for_log(entry, finding.count)) { /* unless another thread came first */
            __atomic_store_n(&entry->logged_count, finding.count, __ATOMIC_RELAXED);
            write_repeat(&finding, entry->report_number, false);
        }
        report_release(mask);
    }
}

void report_add(struct report_batch *batch, struct finding *finding)
{
    if (batch->stack == 0)
        batch->stack = capture_stack(&batch->witness);
    finding->thread = os_thread_id();
    finding->stack = batch->stack;
    if (finding->arena == POOL_ARENA && finding->block.state != BLOCK_NONE)
        finding->arena = NO_ARENA; /* like a mapped block, it has no neighbour to protect */
    contexts_name(finding->block.context, finding->context);
    /* Under the runner any of them may be the one that its suppressions do not cover. */
    bool is_new, is_suppressed = suppressions_hide(finding);
    /* The runner has --hunt to catch the write, and a second finding would not be in its baseline. */
    if (learning_note(finding, !is_suppressed && !journal_is_open()) && !report_halts())
        finding->flags |= FINDING_SITE_SET_APART;
    struct finding_entry *entry =
        findings_enter(finding, is_suppressed, is_suppressed || journal_is_open(), &is_new);
    if (!entry) {
        if (!is_suppressed && !journal_finding(finding))
            __atomic_fetch_add(&unreported, 1, __ATOMIC_RELAXED);
    } else if (is_new) {
        *(batch->last ? &batch->last->next_in_batch : &batch->first) = entry;
        batch->last = entry;
    } else if (!entry->is_suppressed) {
        findings_read(entry, finding);
        batch->has_repeat_to_log |= is_due_for_log(entry, finding->count);
        /* The runner hears of it as often, and at once: the journal needs no lock. */
        if (__atomic_load_n(&entry->state, __ATOMIC_RELAXED) == ENTRY_JOURNALED &&
            is_power_of_two(finding->count))
            journal_finding(finding);
    }
}

void report_finish(const struct report_batch *batch)
{
    bool halts = false;
    for (struct finding_entry *entry = batch->first; entry; entry = entry->next_in_batch)
        halts |= act_on(entry, &batch->witness);
    learning_apply(); /* even before a halt, for the next run */
    if (batch->has_repeat_to_log)
        log_due_repeats();
    if (halts)
        report_halt();
}

COLD void report_finding(struct finding *finding, const struct witness *witness)
{
    int saved_errno = errno;
    struct report_batch batch = {.witness = *witness};
    signal_mask mask = signals_block_asynchronous(); /* this takes locks, and the bracket is closed */
    report_add(&batch, finding);
    signals_restore(mask);
    report_finish(&batch);
    errno = saved_errno;
}

void report_fatal(struct finding *finding)
{
    struct report_batch batch = {.stack = finding->stack};
    report_add(&batch, finding);
    if (batch.first && act_on(batch.first, NULL))
        __atomic_store_n(&has_failed, true, __ATOMIC_RELAXED);
    journal_halt();
}

enum { STACK_NUMBERS = 1 << STACK_NUMBER_BITS };

static bool is_hidden(const struct finding *leak, const uint64_t *shown_stacks)
{
    return suppressions_hide(leak) || (shown_stacks && leak->flags & FINDING_INDIRECT &&
                                       !map_has(shown_stacks, leak->neighbour.allocated_at % STACK_NUMBERS));
}

/* Sets the bit of each stack whose leaks are reported.  As under LeakSanitizer, a suppressed leak takes with
 * it whatever only it leads to. */
static void mark_shown_stacks(uint64_t *shown, leak_reader *read, const void *context, size_t count)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < count; i++) {
            struct finding leak = read(context, i);
            uint32_t stack = leak.block.allocated_at % STACK_NUMBERS;
            if (map_has(shown, stack) || is_hidden(&leak, shown))
                continue;
            bitmap_assign(shown, stack, stack + 1, true);
            changed = true;
        }
    }
}

size_t report_leaks(leak_reader *read, const void *context, size_t count)
{
    size_t reported = 0, length = align_up(STACK_NUMBERS / 8, os_page_size());
    uint64_t *shown = *options->suppressions ? os_map(length) : NULL;
    if (shown)
        mark_shown_stacks(shown, read, context, count);
    for (size_t i = 0; i < count; i++) {
        struct finding leak = read(context, i);
        if (is_hidden(&leak, shown))
            continue;
        deliver(&leak, NULL, NULL);
        if (!is_handled(&leak))
            __atomic_store_n(&has_failed, true, __ATOMIC_RELAXED);
        reported++;
    }
    if (shown)
        os_unmap(shown, length);
    return reported;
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
    for (struct finding_entry *entry = NULL; (entry = findings_next(entry));) {
        findings_read(entry, &finding);
        enum entry_state state = __atomic_exchange_n(&entry->state, ENTRY_SILENT, __ATOMIC_RELAXED);
        if (finding.count < 2 || state == ENTRY_SILENT ||
            (state == ENTRY_JOURNALED && journal_finding(&finding)))
            continue;
        signal_mask mask = report_hold();
        write_repeat(&finding, entry->report_number, true);
        report_release(mask);
    }
    uint64_t lost = __atomic_load_n(&unreported, __ATOMIC_RELAXED);
    if (lost > 0) {
        char buffer[160];
        struct text line = TEXT_IN(buffer);
        text_format(&line, "%lu more findings came after the first %u distinct ones, and were not reported",
                    lost, MAX_FINDINGS);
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
    unreported = 0;
    findings_forget();
}
