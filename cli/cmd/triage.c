/* heapward triage: one entry for each bug in many cores, logs and reports. */
#include "cli/base/output.h"
#include "cli/base/overwrite.h"
#include "cli/cmd/flags.h"
#include "cli/output/triage/triage_report.h"
#include "cli/target/symbols/moved_files.h"

#include <limits.h>

enum { BUGS_IN_FULL = 20, MOST_WARNINGS = 10, MOST_JOBS = 256, MOST_JOBS_BY_DEFAULT = 8 };

/* Every input that was passed over is named.  Lesser problems tend to come by the thousand. */
static void warn(const struct command *command, const struct triage *triage)
{
    unsigned gaps = 0;
    for (unsigned i = 0; i < triage->inputs->len; i++) {
        const struct input *input = triage->inputs->pdata[i];
        if (input->failure)
            command_warn(command, "%s", input->failure);
        else if (input->gap && ++gaps <= MOST_WARNINGS)
            command_warn(command, "%s: %s", input->name, input->gap);
    }
    if (gaps > MOST_WARNINGS)
        command_warn(command, "%u more inputs are incomplete; --format json lists them",
                     gaps - MOST_WARNINGS);
    const GPtrArray *missing = triage->missing_symbols;
    for (unsigned i = 0; i < MIN(missing->len, MOST_WARNINGS); i++)
        command_warn(command, "%s; try --exe or --sysroot", (const char *)missing->pdata[i]);
    if (missing->len > MOST_WARNINGS)
        command_warn(command, "no symbols for %u more modules", missing->len - MOST_WARNINGS);
}

static bool check_inputs(const GPtrArray *inputs, const char *page, const char *executable, GError **error)
{
    if (inputs->len == 0)
        return fail(error, "there are no files to read");
    for (unsigned i = 0; i < inputs->len; i++) {
        /* An empty file has nothing to lose, and may be the one that the shell has just made for our output.
         */
        const struct input *input = inputs->pdata[i];
        if (!input->is_empty &&
            !(check_no_overwrite(page, input->path, error) && check_no_overwrite("-", input->path, error)))
            return false;
    }
    return check_no_overwrite(page, executable, error);
}

static int run(struct invocation *invocation, GError **error)
{
    const char *format_text = NULL, *limit_text = NULL, *jobs_text = NULL, *page_path = NULL;
    struct triage_settings settings = {0};
    const GOptionEntry flags[] = {
        FORMAT_FLAG(&format_text, " or json"),
        FLAG("output", 'o', FILENAME, &page_path, "Also write a page, in HTML", "FILE"),
        FLAG("limit", 'n', STRING, &limit_text, "Show at most N bugs in full; 0 shows all", "N"),
        FLAG("jobs", 'j', STRING, &jobs_text, "Read N inputs at once", "N"),
        EXE_FLAG(&settings.executable),
        SYSROOT_FLAG(&settings.sysroot),
        {0},
    };
    enum format format = FORMAT_TEXT;
    size_t limit = BUGS_IN_FULL;
    uint64_t jobs = MIN(g_get_num_processors(), MOST_JOBS_BY_DEFAULT);
    if (!command_parse(invocation, (const GOptionEntry *[]){flags, NULL}, 1, UINT_MAX, error) ||
        !parse_format(format_text, FORMAT_JSON, &format, error) || !parse_limit(limit_text, &limit, error) ||
        !parse_count("--jobs", jobs_text, 1, MOST_JOBS, &jobs, error) ||
        !moved_files_check(settings.executable, settings.sysroot, error))
        return STATUS_ERROR;
    settings.jobs = (unsigned)jobs;

    g_autoptr(GPtrArray) inputs = inputs_list(invocation->operands);
    g_auto(Output) page = {0};
    if (!check_inputs(inputs, page_path, settings.executable, error) ||
        (page_path && !output_open(&page, page_path, OUTPUT_SHARED, error)))
        return STATUS_ERROR;
    g_autoptr(Triage) triage = triage_read(g_steal_pointer(&inputs), &settings);
    warn(invocation->command, triage);
    if (triage->inputs_read == 0)
        return STATUS_ERROR;

    if (page_path) {
        print_triage_page(page.file, triage);
        if (!output_commit(&page, error))
            return STATUS_ERROR;
    }
    bool page_took_stdout = g_strcmp0(page_path, "-") == 0;
    if (!page_took_stdout && format == FORMAT_JSON)
        print_triage_json(stdout, triage);
    else if (!page_took_stdout)
        print_triage(stdout, triage, limit);
    return triage->bugs->len > 0 ? STATUS_FINDINGS : STATUS_OK;
}

const struct command command_triage = {
    .name = "triage",
    .operands = "FILE...",
    .summary = "Add up many cores, logs and reports, to one entry a bug",
    .examples = "  heapward triage /var/log/app /var/lib/systemd/coredump\n"
                "  journalctl -u server | heapward triage - -o bugs.html\n",
    .run = run,
};
