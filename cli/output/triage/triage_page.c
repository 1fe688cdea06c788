#include "cli/base/units.h"
#include "cli/model/shown_frames.h"
#include "cli/output/capture.h"
#include "cli/output/page/page.h"
#include "cli/output/triage/bug_text.h"
#include "cli/output/triage/triage_report.h"

enum { MOST_BUGS = 1000, MOST_IN_FULL = 200, MOST_PROCESSES = 10, MOST_PROBLEMS = 100 };

static void add_overview(struct page *page, const GPtrArray *bugs)
{
    static const struct page_column columns[] = {
        {"Bug", COLUMN_NUMBER},      {"Kind", COLUMN_TEXT},        {"Where", COLUMN_TEXT},
        {"Inputs", COLUMN_NUMBER},   {"Processes", COLUMN_NUMBER}, {"Count", COLUMN_NUMBER},
        {"First seen", COLUMN_TEXT}, {"Last seen", COLUMN_TEXT},
    };
    page_section(page, "Overview");
    page_table(page, columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < MIN(bugs->len, MOST_BUGS); i++) {
        const struct bug *bug = bugs->pdata[i];
        g_autofree char *place = bug_place(bug);
        g_autofree char *first = time_for_people(bug->first_seen), *last = time_for_people(bug->last_seen);
        AUTO_CALL_STACK stack = shown_frames_of(resolved_finding_identifying_stack(bug->finding, 0));
        page_cell_count(page, i + 1);
        page_cell_text(page, bug_kind(bug), NULL);
        page_cell_stack(page, place, &stack);
        page_cell_count(page, bug->inputs->len);
        page_cell_count(page, bug->processes->len);
        page_cell_count(page, bug->finding->facts.count);
        page_cell_text(page, first, NULL);
        page_cell_text(page, last, NULL);
    }
    page_table_end(page);
    if (bugs->len > MOST_IN_FULL)
        page_paragraph(page,
                       "This page lists at most %d bugs, and shows %d in full. --format json has them all.",
                       MOST_BUGS, MOST_IN_FULL);
}

static void add_processes(struct page *page, const struct bug *bug)
{
    static const struct page_column columns[] = {
        {"Host", COLUMN_TEXT}, {"Program", COLUMN_TEXT}, {"Process", COLUMN_TEXT}, {"Count", COLUMN_NUMBER}};
    page_table(page, columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < MIN(bug->processes->len, MOST_PROCESSES); i++) {
        const struct bug_process *process = &g_array_index(bug->processes, struct bug_process, i);
        g_autofree char *id = g_strdup_printf("%u", process->process);
        page_cell_text(page, process->host ? process->host : "unknown", NULL);
        page_cell_text(page, process->program ? process->program : "unknown", NULL);
        page_cell_text(page, process->process ? id : "unknown", NULL);
        page_cell_count(page, process->count);
    }
    page_table_end(page);
    if (bug->processes->len > MOST_PROCESSES)
        page_paragraph(page, "These are the %d processes that saw it most.", MOST_PROCESSES);
}

static void add_bug(struct page *page, const struct bug *bug, unsigned number)
{
    g_autofree char *place = bug_place(bug),
                    *title = g_strdup_printf("%u. %s, %s", number, bug_kind(bug), place);
    struct capture capture;
    print_bug(capture_start(&capture), bug, false);
    g_autofree char *text = capture_finish(&capture);
    page_heading(page, title);
    page_preformatted(page, text);
    if (bug->processes->len > 1)
        add_processes(page, bug);
}

static void add_problems(struct page *page, const struct triage *triage)
{
    if (triage->complete && triage->missing_symbols->len == 0)
        return;
    page_section(page, "What is missing");
    for (unsigned i = 0; i < MIN(triage->missing_symbols->len, MOST_PROBLEMS); i++)
        page_notice(page, TONE_WARNING, triage->missing_symbols->pdata[i]);
    unsigned count = 0;
    for (unsigned i = 0; i < triage->inputs->len; i++) {
        const struct input *input = triage->inputs->pdata[i];
        if ((!input->failure && !input->gap) || ++count > MOST_PROBLEMS)
            continue;
        g_autofree char *text =
            input->failure ? g_strdup(input->failure) : g_strconcat(input->name, ": ", input->gap, NULL);
        page_notice(page, TONE_WARNING, text);
    }
    if (count > MOST_PROBLEMS)
        page_paragraph(page, "%s more inputs were not read whole.", human_count(count - MOST_PROBLEMS).text);
}

void print_triage_page(FILE *out, const struct triage *triage)
{
    const GPtrArray *bugs = triage->bugs;
    g_autofree char *title = triage_sentence(triage);
    g_autoptr(Page) page = page_new(title, "Findings and crashes, one entry a bug. Times are in UTC.");
    if (bugs->len > 0) {
        add_overview(page, bugs);
        page_section(page, "Bugs");
    }
    for (unsigned i = 0; i < MIN(bugs->len, MOST_IN_FULL); i++)
        add_bug(page, bugs->pdata[i], i + 1);
    add_problems(page, triage);
    page_print(out, page);
}
