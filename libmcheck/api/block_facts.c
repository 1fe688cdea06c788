#include "libmcheck/api/block_facts.h"

#include "libmcheck/alloc/contexts.h"

#include <string.h>

_Static_assert((size_t)MCHECK_NAME_SIZE == FINDING_NAME_SIZE, "names are copied whole");
_Static_assert((int)MCHECK_BLOCK_LIVE == BLOCK_LIVE && (int)MCHECK_BLOCK_FREED == BLOCK_FREE,
               "states are passed on as they are");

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
    contexts_name(record->context, block.context);
    return block;
}
