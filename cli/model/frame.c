#include "cli/model/frame.h"

#include "cli/base/path.h"

#include <inttypes.h>

static const char *intern_hex(const uint8_t *bytes, size_t size)
{
    g_autoptr(GString) hex = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return size ? g_intern_string(hex->str) : NULL;
}

struct frame frame_at(uint64_t address, const char *module, const uint8_t *build_id, size_t build_id_size,
                      uint64_t offset)
{
    return (struct frame){
        .address = address,
        .module = module && *module ? g_intern_string(module) : NULL,
        .build_id = intern_hex(build_id, build_id_size),
        .offset = offset,
    };
}

const char *frame_site(const struct frame *frame)
{
    g_autofree char *site =
        frame->module ? g_strdup_printf("%s+0x%" PRIx64, path_last_part(frame->module), frame->offset)
                      : g_strdup_printf("0x%" PRIx64, frame->address);
    return g_intern_string(site);
}

const char *frame_name(const struct frame *frame)
{
    return frame->function ? frame->function : frame_site(frame);
}

bool path_is_system(const char *path)
{
    /* Not all of /usr: containers often build in /usr/src or /usr/local. */
    static const char *const folders[] = {"/bin",         "/sbin",        "/lib",      "/lib64",
                                          "/usr/bin",     "/usr/sbin",    "/usr/lib",  "/usr/lib64",
                                          "/usr/include", "/usr/libexec", "/nix/store"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (path_under(path, folders[i]))
            return true;
    return false;
}

/* They stand in a stack where they wrap a function of libc's that allocates. */
static bool is_our_library(const char *module)
{
    return g_str_has_suffix(module, "/libmcheck.so") || g_str_has_suffix(module, "/libmtrace.so");
}

bool frame_is_system(const struct frame *frame)
{
    if (frame->module && (path_is_system(frame->module) || is_our_library(frame->module)))
        return true;
    /* The entry point is libc's, though it is linked into the program. */
    return (frame->file && path_is_system(frame->file)) || g_strcmp0(frame->function, "_start") == 0;
}

void call_stack_append(struct call_stack *stack, const struct frame *frame)
{
    stack->frames = g_renew(struct frame, stack->frames, stack->count + 1);
    stack->frames[stack->count++] = *frame;
}

struct call_stack call_stack_copy(const struct call_stack *stack)
{
    return (struct call_stack){g_memdup2(stack->frames, stack->count * sizeof *stack->frames), stack->count};
}

void call_stack_clear(struct call_stack *stack)
{
    g_free(stack->frames);
    *stack = (struct call_stack){0};
}

const struct frame *call_stack_own_frame(const struct call_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (!frame_is_system(&stack->frames[i]))
            return &stack->frames[i];
    return stack->count ? &stack->frames[0] : NULL;
}
