#include "cli/run/census.h"

#include "cli/model/frame.h"
#include "libmcheck/format/journal.h"

#include <errno.h>
#include <signal.h>

/* One program in one process: from an exec or a fork to the next exec. */
struct image {
    uint64_t number;
    uint32_t process;
    struct program program;
};

/* The latest process to have an ID. */
struct process {
    bool counted;        /* in `checked` */
    bool only_forked;    /* it has run no program of its own yet */
    bool unannounced;    /* it reported before its parent could say that it had spawned it */
    bool awaited;        /* an exec was announced, and the new program has not reported yet */
    struct program next; /* if `awaited` */
    uint64_t image;      /* the latest that reported */
};

struct census {
    GHashTable *images;    /* by number */
    GHashTable *processes; /* by ID */
    GArray *unchecked;     /* struct program, apart from those still awaited */
    uint64_t checked;
    bool has_own_program;
};

struct census *census_new(void)
{
    struct census *census = g_new0(struct census, 1);
    census->images = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    census->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    census->unchecked = g_array_new(FALSE, FALSE, sizeof(struct program));
    return census;
}

void census_free(struct census *census)
{
    g_hash_table_unref(census->images);
    g_hash_table_unref(census->processes);
    g_array_unref(census->unchecked);
    g_free(census);
}

static struct process *find_process(struct census *census, uint32_t id)
{
    struct process *process = g_hash_table_lookup(census->processes, GUINT_TO_POINTER(id));
    if (!process) {
        process = g_new0(struct process, 1);
        g_hash_table_insert(census->processes, GUINT_TO_POINTER(id), process);
    }
    return process;
}

/* A fork that only served to start an unchecked program is not a process that was checked. */
static bool only_started_unchecked(const struct process *process)
{
    return process->awaited && process->counted && process->only_forked;
}

/* The ID belongs to a new process now. */
static void reuse_id(struct census *census, struct process *process)
{
    if (process->awaited)
        g_array_append_val(census->unchecked, process->next);
    census->checked -= only_started_unchecked(process);
    *process = (struct process){0};
}

static void add_image(struct census *census, uint64_t number, uint32_t process, const struct program *program)
{
    struct image *image = g_new(struct image, 1);
    *image = (struct image){number, process, *program};
    g_hash_table_replace(census->images, &image->number, image);
}

void census_start(struct census *census, uint64_t image, uint32_t id, const struct program *program)
{
    struct process *process = find_process(census, id);
    bool announced = process->awaited;
    bool was_checked = announced && process->counted && !process->only_forked;
    bool is_checked = !(program->flags & JOURNAL_OWN_ALLOCATOR);
    census->checked -= announced && process->counted;
    *process =
        (struct process){.counted = was_checked || is_checked, .unannounced = !announced, .image = image};
    census->checked += process->counted;
    census->has_own_program |= is_checked && !path_is_system(program->path);
    if (!is_checked)
        g_array_append_val(census->unchecked, *program);
    add_image(census, image, id, program);
}

void census_fork(struct census *census, uint64_t image, uint32_t id, uint64_t parent_image)
{
    struct process *process = find_process(census, id);
    reuse_id(census, process);
    const struct program *program = census_program(census, parent_image);
    process->image = image;
    process->only_forked = true;
    process->counted = !(program && program->flags & JOURNAL_OWN_ALLOCATOR);
    census->checked += process->counted;
    if (program)
        add_image(census, image, id, program);
}

void census_exec(struct census *census, uint64_t image_number, uint32_t id, const struct program *program)
{
    struct process *process = find_process(census, id);
    if (program->flags & JOURNAL_SPAWNED && process->unannounced) {
        process->unannounced = false;
        return;
    }
    /* A child of vfork or posix_spawn still writes its records under its parent's image. */
    const struct image *image = g_hash_table_lookup(census->images, &image_number);
    if (!image || image->process != id || process->awaited)
        reuse_id(census, process);
    process->awaited = true;
    process->next = *program;
}

void census_exec_failed(struct census *census, uint32_t id)
{
    find_process(census, id)->awaited = false;
}

const struct program *census_program(const struct census *census, uint64_t number)
{
    const struct image *image = g_hash_table_lookup(census->images, &number);
    return image ? &image->program : NULL;
}

const struct program *census_program_of_process(const struct census *census, uint32_t id)
{
    const struct process *process = g_hash_table_lookup(census->processes, GUINT_TO_POINTER(id));
    return !process ? NULL : process->awaited ? &process->next : census_program(census, process->image);
}

uint64_t census_checked(const struct census *census)
{
    uint64_t checked = census->checked;
    GHashTableIter each;
    g_hash_table_iter_init(&each, census->processes);
    for (void *process; g_hash_table_iter_next(&each, NULL, &process);)
        checked -= only_started_unchecked(process);
    return checked;
}

bool census_has_own_program(const struct census *census)
{
    return census->has_own_program;
}

GArray *census_unchecked(const struct census *census)
{
    GArray *programs = g_array_copy(census->unchecked);
    GHashTableIter each;
    g_hash_table_iter_init(&each, census->processes);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct process *process = value;
        if (process->awaited)
            g_array_append_val(programs, process->next);
    }
    return programs;
}

bool census_has_survivors(const struct census *census)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, census->processes);
    for (void *key; g_hash_table_iter_next(&each, &key, NULL);) {
        pid_t id = GPOINTER_TO_INT(key);
        if (id > 0 && (kill(id, 0) == 0 || errno == EPERM))
            return true;
    }
    return false;
}
