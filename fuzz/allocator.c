/* Fuzzes the allocator's invariants.  An input is a correct program (heap/program.h), so nothing may ever
 * be reported, and the books must balance whenever they are audited. */
#include "fuzz/harness.h"
#include "fuzz/heap/program.h"
#include "fuzz/heap/system.h"
#include "fuzz/model/audit.h"
#include "fuzz/require.h"
#include "libmcheck/alloc/sweep.h"
#include "libmcheck/api/extras.h"

static bool has_reentered;

static bool refuse_finding(const struct finding *finding)
{
    REQUIRE(!finding, "a false alarm:\n%s", system_output());
    return true;
}

static void verify(void)
{
    audit_verifier();
    audit_books(has_reentered);
}

/* A step that a signal handler takes, having interrupted its thread inside the allocator. */
static void step_in_handler(struct actor *actor)
{
    struct call interrupted;
    if (!thread_has_record(current_thread) || !call_enter(&interrupted, (struct caller){0}, MOMENT_MALLOC))
        return;
    has_reentered = true;
    program_excuse_failures(true);
    actor->in_handler = true;
    bool holds_a_lock = actor->choices.left % 2;
    locks_held += holds_a_lock;
    model_step(actor);
    locks_held -= holds_a_lock;
    actor->in_handler = false;
    program_excuse_failures(false);
    call_leave(&interrupted);
}

static void count_span(void *count, const struct span_view *span)
{
    ++*(size_t *)count;
}

/* As fork and the leak check do.  The assertions check the order of the locks. */
static void stop_the_heap(void)
{
    size_t spans = 0, spans_while_stopped = 0;
    sweep_spans(count_span, &spans);
    heap_lock_all();
    sweep_spans_locked(count_span, &spans_while_stopped);
    heap_unlock_all();
    REQUIRE(spans == spans_while_stopped, "%zu and %zu", spans, spans_while_stopped);
}

static void own_step(struct actor *actor)
{
    if (choose_one_in(&actor->choices, 2))
        step_in_handler(actor);
    else
        stop_the_heap();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    has_reentered = false;
    program_run(
        data, size,
        &(struct program_hooks){.on_finding = refuse_finding, .verify = verify, .own_step = own_step});
    return 0;
}
