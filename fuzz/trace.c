/* Fuzzes the reader of traces, and all that `profile`, `html` and `replay` do with one.  An input is a trace,
 * raw or compressed, or the text of glibc's mtrace. */
#include "cli/output/json.h"
#include "cli/output/trace/folded.h"
#include "cli/output/trace/mtrace_text.h"
#include "cli/output/trace/pprof.h"
#include "cli/output/trace/profile.h"
#include "cli/trace/plan.h"
#include "fuzz/harness.h"
#include "fuzz/streams.h"

enum { ROWS = 5 };

static void profile_all(const char *path)
{
    struct trace *trace = trace_open(path, NULL);
    if (!trace)
        return;
    g_autoptr(Profile) profile = profile_new(trace, symbols_new(NULL, NULL), wrappers_new(NULL));
    print_profile(nowhere(), profile, NULL, ROWS);
    json_print(nowhere(), json_profile(profile, NULL, ROWS));
    g_autoptr(Page) page = page_new("", profile->title);
    profile_page_write(page, profile);
    g_autoptr(CallTree) tree = profile_tree(profile);
    folded_write(nowhere(), tree, rankings->measure);
    pprof_write(nowhere(), tree, rankings->measure, NULL);
}

static void follow_one_process(const char *path)
{
    g_autoptr(Trace) trace = trace_open(path, NULL);
    if (!trace)
        return;
    trace_select_busiest(trace);
    mtrace_text_write(nowhere(), trace);
    g_auto(Plan) plan = {.descriptor = -1};
    plan_make(&plan, trace, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int descriptor = file_holding(data, size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    profile_all(path);
    follow_one_process(path);
    close(descriptor);
    return 0;
}
