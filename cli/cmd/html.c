/* heapward html: a heap or a trace in one page. */
#include "cli/base/path.h"
#include "cli/cmd/question.h"
#include "cli/cmd/trace_flags.h"
#include "cli/output/heap_page.h"
#include "cli/output/heap_report.h"
#include "cli/output/profile.h"

#include <sys/stat.h>

static bool is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static struct page *page_of_heap(const struct target_source *source, char **patterns, bool with_contents,
                                 GError **error)
{
    g_autoptr(Wrappers) wrappers = wrappers_new((const char *const *)patterns);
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

static bool html(const struct command *command, char **argv, GError **error)
{
    g_autofree char *output = NULL;
    g_auto(GStrv) patterns = NULL;
    gboolean with_contents = FALSE;
    struct trace_flags trace = {0};
    const GOptionEntry own_flags[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The page to write", "FILE"},
        {"contents", 0, 0, G_OPTION_ARG_NONE, &with_contents, "Show bytes of the heap, which may be secrets",
         NULL},
        WRAPPER_FLAG(&patterns),
        TRACE_PROCESS_ENTRY(&trace),
        {0},
    };
    g_auto(HeapFlags) flags = {0};
    bool parsed = heap_flags_parse_source(&flags, command, argv, own_flags, 0, error);
    g_autofree char *process = trace.process;
    if (!parsed)
        return false;
    const char *input = flags.source.core;
    if (!output)
        return fail(error, "name the page with -o FILE");
    if (input && is_same_file(input, output))
        return fail(error, "%s is the input; give the page another name", output);
    bool is_trace = input && trace_is_trace(input);
    if (process && !is_trace)
        return fail(error, "--process is for traces; a heap is of one process");

    trace = (struct trace_flags){process, flags.executable, flags.sysroot, patterns};
    g_autoptr(Page) page = is_trace ? page_of_trace(input, &trace, error)
                                    : page_of_heap(&flags.source, patterns, with_contents, error);
    return page && page_save(page, output, error);
}

static int run(const struct command *command, int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    return html(command, argv, &error) ? STATUS_OK : command_failed(command, error);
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
