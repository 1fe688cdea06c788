#include "cli/base/repository.h"
#include "cli/output/run/formats.h"

const struct frame *annotated_frame_in(const struct call_stack *stack, const char **path)
{
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        *path = frame->file && !frame_is_system(frame) ? repository_path(frame->file) : NULL;
        if (*path)
            return frame;
    }
    *path = NULL;
    return call_stack_own_frame(stack);
}

const struct frame *annotated_frame(const struct resolved_finding *finding, const char **path)
{
    const struct call_stack *main_stack = resolved_finding_main_stack(finding);
    const struct frame *frame = annotated_frame_in(main_stack, path);
    if (!*path)
        frame = annotated_frame_in(&finding->block.allocated_at, path);
    return *path ? frame : call_stack_own_frame(main_stack);
}
