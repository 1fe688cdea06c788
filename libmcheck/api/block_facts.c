#include "libmcheck/api/block_facts.h"

#include "libmcheck/heap/root.h"

#include <string.h>

_Static_assert((size_t)MCHECK_NAME_SIZE == FINDING_NAME_SIZE, "names are copied whole");
_Static_assert((int)MCHECK_BLOCK_LIVE == BLOCK_LIVE && (int)MCHECK_BLOCK_FREED == BLOCK_FREE,
               "states are passed on as they are");

/* Records are reused but never unlinked, so the list can be read while it grows. */
static void name_context(uint32_t number, char name[MCHECK_NAME_SIZE])
{
    const struct context_record *record = __atomic_load_n(&root.contexts, __ATOMIC_ACQUIRE);
    while (record && __atomic_load_n(&record->number, __ATOMIC_RELAXED) != number)
        record = record->next;
    if (record)
        memcpy(name, record->name, MCHECK_NAME_SIZE - 1);
}

struct mcheck_block block_facts(const struct block_record *record)
{
    if (record->state == BLOCK_NONE)
        return (struct mcheck_block){0};
    struct mcheck_block block = {
        .address = (void *)record->address,
        .size = record->size,
        .state = record->state,
        .allocated_at = record->allocated_at,
        .freed_at = record->freed_at,
    };
    if (record->context != 0)
        name_context(record->context, block.context);
    return block;
}
