#include "libmcheck/process/checks.h"

#include "libmcheck/alloc/access.h"
#include "libmcheck/alloc/sweep.h"
#include "libmcheck/arena/damage.h"
#include "libmcheck/cache/threads.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/report.h"

bool pedantic;

struct heap_check {
    struct report_batch batch;
    enum moment moment;
};

static void record(void *context, const struct finding *found)
{
    struct heap_check *check = context;
    struct finding finding = *found;
    finding.moment = (uint8_t)check->moment;
    report_add(&check->batch, &finding);
}

size_t check_heap(struct caller caller, enum moment moment)
{
    process_start();
    struct call call;
    if (!call_enter(&call, caller, moment))
        return 0;
    struct heap_check check = {.batch.witness.caller = caller, .moment = moment};
    struct verifier verifier = {.found = record, .context = &check};
    sweep_verify(&verifier);
    call_leave(&call);
    report_finish(&check.batch);
    return verifier.findings;
}

enum finding_kind check_block(void *pointer, struct caller caller)
{
    process_start();
    struct call call;
    if (!call_enter(&call, caller, MOMENT_VERIFY))
        return FINDING_NONE;
    struct block block;
    if (!block_find(pointer, false, &block))
        access_explain_pointer(&call, pointer);
    else if (!block_canaries_hold(&block))
        damage_examine(&call, block.span, block.index, block.word, MOMENT_VERIFY);
    enum finding_kind kind = call.failed ? call.finding.kind : FINDING_NONE;
    call_finish(&call);
    return kind;
}

void checks_become_pedantic(void)
{
    __atomic_store_n(&pedantic, true, __ATOMIC_RELAXED);
    threads_close_gates(true);
}
