#include "cli/model/shown_frames.h"

#include "cli/base/path.h"

static bool is_in_libc(const struct frame *frame)
{
    const char *name = frame->module ? path_last_part(frame->module) : "";
    return g_str_has_prefix(name, "libc.so") || g_str_has_prefix(name, "libc-2.") ||
           g_str_has_prefix(name, "libpthread") || g_str_has_prefix(name, "ld-linux");
}

static bool is_named(const struct frame *frame, const char *const *names)
{
    return frame->function && g_strv_contains(names, frame->function);
}

static bool is_start_up(const struct frame *frame)
{
    static const char *const anywhere[] = {"_start", "__libc_start_main", "__libc_start_main_impl",
                                           "__libc_start_call_main", NULL};
    static const char *const in_libc[] = {"start_thread", "clone",          "clone3",   "__clone", "__clone3",
                                          "call_init",    "_dl_start_user", "_dl_init", NULL};
    return is_named(frame, anywhere) || (is_in_libc(frame) && is_named(frame, in_libc));
}

/* The frames before those of start-up.  Without libc's symbols most of those have no name, and without the
 * program's, nor has its entry point. */
static size_t count_before_start_up(const struct call_stack *stack)
{
    size_t count = stack->count;
    if (count >= 2 && !stack->frames[count - 1].function && is_start_up(&stack->frames[count - 2]))
        count--;
    for (; count > 1; count--) {
        const struct frame *last = &stack->frames[count - 1];
        if (!is_start_up(last) && !frame_is_ours(last) && !(is_in_libc(last) && !last->function))
            break;
    }
    return count;
}

/* When we halt a process, its innermost frames are those of our call to abort.  The program's own call leaves
 * no frame of ours. */
static size_t count_in_halt(const struct call_stack *stack)
{
    static const char *const aborts[] = {"abort", "__GI_abort", NULL};
    for (size_t i = 0; i + 1 < stack->count && is_in_libc(&stack->frames[i]); i++)
        if (is_named(&stack->frames[i], aborts) && frame_is_ours(&stack->frames[i + 1]))
            return i + 1;
    return 0;
}

struct call_stack shown_frames_of(const struct call_stack *stack)
{
    struct call_stack shown = {0};
    for (size_t i = count_in_halt(stack), end = count_before_start_up(stack); i < end; i++)
        if (!frame_is_ours(&stack->frames[i]))
            call_stack_append(&shown, &stack->frames[i]);
    return shown.count > 0 ? shown : call_stack_copy(stack);
}
