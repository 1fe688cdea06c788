/* <mcheck.h>, as glibc documents it.  Every block has its checks from the start, so mcheck() is never too
 * late, and all that it changes is who hears of a finding. */
#include "libmcheck/process/checks.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/export.h"

#include <mcheck.h>

typedef void abort_function(enum mcheck_status);

static abort_function *programs_function;
static bool enabled;

/* Whether the program's function has heard of mprobe's finding.  A repeat is not reported, so mprobe then
 * calls the function itself. */
static _Thread_local bool told;

static enum mcheck_status status_of(enum finding_kind kind)
{
    switch (kind) {
    case FINDING_NONE:
        return MCHECK_OK;
    case FINDING_OVERFLOW:
        return MCHECK_TAIL;
    case FINDING_DOUBLE_FREE:
    case FINDING_USE_AFTER_FREE:
        return MCHECK_FREE;
    default:
        return MCHECK_HEAD;
    }
}

static bool tell_program(const struct finding *finding)
{
    abort_function *function = __atomic_load_n(&programs_function, __ATOMIC_RELAXED);
    if (!function || finding->kind == FINDING_LEAK)
        return false;
    told = true;
    function(status_of(finding->kind));
    return true;
}

static int enable(abort_function *function)
{
    process_start();
    __atomic_store_n(&programs_function, function, __ATOMIC_RELAXED);
    __atomic_store_n(&enabled, true, __ATOMIC_RELAXED);
    report_set_handler(HANDLER_GLIBC, tell_program);
    return 0;
}

static int enable_pedantically(abort_function *function)
{
    enable(function);
    checks_become_pedantic();
    return 0;
}

static void check_all(void)
{
    check_heap(CALLER(), MOMENT_VERIFY);
}

static enum mcheck_status probe(void *pointer)
{
    if (!__atomic_load_n(&enabled, __ATOMIC_RELAXED))
        return MCHECK_DISABLED;
    told = false;
    struct finding finding = {.kind = (uint8_t)check_block(pointer, CALLER())};
    if (finding.kind != FINDING_NONE && !told)
        tell_program(&finding);
    return status_of(finding.kind);
}

EXPORT_AS(mcheck, enable)
EXPORT_AS(mcheck_pedantic, enable_pedantically)
EXPORT_AS(mcheck_check_all, check_all)
EXPORT_AS(mprobe, probe)
