/* Fuzzes what `heapward run` hears from its processes, any of which may have a corrupt heap, and every report
 * that it makes of that.  An input is a journal. */
#include "cli/output/finding_text.h"
#include "cli/output/run/formats.h"
#include "cli/run/ledger.h"
#include "cli/run/merge.h"
#include "cli/run/suppressions.h"
#include "cli/run/unchecked.h"
#include "fuzz/harness.h"
#include "fuzz/streams.h"

static GPtrArray *list_crashes(const struct endings *endings)
{
    GPtrArray *list = finding_list_new();
    g_autoptr(GArray) crashes = endings_crashes(endings);
    for (unsigned i = 0; i < crashes->len; i++)
        g_ptr_array_add(list, crash_to_finding(&g_array_index(crashes, struct crash, i)));
    return list;
}

static void report(GPtrArray *findings, const struct ledger *ledger)
{
    static void (*const formats[])(FILE *, const struct run_result *) = {
        print_run_text,  print_run_json,   print_run_junit,
        print_run_sarif, print_run_github, print_run_suppressions};
    g_autoptr(GArray) unchecked = g_array_new(FALSE, FALSE, sizeof(struct unchecked));
    g_autoptr(Suppressions) suppressions = suppressions_new();
    g_autoptr(GPtrArray) suppressed = finding_list_new();
    g_autoptr(GArray) skipped = endings_skipped_checks(ledger->endings);
    g_autoptr(GPtrArray) crashes = list_crashes(ledger->endings);
    struct run_result result = {
        .command = "command",
        .program = "/command",
        .unchecked = unchecked,
        .skipped_checks = skipped,
        .crashes = crashes,
        .findings = findings,
        .suppressed = suppressed,
        .suppressions = suppressions,
        .notices = ledger->notices,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        formats[i](nowhere(), &result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Ledger) ledger = ledger_new(true);
    size_t used = ledger_feed(ledger, data, size);
    REQUIRE(used <= size, "%zu of %zu", used, size);

    g_autoptr(Merger) merger = merger_new();
    while (ledger->findings->len > 0)
        merger_add(merger, g_ptr_array_steal_index_fast(ledger->findings, 0));
    g_autoptr(GPtrArray) findings = merger_finish(merger);
    report(findings, ledger);
    return 0;
}
