#include "cli/analysis/reach/root_place.h"

#include "cli/base/path.h"
#include "cli/target/symbols/frames.h"
#include "cli/target/symbols/symbols.h"
#include "libmcheck/format/roots.h"

#include <inttypes.h>

enum { THREAD_DATA_REACH = 4096 };

static char *name_global(const struct target *target, struct root_place *place)
{
    struct global global;
    if (target_global_at(target, place->address, &global)) {
        place->offset = place->address - global.address;
        place->size = global.size;
        return g_strdup(demangle_symbol(global.name));
    }
    const struct target_module *module = target_module_at(target, place->address);
    if (!module)
        return g_strdup("a module's padding");
    return g_strdup_printf("%s+0x%" PRIx64, path_last_part(module->path), place->address - module->bias);
}

/* NULL if no frame holds the address. */
static char *name_frame(const struct target *target, const struct thread *thread, uint64_t address)
{
    AUTO_CALL_STACK stack = {0};
    size_t frame = target_resolve_thread_at(target, thread, address, &stack);
    return frame < stack.count ? g_strdup_printf("frame #%zu (%s) of thread %d", frame,
                                                 frame_name(&stack.frames[frame]), thread->id)
                               : NULL;
}

/* A thread's variables lie on one side of its thread pointer, and glibc's descriptor on the other.  No core
 * says how far they reach, so this errs towards calling them part of the stack or mapping around them. */
static const struct thread *thread_local_owner(const struct target *target, uint64_t address)
{
    for (const struct thread *thread = target->threads; thread < target->threads + target->thread_count;
         thread++)
        if (thread->thread_pointer != 0 &&
            address - thread->thread_pointer + THREAD_DATA_REACH < 2 * THREAD_DATA_REACH)
            return thread;
    return NULL;
}

static char *name_anonymous(const struct target *target, const struct thread *running,
                            struct root_place *place)
{
    char *frame = running ? name_frame(target, running, place->address) : NULL;
    if (frame)
        return frame;
    bool is_red_zone = running && place->address < running->stack_pointer &&
                       running->stack_pointer - place->address <= STACK_RED_ZONE;
    const struct thread *owner = is_red_zone ? NULL : thread_local_owner(target, place->address);
    if (owner) {
        place->kind = ROOT_THREAD_LOCAL;
        place->thread = (uint32_t)owner->id;
        return g_strdup_printf("thread-local data of thread %d", owner->id);
    }
    if (running)
        return g_strdup_printf("the stack of thread %d", running->id);
    const struct segment *segment = target_segment_at(target, place->address);
    return segment->file ? g_strdup_printf("a mapping of %s", segment->file)
                         : g_strdup_printf("the mapping at 0x%" PRIx64, segment->start);
}

static char *name_register(const struct target *target, const struct thread *thread, size_t index)
{
    /* In the order of the kernel's user_regs_struct and user_pt_regs. */
    static const char *const x86_64[] = {"r15", "r14",      "r13", "r12", "rbp",    "rbx", "r11",
                                         "r10", "r9",       "r8",  "rax", "rcx",    "rdx", "rsi",
                                         "rdi", "orig_rax", "rip", "cs",  "eflags", "rsp"};
    enum { AARCH64_NUMBERED = 31 };
    if (target->machine == MACHINE_X86_64 && index < G_N_ELEMENTS(x86_64))
        return g_strdup_printf("register %s of thread %d", x86_64[index], thread->id);
    if (target->machine == MACHINE_AARCH64 && index < AARCH64_NUMBERED)
        return g_strdup_printf("register x%zu of thread %d", index, thread->id);
    return g_strdup_printf("a %s register of thread %d", index < thread->general_count ? "special" : "vector",
                           thread->id);
}

struct root_place root_place(const struct target *target, const struct root_run *run, size_t index)
{
    if (run->kind == ROOT_DISGUISED)
        return (struct root_place){run->kind,
                                   .name = g_intern_static_string("a tagged or unaligned pointer")};
    struct root_place place = {
        .kind = run->kind,
        .address = run->kind == ROOT_REGISTER ? 0 : run->address + index * sizeof *run->words,
        .thread = run->thread ? (uint32_t)run->thread->id : 0,
    };
    g_autofree char *name = run->kind == ROOT_GLOBAL ? name_global(target, &place)
                            : run->kind == ROOT_REGISTER && run->thread
                                ? name_register(target, run->thread, index)
                                : name_anonymous(target, run->thread, &place);
    place.name = g_intern_string(name);
    return place;
}

const char *root_kind_name(enum root_kind kind)
{
    static const char *const names[] = {
        [ROOT_GLOBAL] = "global", [ROOT_THREAD_LOCAL] = "thread-local", [ROOT_MAPPING] = "mapping",
        [ROOT_STACK] = "stack",   [ROOT_REGISTER] = "register",         [ROOT_DISGUISED] = "disguised",
    };
    return names[kind];
}
