#include "cli/output/stack_text.h"

#include "cli/base/path.h"
#include "cli/model/shown_frames.h"
#include "cli/model/source.h"
#include "cli/output/terminal.h"

#include <inttypes.h>

char *frame_location(const struct frame *frame)
{
    if (frame->file && frame->line)
        return g_strdup_printf("%s:%u", path_for_display(frame->file), frame->line);
    if (frame->module)
        return g_strdup_printf("(%s+0x%" PRIx64 ")", frame->module, frame->offset);
    return g_strdup("(unknown module)");
}

void print_frame(FILE *out, size_t number, const struct frame *frame)
{
    print_styled(out, STYLE_PLAIN, "#%zu ", number);
    if (frame->address)
        print_styled(out, STYLE_DIM, "0x%" PRIx64 " ", frame->address);
    if (frame->function) {
        fputs("in ", out);
        print_styled(out, frame_is_system(frame) ? STYLE_PLAIN : STYLE_BOLD, "%s ", frame->function);
    }
    g_autofree char *location = frame_location(frame);
    print_styled(out, STYLE_PLACE, "%s", location);
    if (!frame->function && frame->build_id)
        print_styled(out, STYLE_DIM, " (BuildId: %s)", frame->build_id);
}

static void print_frames(FILE *out, const struct call_stack *stack, bool with_source)
{
    AUTO_CALL_STACK shown = shown_frames_of(stack);
    const struct frame *quoted = with_source ? call_stack_own_frame(&shown) : NULL;
    for (size_t i = 0; i < shown.count; i++) {
        const struct frame *frame = &shown.frames[i];
        fputs("    ", out);
        print_frame(out, i, frame);
        fputc('\n', out);
        const char *source = frame == quoted ? source_line(frame) : NULL;
        if (source) {
            print_styled(out, STYLE_DIM, "%11u | ", frame->line);
            print_line(out, "%s", source);
        }
    }
}

void print_stack(FILE *out, const struct call_stack *stack)
{
    print_frames(out, stack, false);
}

void print_stack_with_source(FILE *out, const struct call_stack *stack)
{
    print_frames(out, stack, true);
}
