#include "libmcheck/alloc/contexts.h"

#include "libmcheck/pages/root.h"
#include "libmcheck/rt/os/lock.h"
#include "libmcheck/rt/os/os.h"

#include <string.h>

/* A number is a record's place in the table, from 1, and above that how often the record has been used. */
enum {
    PLACE_BITS = 20,
    PLACES = 1 << PLACE_BITS,
    CHUNK = 256,
    DELETED_KEPT = 256,
};

static struct {
    struct context *chunks[PLACES / CHUNK];
    uint32_t places_used;
    struct context *oldest_deleted, *newest_deleted;
    size_t deleted_count;
} table;

struct context *contexts_by_number(uint32_t number)
{
    struct context *chunk = table.chunks[number % PLACES / CHUNK];
    return chunk ? &chunk[number % CHUNK] : NULL;
}

static struct context *unused_record(void)
{
    uint32_t place = table.places_used + 1;
    if (place == PLACES)
        return NULL;
    struct context **chunk = &table.chunks[place / CHUNK];
    if (!*chunk && !(*chunk = os_map_internal(CHUNK * sizeof **chunk)))
        return NULL;
    struct context *context = contexts_by_number(table.places_used = place);
    context->record = (struct context_record){.next = root.contexts, .number = place};
    __atomic_store_n(&root.contexts, &context->record, __ATOMIC_RELEASE); /* for whoever walks the list */
    return context;
}

static struct context *take_record(void)
{
    struct context *context = table.deleted_count > DELETED_KEPT ? NULL : unused_record();
    if (context || !table.oldest_deleted)
        return context;
    context = table.oldest_deleted;
    table.oldest_deleted = context->next_deleted;
    table.deleted_count--;
    context->record.number += PLACES;
    return context;
}

struct context *contexts_create(const char *name, struct context *parent)
{
    lock_rank(RANK_CONTEXTS);
    struct context *context = take_record();
    if (context) {
        struct context_record *record = &context->record;
        memset(record->name, 0, sizeof record->name);
        for (size_t i = 0; i + 1 < sizeof record->name && name[i]; i++)
            record->name[i] = name[i];
        record->deleted = false;
        record->parent = parent ? parent->record.number : 0;
        context->parent = parent;
        context->previous_sibling = NULL;
        context->next_sibling = parent ? parent->first_child : NULL;
        if (context->next_sibling)
            context->next_sibling->previous_sibling = context;
        if (parent)
            parent->first_child = context;
    }
    unlock_rank(RANK_CONTEXTS);
    return context;
}

void contexts_delete(struct context *context)
{
    lock_rank(RANK_CONTEXTS);
    if (context->next_sibling)
        context->next_sibling->previous_sibling = context->previous_sibling;
    if (context->previous_sibling)
        context->previous_sibling->next_sibling = context->next_sibling;
    else if (context->parent)
        context->parent->first_child = context->next_sibling;
    context->record.deleted = true;
    context->next_deleted = NULL;
    *(table.deleted_count++ > 0 ? &table.newest_deleted->next_deleted : &table.oldest_deleted) = context;
    table.newest_deleted = context;
    unlock_rank(RANK_CONTEXTS);
}

void contexts_name(uint32_t number, char name[FINDING_NAME_SIZE])
{
    const struct context *context = number != 0 ? contexts_by_number(number) : NULL;
    if (context && context->record.number == number)
        memcpy(name, context->record.name, FINDING_NAME_SIZE);
}

struct context *contexts_a_leaf(struct context *top)
{
    lock_rank(RANK_CONTEXTS);
    while (top->first_child)
        top = top->first_child;
    unlock_rank(RANK_CONTEXTS);
    return top;
}

const struct context *contexts_next(const struct context *context, const struct context *top)
{
    if (context->first_child)
        return context->first_child;
    while (context != top && !context->next_sibling)
        context = context->parent;
    return context == top ? NULL : context->next_sibling;
}
