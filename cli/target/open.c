/* Opens and closes a target. */
#include "cli/base/file.h"
#include "cli/target/fault.h"
#include "cli/target/live/snapshot.h"
#include "cli/target/symbols/binary.h"
#include "cli/target/symbols/debug_session.h"
#include "cli/target/symbols/symbols.h"

#include <unistd.h>

enum { STRING_CHUNK_SIZE = 4096 };

static GHashTable *new_array_cache(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

static struct core *core_new(const char *name)
{
    struct core *core = g_new(struct core, 1);
    *core = (struct core){
        .target = {.page_size = SMALLEST_PAGE, .command = ""},
        .segments = g_array_new(false, false, sizeof(struct segment)),
        .pieces = g_array_new(false, false, sizeof(struct piece)),
        .module_pieces = g_array_new(false, false, sizeof(struct piece)),
        .file_mappings = g_array_new(false, false, sizeof(struct file_mapping)),
        /* Reserve one element, so that the pointer to an empty list is not NULL. */
        .threads = g_array_sized_new(false, true, sizeof(struct thread), 1),
        .registers = g_array_new(false, false, sizeof(uint64_t)),
        .modules = g_array_sized_new(false, false, sizeof(struct target_module), 1),
        .module_ranges = g_array_new(false, false, sizeof(struct module_range)),
        .binaries = g_ptr_array_new_with_free_func(binary_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .strings = g_string_chunk_new(STRING_CHUNK_SIZE),
        .caches = g_new0(struct caches, 1),
    };
    core->caches->globals = new_array_cache();
    core->caches->calls = new_array_cache();
    core->target.name = core_keep(core, name);
    return core;
}

void target_close(struct target *target)
{
    if (!target)
        return;
    struct core *core = (struct core *)target;
    g_hash_table_unref(core->caches->globals);
    g_hash_table_unref(core->caches->calls);
    debug_session_free(core->caches->session);
    g_free(core->caches);
    g_clear_pointer(&core->symbols, symbols_free);
    GArray *arrays[] = {core->segments, core->pieces,    core->module_pieces, core->file_mappings,
                        core->threads,  core->registers, core->modules,       core->module_ranges};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_ptr_array_unref(core->binaries);
    g_ptr_array_unref(core->warnings);
    g_string_chunk_free(core->strings);
    core_file_clear(&core->file);
    g_free(core);
}

static void publish_threads(struct core *core)
{
    for (size_t i = 0, first = 0; i < core->threads->len; i++) {
        struct thread *thread = &g_array_index(core->threads, struct thread, i);
        thread->registers = &g_array_index(core->registers, uint64_t, first);
        first += thread->register_count;
    }
    core->target.threads = (const void *)core->threads->data;
    core->target.thread_count = core->threads->len;
}

static void put_failing_thread_first(struct core *core)
{
    struct thread *threads = (void *)core->threads->data;
    ptrdiff_t index = target_failing_thread(&core->target) - threads;
    if (index == 0)
        return;
    struct thread failing = threads[index];
    threads[index] = threads[0];
    threads[0] = failing;
    g_hash_table_remove_all(core->caches->calls);
}

static bool load(struct core *core, const struct target_source *source, GError **error)
{
    struct target *target = &core->target;
    if (!core_read_segments(core, error))
        return false;
    target->segments = (const void *)core->segments->data;
    target->segment_count = core->segments->len;
    target->knows_residency = core->file.data_runs != NULL;
    publish_threads(core);

    if (!core_find_modules(core, source, error))
        return false;
    target->modules = (const void *)core->modules->data;
    target->module_count = core->modules->len;
    put_failing_thread_first(core);
    if (source && !source->without_symbols)
        core->symbols = symbols_new(source->sysroot, NULL);
    g_ptr_array_add(core->warnings, NULL);
    target->warnings = (const char *const *)core->warnings->pdata;
    return true;
}

static struct target *target_or_close(struct core *core, bool loaded)
{
    if (loaded)
        return &core->target;
    target_close(&core->target);
    return NULL;
}

static bool copy_process(struct core *core, pid_t pid, GError **error)
{
    struct snapshot snapshot;
    int descriptor = scratch_file_open(error);
    if (descriptor < 0)
        return false;
    bool copied = snapshot_write(pid, descriptor, &snapshot, error) &&
                  core_file_map(&core->file, descriptor, core->target.name, error);
    close(descriptor);
    return copied;
}

struct target *target_open(const struct target_source *source, GError **error)
{
    g_autofree char *process = g_strdup_printf("process %d", source->pid);
    const char *name = !source->core                    ? process
                       : g_str_equal(source->core, "-") ? "standard input"
                                                        : source->core;
    struct core *core = core_new(name);
    bool opened = source->core ? core_file_open(&core->file, source->core, name, error)
                               : copy_process(core, source->pid, error);
    return target_or_close(core, opened && load(core, source, error));
}

struct target *target_open_bytes(const void *bytes, size_t size, GError **error)
{
    struct core *core = core_new("the core");
    core->file = (struct core_file){.bytes = bytes, .size = size};
    return target_or_close(core, load(core, NULL, error));
}
