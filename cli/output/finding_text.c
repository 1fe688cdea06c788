#include "cli/output/finding_text.h"

#include "cli/base/path.h"
#include "cli/base/printable.h"
#include "cli/base/units.h"
#include "cli/output/capture.h"
#include "cli/output/stack_text.h"
#include "cli/output/terminal.h"

#include <string.h>

enum { TEXT_BUFFER_SIZE = 512 };

struct printing {
    FILE *out;
    const struct resolved_finding *finding;
};

static void drain_to_file(void *out, const char *bytes, size_t size)
{
    fwrite(bytes, 1, size, out);
}

static bool write_frames(void *context, enum stack_role role, struct text *text)
{
    const struct printing *printing = context;
    const struct call_stack *stack = resolved_finding_stack(printing->finding, role);
    text_flush(text);
    print_stack_with_source(printing->out, stack);
    return stack->count > 0;
}

static bool write_site(void *context, enum stack_role role, struct text *text)
{
    const struct printing *printing = context;
    const struct call_stack *stack = resolved_finding_stack(printing->finding, role);
    if (stack->count == 0 || !stack->frames[0].module)
        return false;
    describe_site(path_last_part(stack->frames[0].module), stack->frames[0].offset, text);
    return true;
}

/* " users.c:41 in drop_user", or nothing. */
static char *main_place(const struct resolved_finding *finding)
{
    const struct frame *frame = call_stack_own_frame(resolved_finding_main_stack(finding));
    if (!frame)
        return g_strdup("");
    g_autofree char *location = frame_location(frame);
    g_autofree char *place =
        g_strconcat(" ", location, frame->function ? " in " : NULL, frame->function, NULL);
    return printable(place);
}

static void write_place(void *context, enum stack_role role G_GNUC_UNUSED, struct text *text)
{
    g_autofree char *place = main_place(((const struct printing *)context)->finding);
    text_add(text, place);
}

static void print_misuse(FILE *out, const struct resolved_finding *finding)
{
    char buffer[TEXT_BUFFER_SIZE];
    struct text text = TEXT_IN(buffer);
    text.drain = drain_to_file;
    text.context = out;
    describe_finding(&finding->facts, &(struct describer){
                                          .text = &text,
                                          .context = &(struct printing){.out = out, .finding = finding},
                                          .frames = write_frames,
                                          .site = write_site,
                                          .place = write_place,
                                          .process = finding->process,
                                          .colour = wants_colour(out),
                                      });
    text_flush(&text);
    if (finding->failed_at.count) {
        print_line(out, "It followed an allocation that was made to fail here:");
        print_stack_with_source(out, &finding->failed_at);
    }
}

static void print_reaction(FILE *out, const struct resolved_finding *finding)
{
    g_autofree char *sentence = finding_sentence(finding);
    g_autofree char *title = finding_title(finding);
    print_styled(out, STYLE_ERROR, "==%u==ERROR: heapward: %s", finding->process,
                 resolved_finding_kind(finding));
    fprintf(out, "\n%s:\n", sentence);
    print_stack_with_source(out, resolved_finding_main_stack(finding));
    if (finding->reaction == REACTION_CRASH && finding->stack.count) {
        print_line(out, "crashed here:");
        print_stack_with_source(out, &finding->stack);
    }
    print_line(out, "SUMMARY: heapward: %s", title);
}

static void print_commands(FILE *out, const struct resolved_finding *finding)
{
    uint64_t count = finding->facts.count;
    g_autofree char *times = finding->facts.kind == FINDING_LEAK || count == 1
                                 ? g_strdup("")
                                 : g_strdup_printf(" %s times", human_count(count).text);
    print_line(out, "Fingerprint %s, seen%s in:", resolved_finding_fingerprint(finding), times);
    for (unsigned i = 0; i < finding->commands->len; i++)
        print_line(out, "    %s", (const char *)finding->commands->pdata[i]);
}

void print_hunt_command(FILE *out, const struct resolved_finding *finding)
{
    if (!finding->hunt_command)
        return;
    print_line(out, "To name the line that wrote it, run:");
    print_line(out, "    %s", finding->hunt_command);
}

void print_finding(FILE *out, const struct resolved_finding *finding)
{
    if (finding->reaction == REACTION_NONE)
        print_misuse(out, finding);
    else
        print_reaction(out, finding);
    for (unsigned i = 0; i < finding->notes->len; i++)
        print_line(out, "%s", (const char *)finding->notes->pdata[i]);
    if (finding->commands->len > 0)
        print_commands(out, finding);
    print_hunt_command(out, finding);
}

void print_findings(FILE *out, const GPtrArray *findings)
{
    for (unsigned i = 0; i < findings->len; i++) {
        print_finding(out, findings->pdata[i]);
        fputc('\n', out);
    }
}

char *finding_to_text(const struct resolved_finding *finding)
{
    struct capture capture;
    print_finding(capture_start(&capture), finding);
    return capture_finish(&capture);
}

char *finding_sentence(const struct resolved_finding *finding)
{
    const char *event = finding_kind(resolved_finding_kind_number(finding))->event;
    if (finding->reaction == REACTION_SIGNAL)
        return g_strdup_printf("%s signal %d (%s)", event, finding->signal, strsignal(finding->signal));
    if (finding->reaction != REACTION_NONE)
        return g_strdup(event);
    char buffer[TEXT_BUFFER_SIZE];
    struct text text = TEXT_IN(buffer);
    describe_event(&finding->facts, &text);
    if (finding->block.state != BLOCK_NONE && finding->facts.kind != FINDING_LEAK) {
        text_add(&text, "; ");
        describe_position(finding->facts.address, &finding->facts.block, &text);
    }
    return printable(text_string(&text));
}

char *finding_title(const struct resolved_finding *finding)
{
    g_autofree char *place = main_place(finding);
    return g_strconcat(resolved_finding_kind(finding), place, NULL);
}
