#include "cli/run/process_table.h"

#include <glib.h>
#include <sys/stat.h>

struct entry {
    uint32_t number;
    struct journal_writer facts;
    uint64_t image;      /* of its latest record; 0 if only its parent has spoken of it */
    bool is_unannounced; /* it was first heard of when its program started */
};

struct process_table {
    GPtrArray *entries; /* by number, less one */
    GHashTable *by_id;  /* a GQueue of the entries that have each ID in some namespace, the latest first */
    struct journal_writer runner;
};

struct process_table *process_table_new(void)
{
    struct process_table *table = g_new0(struct process_table, 1);
    table->entries = g_ptr_array_new_with_free_func(g_free);
    table->by_id = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free);
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0)
        table->runner.own.namespace = (uint32_t)status.st_ino;
    return table;
}

void process_table_free(struct process_table *table)
{
    g_hash_table_unref(table->by_id);
    g_ptr_array_unref(table->entries);
    g_free(table);
}

static bool facts_agree(uint32_t a, uint32_t b)
{
    return a == b || a == 0 || b == 0;
}

bool pids_agree(struct journal_pid a, struct journal_pid b)
{
    return a.id == b.id && facts_agree(a.namespace, b.namespace);
}

static const GList *entries_with(const struct process_table *table, uint32_t id)
{
    const GQueue *entries = g_hash_table_lookup(table->by_id, GUINT_TO_POINTER(id));
    return entries ? entries->head : NULL;
}

/* Fills in what was not known of one of an entry's IDs. */
static void learn_pid(struct process_table *table, struct entry *entry, struct journal_pid *known,
                      struct journal_pid pid)
{
    known->namespace = known->namespace ?: pid.namespace;
    if (known->id != 0 || pid.id == 0)
        return;
    known->id = pid.id;
    if (!entries_with(table, pid.id))
        g_hash_table_insert(table->by_id, GUINT_TO_POINTER(pid.id), g_queue_new());
    g_queue_push_head(g_hash_table_lookup(table->by_id, GUINT_TO_POINTER(pid.id)), entry);
}

static struct entry *add_entry(struct process_table *table)
{
    struct entry *entry = g_new0(struct entry, 1);
    g_ptr_array_add(table->entries, entry);
    entry->number = table->entries->len;
    return entry;
}

static struct entry *find_writer(const struct process_table *table, const struct journal_header *header)
{
    const struct journal_writer *writer = &header->writer;
    struct entry *latest = NULL;
    for (const GList *link = entries_with(table, writer->own.id); link; link = link->next) {
        struct entry *entry = link->data;
        if (!pids_agree(entry->facts.own, writer->own) ||
            !facts_agree(entry->facts.outer.id, writer->outer.id) ||
            !facts_agree(entry->facts.start_time, writer->start_time))
            continue;
        if (entry->image == header->image)
            return entry;
        latest = latest ?: entry;
    }
    return latest;
}

/* A child that was spawned into a new namespace was announced by its outer ID. */
static struct entry *find_spawned_inside(const struct process_table *table,
                                         const struct journal_writer *writer)
{
    for (const GList *link = entries_with(table, writer->outer.id); link; link = link->next) {
        struct entry *entry = link->data;
        if (entry->image == 0 && pids_agree(entry->facts.own, writer->outer) &&
            entry->facts.own.namespace != writer->own.namespace) {
            entry->facts = (struct journal_writer){.outer = entry->facts.own};
            return entry;
        }
    }
    return NULL;
}

uint32_t process_table_writer(struct process_table *table, const struct journal_header *header)
{
    const struct journal_writer *writer = &header->writer;
    struct entry *entry = header->type == JOURNAL_FORK ? NULL : find_writer(table, header);
    if (!entry && header->type == JOURNAL_START)
        entry = find_spawned_inside(table, writer);
    if (!entry) {
        entry = add_entry(table);
        entry->is_unannounced = header->type == JOURNAL_START;
    }
    learn_pid(table, entry, &entry->facts.own, writer->own);
    learn_pid(table, entry, &entry->facts.outer, writer->outer);
    entry->facts.start_time = entry->facts.start_time ?: writer->start_time;
    entry->image = header->image;
    return entry->number;
}

/* The latest that is known to be in the parent's namespace, or else the latest that may be. */
static struct entry *find_child(const struct process_table *table, const struct journal_writer *parent,
                                uint32_t id)
{
    struct journal_pid pid = {id, parent->own.namespace};
    struct entry *possible = NULL;
    for (const GList *link = entries_with(table, id); link; link = link->next) {
        struct entry *entry = link->data;
        const struct journal_writer *facts = &entry->facts;
        /* The number of a namespace is used again too, but no child is older than its parent. */
        if (facts->start_time != 0 && facts->start_time < parent->start_time)
            continue;
        struct journal_pid known = pids_agree(facts->own, pid) ? facts->own : facts->outer;
        if (!pids_agree(known, pid))
            continue;
        if (known.namespace == pid.namespace)
            return entry;
        possible = possible ?: entry;
    }
    return possible;
}

uint32_t process_table_child(const struct process_table *table, const struct journal_writer *parent,
                             uint32_t id)
{
    const struct entry *entry = find_child(table, parent, id);
    return entry ? entry->number : 0;
}

uint32_t process_table_spawn(struct process_table *table, const struct journal_writer *parent, uint32_t id)
{
    struct entry *entry = find_child(table, parent, id);
    if (entry && entry->is_unannounced) {
        entry->is_unannounced = false;
        return 0;
    }
    entry = add_entry(table);
    learn_pid(table, entry, &entry->facts.own, (struct journal_pid){id, parent->own.namespace});
    return entry->number;
}

const struct journal_writer *process_table_runner(const struct process_table *table)
{
    return &table->runner;
}

static const struct journal_writer *facts_of(const struct process_table *table, uint32_t process)
{
    return &((const struct entry *)table->entries->pdata[process - 1])->facts;
}

uint32_t process_table_own_id(const struct process_table *table, uint32_t process)
{
    return facts_of(table, process)->own.id;
}

uint32_t process_table_id_for_runner(const struct process_table *table, uint32_t process)
{
    const struct journal_writer *facts = facts_of(table, process);
    uint32_t namespace = table->runner.own.namespace;
    if (facts_agree(facts->own.namespace, namespace))
        return facts->own.id;
    return facts->outer.namespace == namespace ? facts->outer.id : 0;
}
