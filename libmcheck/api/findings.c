/* The public header's checks on request, and its callback on findings. */
#include "libmcheck/api/inspect.h"
#include "libmcheck/leaks/check.h"
#include "libmcheck/process/checks.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/os.h"

struct listener {
    mcheck_finding_callback *callback;
    void *data;
};

size_t mcheck_verify_heap(void)
{
    return check_heap(CALLER(), MOMENT_VERIFY);
}

int mcheck_check_leaks(void)
{
    process_start();
    return leaks_check_now();
}

/* The callback's data may be a block that only we point to.  The leak check skips the library's own
 * variables, so a copy of the pointer goes in a plain mapping, which it scans. */
static void keep_reachable(void *data)
{
    static void **page;
    if (!page && data)
        page = os_map(os_page_size());
    if (page)
        *page = data;
}

/* Under the report lock, so that a callback is never given another's data. */
static struct listener exchange_listener(const struct listener *replacement)
{
    static struct listener current;
    signal_mask mask = report_hold();
    struct listener previous = current;
    if (replacement) {
        current = *replacement;
        keep_reachable(current.data);
    }
    report_release(mask);
    return previous;
}

static bool tell_listener(const struct finding *finding)
{
    struct listener listener = exchange_listener(NULL);
    struct mcheck_block block = block_facts(&finding->block);
    struct mcheck_finding facts = {
        .kind = finding_kind_name(finding->kind),
        .address = (void *)finding->address,
        .length = finding->length,
        .block = block.state != MCHECK_NO_BLOCK ? &block : NULL,
        .stack = finding->stack,
        .at_access = (finding->flags & FINDING_AT_ACCESS) != 0,
    };
    return listener.callback && listener.callback(&facts, listener.data) == MCHECK_GO_ON;
}

void mcheck_set_finding_callback(mcheck_finding_callback *callback, void *data)
{
    exchange_listener(&(struct listener){callback, data});
    report_set_handler(HANDLER_CALLBACK, tell_listener);
}
