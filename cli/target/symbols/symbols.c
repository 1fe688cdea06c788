#include "cli/target/symbols/symbols.h"

#include "cli/base/path.h"
#include "cli/target/symbols/moved_files.h"
#include "cli/target/symbols/symbols_module.h"

#include <string.h>

struct known_module {
    struct module_file *file; /* NULL if none fits */
    GHashTable *answers;      /* offset to struct call_stack */
};

struct symbols {
    char *sysroot;
    char *executable;
    GHashTable *modules; /* a frame, of which the module and build ID count, to struct known_module */
    GPtrArray *problems;
};

static guint hash_module(const void *key)
{
    return g_direct_hash(((const struct frame *)key)->module);
}

static gboolean same_module(const void *left, const void *right)
{
    const struct frame *a = left, *b = right;
    return a->module == b->module && a->build_id == b->build_id;
}

static void free_answer(void *stack)
{
    call_stack_clear(stack);
    g_free(stack);
}

static void free_module(void *data)
{
    struct known_module *module = data;
    g_hash_table_unref(module->answers);
    module_file_close(module->file);

    g_free(module);
}

struct symbols *symbols_new(const char *sysroot, const char *executable)
{
    struct symbols *symbols = g_new(struct symbols, 1);
    *symbols = (struct symbols){
        .sysroot = sysroot ? g_canonicalize_filename(sysroot, NULL) : NULL,
        .executable = g_strdup(executable),
        .modules = g_hash_table_new_full(hash_module, same_module, g_free, free_module),
        .problems = g_ptr_array_new_with_free_func(g_free),
    };
    return symbols;
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    g_hash_table_unref(symbols->modules);
    g_ptr_array_unref(symbols->problems);
    g_free(symbols->executable);
    g_free(symbols->sysroot);
    g_free(symbols);
}

static GPtrArray *list_candidates(const struct symbols *symbols, const struct frame *place)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    const char *name = path_last_part(place->module);
    if (symbols->executable && (place->build_id || strcmp(path_last_part(symbols->executable), name) == 0))
        g_ptr_array_add(paths, g_strdup(symbols->executable));
    moved_files_list(paths, symbols->sysroot, place->module);
    g_ptr_array_add(paths, g_strdup(place->module));
    if (place->build_id && strlen(place->build_id) > 2) {
        g_autofree char *debug_file =
            g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", place->build_id, place->build_id + 2);
        if (symbols->sysroot)
            g_ptr_array_add(paths, g_build_filename(symbols->sysroot, debug_file, NULL));
        g_ptr_array_add(paths, g_steal_pointer(&debug_file));
    }
    return paths;
}

static void open_module(struct symbols *symbols, const struct frame *place, struct known_module *module)
{
    g_autoptr(GPtrArray) paths = list_candidates(symbols, place);
    bool other_build = false;
    for (unsigned i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        struct module_file *file = module_file_open(path, symbols->sysroot);
        if (file && (!place->build_id || module_file_build_id(file) == place->build_id)) {
            module->file = file;

            return;
        }
        other_build |= file && strcmp(path_last_part(path), path_last_part(place->module)) == 0;
        module_file_close(file);
    }
    if (g_str_has_prefix(place->module, "linux-vdso") || g_str_has_prefix(place->module, "[vdso"))
        return;
    g_ptr_array_add(symbols->problems,
                    g_strdup_printf("no symbols for %s: the file %s%s%s", place->module,
                                    other_build ? "is from another build" : "is missing or unreadable",
                                    place->build_id ? "; wanted build ID " : "",
                                    place->build_id ? place->build_id : ""));
}

/* NULL if no file fits. */
static struct known_module *find_module(struct symbols *symbols, const struct frame *place)
{
    if (!place->module)
        return NULL;
    struct known_module *module = g_hash_table_lookup(symbols->modules, place);
    if (!module) {
        module = g_new0(struct known_module, 1);
        module->answers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, free_answer);
        open_module(symbols, place, module);
        g_hash_table_insert(symbols->modules, g_memdup2(place, sizeof *place), module);
    }
    return module->file ? module : NULL;
}

void symbols_resolve(struct symbols *symbols, const struct frame *place, struct call_stack *stack)
{
    struct known_module *module = find_module(symbols, place);
    if (!module) {
        call_stack_append(stack, place);
        return;
    }
    struct call_stack *answer = g_hash_table_lookup(module->answers, &place->offset);
    if (!answer) {
        answer = g_new0(struct call_stack, 1);
        module_file_resolve(module->file, place, answer);
        g_hash_table_insert(module->answers, g_memdup2(&place->offset, sizeof place->offset), answer);
    }
    for (size_t i = 0; i < answer->count; i++) {
        struct frame frame = answer->frames[i];
        frame.address = place->address;
        call_stack_append(stack, &frame);
    }
}

const char *symbols_member(struct symbols *symbols, const struct call_stack *stack, uint64_t size,
                           uint64_t offset)
{
    /* Further out, a type of the same size is likely to be another. */
    enum { FUNCTIONS_ASKED = 4 };
    const char *member = NULL;
    for (size_t i = 0, asked = 0; i < stack->count && asked < FUNCTIONS_ASKED && !member; i++) {
        const struct frame *frame = &stack->frames[i];
        struct known_module *module = find_module(symbols, frame);
        if (!module || frame->inlined || frame_is_system(frame))
            continue;
        member = module_file_member(module->file, frame, size, offset);
        asked++;
    }
    return member;
}

void symbols_open(struct symbols *symbols, const struct frame *place)
{
    find_module(symbols, place);
}

const GPtrArray *symbols_problems(const struct symbols *symbols)
{
    return symbols->problems;
}
