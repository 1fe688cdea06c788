/* heapward html: a heap or a trace in one page. */
#include "cli/base/path.h"
#include "cli/cmd/question.h"
#include "cli/cmd/trace_flags.h"
#include "cli/output/heap/heap_page.h"
#include "cli/output/heap/heap_report.h"
#include "cli/output/trace/profile.h"

#include <sys/stat.h>

static bool is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static struct page *page_of_heap(const struct target_source *source, const char *const *patterns,
                                 bool with_contents, GError **error)
{
    g_autoptr(Wrappers) wrappers = wrappers_new(patterns);
    g_auto(Question) question = {0};
    g_auto(Overview) overview = {0};
    if (!question_open(&question, source, HEAP_FINDINGS, wrappers, error) ||
        !overview_take(&overview, question.survey, error))
        return NULL;
    g_autofree char *title = g_strconcat("The heap of ", path_last_part(question.target->name), NULL);
    g_autofree char *fate = heap_fate_sentence(question.heap);
    struct page *page = page_new(title, fate);
    heap_page_write(page, &overview, with_contents);
    return page;
}

static struct page *page_of_trace(const char *path, const struct trace_flags *flags, GError **error)
{
    g_autoptr(Profile) profile = profile_path(path, flags, error);
    if (!profile)
        return NULL;
    g_autofree char *title = g_strconcat("The allocations in ", path_last_part(path), NULL);
    struct page *page = page_new(title, profile->title);
    profile_page_write(page, profile);
    return page;
}

static bool check_files(const char *input, const char *output, GError **error)
{
    if (!output)
        return fail(error, "name the page with -o FILE");
    if (input && is_same_file(input, output))
        return fail(error, "%s is the input; give the page another name", output);
    return true;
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
        !check_files(flags.source.core, output, error))
        return STATUS_ERROR;
    trace.executable = flags.source.executable;
    trace.sysroot = flags.source.sysroot;

    g_autoptr(Page) page = NULL;
    if (flags.source.core && trace_is_trace(flags.source.core))
        page = page_of_trace(flags.source.core, &trace, error);
    else if (trace.process)
        fail(error, "--process is for traces; a heap is of one process");
    else
        page = page_of_heap(&flags.source, trace.wrappers, with_contents, error);
    return page && page_save(page, output, error) ? STATUS_OK : STATUS_ERROR;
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
