#include "cli/output/triage/bug_text.h"

#include "cli/base/child.h"
#include "cli/base/path.h"
#include "cli/base/units.h"
#include "cli/model/own_frames.h"
#include "cli/output/finding_text.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"

#include <string.h>

enum { SENTENCE_SIZE = 512, LISTED = 3 };

static char *format_time(gint64 time, const char *format)
{
    g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc(time / G_USEC_PER_SEC);
    return second ? g_date_time_format(second, format) : g_strdup("unknown");
}

char *time_for_people(gint64 time)
{
    return format_time(time, "%F %T");
}

char *time_for_scripts(gint64 time)
{
    g_autofree char *second = format_time(time, "%FT%T");
    return g_strdup_printf("%s.%03dZ", second, (int)(time % G_USEC_PER_SEC / G_TIME_SPAN_MILLISECOND));
}

const char *bug_kind(const struct bug *bug)
{
    const struct resolved_finding *finding = bug->finding;
    return finding->reaction == REACTION_SIGNAL ? signal_name(finding->signal)
                                                : resolved_finding_kind(finding);
}

char *bug_place(const struct bug *bug)
{
    const struct resolved_finding *finding = bug->finding;
    const struct call_stack *stack = resolved_finding_identifying_stack(finding, 0);
    if (stack->count == 0)
        stack = &finding->stack;
    const struct frame *frame = own_frames_of(stack).frames[0];
    if (!frame) {
        const char *program = g_array_index(bug->processes, struct bug_process, 0).program;
        return g_strconcat("no stack", program ? ", in " : NULL, program, NULL);
    }
    g_autofree char *location = frame_location(frame);
    return g_strconcat(stack == &finding->block.allocated_at ? "block from " : "", location,
                       frame->function ? " in " : NULL, frame->function, NULL);
}

static void print_headed_stack(FILE *out, const char *heading, const struct call_stack *stack)
{
    if (stack->count == 0)
        return;
    print_line(out, "%s:", heading);
    print_stack_with_source(out, stack);
}

char *bug_event_without_bytes(const struct bug *bug)
{
    static const char opening[] = " overwritten (";
    const char *start = bug->event ? strstr(bug->event, opening) : NULL,
               *end = start ? strchr(start, ')') : NULL;
    if (!end)
        return g_strdup(bug->event);
    return g_strdup_printf("%.*s overwritten%s", (int)(start - bug->event), bug->event, end + 1);
}

/* A report of `heapward run` does not keep the library's sentence. */
static char *event_of(const struct bug *bug, bool with_bytes)
{
    const struct resolved_finding *finding = bug->finding;
    if (finding->reaction != REACTION_NONE)
        return finding_sentence(finding);
    if (bug->event)
        return with_bytes ? g_strdup(bug->event) : bug_event_without_bytes(bug);
    const char *summary = finding_kind(finding->facts.kind)->summary;
    const char *access = finding->facts.access == ACCESS_READ ? " It was a read." : " It was a write.";
    return g_strconcat(summary, finding->facts.access == ACCESS_UNKNOWN ? NULL : access, NULL);
}

static void print_hunt(FILE *out, const struct resolved_finding *finding)
{
    const struct frame *site = finding->block.allocated_at.frames;
    struct hunt hunt;
    if (!site || !site->module || !finding_hunt(&finding->facts, &hunt))
        return;
    char buffer[SENTENCE_SIZE];
    struct text text = TEXT_IN(buffer);
    describe_site(path_last_part(site->module), site->offset, &text);
    print_line(out, "To catch the write itself: MCHECK_OPTIONS=guard_site=%s%s%s", text_string(&text),
               hunt.before ? ":guard_side=before" : "", hunt.exact ? ":guard_align=1" : "");
}

static void print_best_finding(FILE *out, const struct bug *bug, bool with_bytes)
{
    const struct resolved_finding *finding = bug->finding;
    const struct finding *facts = &finding->facts;
    g_autofree char *event = event_of(bug, with_bytes);
    print_line(out, "%s", event);
    bool is_cause = facts->flags & FINDING_AT_ACCESS || finding->reaction != REACTION_NONE;
    print_headed_stack(out, is_cause ? "it happened here" : "noticed here", &finding->stack);
    if (facts->block.state != BLOCK_NONE && facts->kind != FINDING_LEAK) {
        char buffer[SENTENCE_SIZE];
        struct text position = TEXT_IN(buffer);
        describe_position(facts->address, &facts->block, &position);
        print_line(out, "%s", text_string(&position));
    }
    print_headed_stack(out, "freed here", &finding->block.freed_at);
    print_headed_stack(out, "allocated here", &finding->block.allocated_at);
    if (facts->kind != FINDING_LEAK)
        print_headed_stack(out, "the damage touches a neighbour, allocated here",
                           &finding->neighbour.allocated_at);
    print_headed_stack(out, "an allocation was made to fail here", &finding->failed_at);
    for (unsigned i = 0; i < finding->notes->len; i++)
        print_line(out, "%s", (const char *)finding->notes->pdata[i]);
    print_hunt(out, finding);
}

static void end_list(FILE *out, unsigned length)
{
    if (length > LISTED)
        print_styled(out, STYLE_PLAIN, " and %s more", human_count(length - LISTED).text);
    fputc('\n', out);
}

static void print_processes(FILE *out, const GArray *processes)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < processes->len; i++)
        g_hash_table_add(hosts, (void *)g_array_index(processes, struct bug_process, i).host);
    g_hash_table_remove(hosts, NULL);
    print_styled(out, STYLE_PLAIN, "In %s process%s", human_count(processes->len).text,
                 processes->len == 1 ? "" : "es");
    if (g_hash_table_size(hosts) > 1)
        print_styled(out, STYLE_PLAIN, " on %s hosts", human_count(g_hash_table_size(hosts)).text);
    for (unsigned i = 0; i < MIN(processes->len, LISTED); i++) {
        const struct bug_process *process = &g_array_index(processes, struct bug_process, i);
        print_styled(out, STYLE_PLAIN, "%s %s", i ? "," : ":",
                     process->program ? path_last_part(process->program) : "");
        if (process->process)
            print_styled(out, STYLE_PLAIN, "[%u]", process->process);
        if (process->host)
            print_styled(out, STYLE_PLAIN, " on %s", process->host);
    }
    end_list(out, processes->len);
}

static void print_history(FILE *out, const struct bug *bug)
{
    const struct finding *facts = &bug->finding->facts;
    g_autofree char *first = time_for_people(bug->first_seen), *last = time_for_people(bug->last_seen);
    if (facts->kind == FINDING_LEAK)
        print_styled(out, STYLE_BOLD, "Leaked %s in %s block%s", human_size(facts->leaked_bytes).text,
                     human_count(facts->leaked_blocks).text, plural(facts->leaked_blocks));
    else
        print_styled(out, STYLE_BOLD, "Seen %s time%s", human_count(facts->count).text, plural(facts->count));
    if (g_str_equal(first, last))
        print_line(out, ", at %s UTC", first);
    else
        print_line(out, ", first at %s and last at %s UTC", first, last);
    print_processes(out, bug->processes);
    print_styled(out, STYLE_PLAIN, "In %s input%s", human_count(bug->inputs->len).text,
                 plural(bug->inputs->len));
    for (unsigned i = 0; i < MIN(bug->inputs->len, LISTED); i++)
        print_styled(out, STYLE_PLAIN, "%s %s", i ? "," : ":",
                     ((const struct input *)bug->inputs->pdata[i])->name);
    end_list(out, bug->inputs->len);
    print_line(out, "Fingerprint %s; shown as in %s", (const char *)bug->fingerprints->pdata[0],
               bug->best_input->name);
}

void print_bug(FILE *out, const struct bug *bug, bool with_bytes)
{
    print_best_finding(out, bug, with_bytes);
    print_history(out, bug);
}

char *triage_sentence(const struct triage *triage)
{
    unsigned bugs = triage->bugs->len, unread = triage->inputs->len - triage->inputs_read;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s bug%s in %s input%s", bugs ? human_count(bugs).text : "No", plural(bugs),
                    human_count(triage->inputs_read).text, plural(triage->inputs_read));
    if (unread > 0)
        g_string_append_printf(text, "; %s more could not be read", human_count(unread).text);
    else if (!triage->complete)
        g_string_append(text, ", which do not tell everything");
    return g_string_free(text, FALSE);
}
