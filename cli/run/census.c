#include "cli/run/census.h"

#include "cli/model/frame.h"
#include "libmcheck/format/journal.h"

#include <errno.h>
#include <signal.h>

/* One program in one process: from an exec or a fork to the next exec. */
struct image {
    uint64_t number;
    struct program program;
};

struct process {
    bool counted;        /* in `checked` */
    bool only_forked;    /* it has run no program of its own yet */
    bool awaited;        /* an exec was announced, and the new program has not reported yet */
    struct program next; /* if `awaited` */
    uint64_t image;      /* the latest that reported */
};

struct census {
    struct process_table *table;
    GHashTable *images;    /* by number */
    GHashTable *processes; /* by their numbers in the table */
    GArray *unchecked;     /* struct program, apart from those still awaited */
    uint64_t checked;
    bool has_own_program;
};

struct census *census_new(struct process_table *table)
{
    struct census *census = g_new0(struct census, 1);
    census->table = table;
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

static struct process *find_process(struct census *census, uint32_t number)
{
    struct process *process = g_hash_table_lookup(census->processes, GUINT_TO_POINTER(number));
    if (!process) {
        process = g_new0(struct process, 1);
        g_hash_table_insert(census->processes, GUINT_TO_POINTER(number), process);
    }
    return process;
}

/* A fork that only served to start an unchecked program is not a process that was checked. */
static bool only_started_unchecked(const struct process *process)
{
    return process->awaited && process->counted && process->only_forked;
}

/* Where /proc is missing, the table can take a child of vfork for an earlier process with its ID. */
static void reuse_id(struct census *census, struct process *process)
{
    if (process->awaited)
        g_array_append_val(census->unchecked, process->next);
    census->checked -= only_started_unchecked(process);
    *process = (struct process){0};
}

static void add_image(struct census *census, uint64_t number, const struct program *program)
{
    struct image *image = g_new(struct image, 1);
    *image = (struct image){number, *program};
    g_hash_table_replace(census->images, &image->number, image);
}

void census_start(struct census *census, uint64_t image, uint32_t number, const struct program *program)
{
    struct process *process = find_process(census, number);
    bool announced = process->awaited;
    bool was_checked = announced && process->counted && !process->only_forked;
    bool is_checked = !(program->flags & JOURNAL_OWN_ALLOCATOR);
    census->checked -= announced && process->counted;
    *process = (struct process){.counted = was_checked || is_checked, .image = image};
    census->checked += process->counted;
    census->has_own_program |= is_checked && !path_is_system(program->path);
    if (!is_checked)
        g_array_append_val(census->unchecked, *program);
    add_image(census, image, program);
}

void census_fork(struct census *census, uint64_t image, uint32_t number, uint64_t parent_image)
{
    struct process *process = find_process(census, number);
    const struct program *program = census_program(census, parent_image);
    process->image = image;
    process->only_forked = true;
    process->counted = !(program && program->flags & JOURNAL_OWN_ALLOCATOR);
    census->checked += process->counted;
    if (program)
        add_image(census, image, program);
}

void census_announce(struct census *census, uint32_t number, const struct program *program)
{
    struct process *process = find_process(census, number);
    if (process->awaited)
        reuse_id(census, process);
    process->awaited = true;
    process->next = *program;
}

void census_exec(struct census *census, uint32_t id, const struct program *program)
{
    uint32_t process = process_table_spawn(census->table, process_table_runner(census->table), id);
    if (process != 0)
        census_announce(census, process, program);
}

void census_exec_failed(struct census *census, uint32_t number)
{
    find_process(census, number)->awaited = false;
}

const struct program *census_program(const struct census *census, uint64_t number)
{
    const struct image *image = g_hash_table_lookup(census->images, &number);
    return image ? &image->program : NULL;
}

const struct program *census_program_of_process(const struct census *census, uint32_t number)
{
    const struct process *process = g_hash_table_lookup(census->processes, GUINT_TO_POINTER(number));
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
        pid_t id = (pid_t)process_table_id_for_runner(census->table, GPOINTER_TO_UINT(key));
        if (id > 0 && (kill(id, 0) == 0 || errno == EPERM))
            return true;
    }
    return false;
}
