#include "cli/base/units.h"
#include "cli/output/terminal.h"
#include "cli/output/triage/bug_text.h"
#include "cli/output/triage/triage_report.h"

static void print_table(FILE *out, const GPtrArray *bugs)
{
    print_styled(out, STYLE_BOLD, "%4s %7s %11s  %-19s  %s", "Bug", "Inputs", "Count", "Last seen (UTC)",
                 "What");
    fputc('\n', out);
    for (unsigned i = 0; i < bugs->len; i++) {
        const struct bug *bug = bugs->pdata[i];
        g_autofree char *place = bug_place(bug), *last = time_for_people(bug->last_seen);
        print_line(out, "%4u %7s %11s  %-19s  %s, %s", i + 1, human_count(bug->inputs->len).text,
                   human_count(bug->finding->facts.count).text, last, bug_kind(bug), place);
    }
    fputc('\n', out);
}

void print_triage(FILE *out, const struct triage *triage, size_t limit)
{
    const GPtrArray *bugs = triage->bugs;
    size_t shown = limit ? MIN(limit, bugs->len) : bugs->len;
    for (size_t i = 0; i < shown; i++) {
        g_autofree char *place = bug_place(bugs->pdata[i]);
        print_styled(out, STYLE_ERROR, "Bug %zu: %s, %s", i + 1, bug_kind(bugs->pdata[i]), place);
        fputc('\n', out);
        print_bug(out, bugs->pdata[i], true);
        fputc('\n', out);
    }
    if (bugs->len > 1)
        print_table(out, bugs);
    g_autofree char *sentence = triage_sentence(triage);
    print_styled(out,
                 bugs->len          ? STYLE_ERROR
                 : triage->complete ? STYLE_GOOD
                                    : STYLE_WARNING,
                 "%s", sentence);
    print_line(out, ".");
    if (shown < bugs->len)
        print_line(out, "Only the first %zu are shown in full; --limit 0 shows all.", shown);
}
