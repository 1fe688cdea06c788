/* Crashes that are not findings, in words. */
#include "cli/base/child.h"
#include "cli/base/printable.h"
#include "cli/base/units.h"
#include "cli/output/capture.h"
#include "cli/output/run/formats.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"

char *crash_sentence(const struct resolved_finding *crash)
{
    g_autofree char *times = g_strdup_printf(" (%s times)", human_count(crash->facts.count).text);
    g_autofree char *sentence =
        g_strdup_printf("crash: %s died of %s%s", (const char *)crash->commands->pdata[0],
                        signal_name(crash->signal), crash->facts.count > 1 ? times : "");
    return printable(sentence);
}

void print_crash(FILE *out, const struct resolved_finding *crash)
{
    g_autofree char *sentence = crash_sentence(crash);
    print_styled(out, STYLE_WARNING, "heapward:");
    print_line(out, " %s", sentence);
    print_stack_with_source(out, &crash->stack);
    if (crash->stack.count == 0)
        print_line(out, "    (no stack: only its parent saw it die)");
}

char *crash_to_text(const struct resolved_finding *crash)
{
    struct capture capture;
    print_crash(capture_start(&capture), crash);
    return capture_finish(&capture);
}

unsigned crashes_to_list(const struct run_result *result)
{
    return result->crashes_are_findings ? 0 : result->crashes->len;
}
