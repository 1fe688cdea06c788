#include "cli/model/frame.h"

#include "cli/base/path.h"
#include "cli/base/printable.h"
#include "libmcheck/format/system_folders.h"
#include "libmcheck/rt/base.h"

#include <inttypes.h>

struct frame frame_at(uint64_t address, const char *module, const uint8_t *build_id, size_t build_id_size,
                      uint64_t offset)
{
    g_autofree char *digits = build_id_size ? printable_hex(build_id, build_id_size) : NULL;
    return (struct frame){
        .address = address,
        .module = module && *module ? g_intern_string(module) : NULL,
        .build_id = g_intern_string(digits),
        .offset = offset,
    };
}

static guint hash_place(const void *key)
{
    const struct frame *frame = key;
    return g_direct_hash(frame->module) ^ (guint)frame->offset;
}

static gboolean same_place(const void *left, const void *right)
{
    const struct frame *a = left, *b = right;
    return a->module == b->module && (a->module ? a->offset == b->offset : a->address == b->address);
}

const char *frame_site(const struct frame *frame)
{
    /* From a frame to the answer: a few thousand calls make up millions of frames. */
    static GHashTable *sites;
    if (!sites)
        sites = g_hash_table_new(hash_place, same_place);
    const char *site = g_hash_table_lookup(sites, frame);
    if (!site) {
        g_autofree char *text =
            frame->module ? g_strdup_printf("%s+0x%" PRIx64, path_last_part(frame->module), frame->offset)
                          : g_strdup_printf("0x%" PRIx64, frame->address);
        site = g_intern_string(text);
        g_hash_table_insert(sites, g_memdup2(frame, sizeof *frame), (void *)site);
    }
    return site;
}

const char *frame_name(const struct frame *frame)
{
    return frame->function ? frame->function : frame_site(frame);
}

bool path_is_system(const char *path)
{
    static const char *const folders[] = {SYSTEM_FOLDERS};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (path_under(path, folders[i]))
            return true;
    return false;
}

bool frame_is_ours(const struct frame *frame)
{
    return frame->module && (g_str_has_suffix(frame->module, "/libmcheck.so") ||
                             g_str_has_suffix(frame->module, "/libmtrace.so"));
}

bool frame_is_system(const struct frame *frame)
{
    if (frame_is_ours(frame) || (frame->module && path_is_system(frame->module)))
        return true;
    /* The entry point is libc's, though it is linked into the program. */
    return (frame->file && path_is_system(frame->file)) || g_strcmp0(frame->function, "_start") == 0;
}

void call_stack_append(struct call_stack *stack, const struct frame *frame)
{
    /* In steps, so that most calls ask for the size that it has. */
    enum { FRAMES_A_STEP = 8 };
    stack->frames = g_renew(struct frame, stack->frames, align_up(stack->count + 1, FRAMES_A_STEP));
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
