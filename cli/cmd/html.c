/* heapward html: a heap or a trace in one page. */
#include "cli/base/output.h"
#include "cli/base/overwrite.h"
#include "cli/base/path.h"
#include "cli/cmd/question.h"
#include "cli/cmd/trace_flags.h"
#include "cli/output/heap/crash_report.h"
#include "cli/output/heap/heap_page.h"
#include "cli/output/trace/profile.h"

#include <unistd.h>

/* Call it while the input is open: only then are the programs and libraries that it names known. */
static bool save(struct page *page, const char *path, enum output_readers readers, GError **error)
{
    g_auto(Output) output = {0};
    if (!check_not_mapped(path, getpid(), error) || !output_open(&output, path, readers, error))
        return false;
    page_print(output.file, page);
    return output_commit(&output, error);
}

static bool save_heap(const char *output, const struct target_source *source, const char *const *patterns,
                      bool with_contents, GError **error)
{
    g_autoptr(Wrappers) wrappers = wrappers_new(patterns);
    g_auto(Question) question = {0};
    g_auto(Overview) overview = {0};
    if (!question_open(&question, source, HEAP_FINDINGS | HEAP_OR_UNKNOWN, wrappers, error) ||
        !overview_take(&overview, question.survey, error))
        return false;
    g_autofree char *title = g_strconcat("The heap of ", path_last_part(question.target->name), NULL);
    g_autofree char *fate = fate_sentence(question.heap);
    g_autoptr(Page) page = page_new(title, fate);
    heap_page_write(page, &overview, with_contents);
    return save(page, output, with_contents ? OUTPUT_PRIVATE : OUTPUT_SHARED, error);
}

static bool save_trace(const char *output, const char *path, const struct trace_flags *flags, GError **error)
{
    g_autoptr(Profile) profile = profile_path(path, flags, error);
    if (!profile)
        return false;
    g_autofree char *title = g_strconcat("The allocations in ", path_last_part(path), NULL);
    g_autoptr(Page) page = page_new(title, profile->title);
    profile_page_write(page, profile);
    return save(page, output, OUTPUT_SHARED, error);
}

static bool check_files(const struct target_source *source, const char *output, GError **error)
{
    if (!output)
        return fail(error, "name the page with -o FILE");
    return check_no_overwrite(output, source->core, error) &&
           check_no_overwrite(output, source->executable, error) &&
           (!source->pid || check_not_mapped(output, source->pid, error));
}

static int run(struct invocation *invocation, GError **error)
{
    const char *output = NULL;
    gboolean with_contents = FALSE;
    struct trace_flags trace = {0};
    const GOptionEntry own_flags[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The page to write", "FILE"},
        {"contents", 0, 0, G_OPTION_ARG_NONE, &with_contents, "Show bytes of the heap, which may be secrets",
         NULL},
        WRAPPER_FLAG(&trace.wrappers),
        PROCESS_FLAG(&trace.process),
        {0},
    };
    struct heap_flags flags;
    if (!heap_flags_parse_source(&flags, invocation, own_flags, error) ||
        !check_files(&flags.source, output, error))
        return STATUS_ERROR;
    trace.executable = flags.source.executable;
    trace.sysroot = flags.source.sysroot;

    bool saved = false;
    if (flags.source.core && trace_is_trace(flags.source.core))
        saved = save_trace(output, flags.source.core, &trace, error);
    else if (trace.process)
        fail(error, "--process is for traces; a heap is of one process");
    else
        saved = save_heap(output, &flags.source, trace.wrappers, with_contents, error);
    return saved ? STATUS_OK : STATUS_ERROR;
}

const struct command command_html = {
    .name = "html",
    .operands = "HEAP|TRACE -o FILE",
    .summary = "Put everything about a heap or a trace in one page",
    .examples = "  heapward html core -o heap.html\n"
                "  heapward html --pid 4242 --contents -o heap.html\n"
                "  heapward html app.trace -o profile.html\n",
    .run = run,
};
