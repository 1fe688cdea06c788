#include "libmtrace/definitions.h"

#include "libmcheck/rt/unwind/depot.h"
#include "libmcheck/rt/unwind/module.h"
#include "libmtrace/file.h"

enum { FIRST_CHUNK = 4 * 1024, LAST_CHUNK = 16 * 1024 };

uint8_t defined_stacks[(1 << STACK_NUMBER_BITS) / 8];

static struct {
    struct trace_chunk *chunk;
    size_t used;
    uint32_t sequence;
    uint8_t modules[MODULE_CHUNKS * MODULE_CHUNK_ENTRIES / 8];
} definitions;

void definitions_forget(void)
{
    memset(defined_stacks, 0, stack_depot.node_count / 8 + 1);
    memset(&definitions, 0, sizeof definitions);
    defined_stacks[0] = 1; /* the unknown stack */
}

static uint8_t *make_room(size_t size)
{
    struct trace_chunk *full = definitions.chunk;
    if (!full || size > full->size - definitions.used) {
        size_t wanted = full ? min_size(2 * (size_t)full->size, LAST_CHUNK) : FIRST_CHUNK;
        struct trace_chunk *chunk = trace_file_take((struct trace_chunk){
            .kind = TRACE_CHUNK_DEFINITIONS,
            .size = (uint32_t)max_size(wanted, sizeof *chunk + size),
            .sequence = definitions.sequence++,
        });
        if (!chunk)
            return NULL;
        if (full)
            trace_file_retire(full);
        definitions.chunk = chunk;
        definitions.used = sizeof *chunk;
    }
    definitions.used += size;
    return (uint8_t *)definitions.chunk + definitions.used - size;
}

static bool define_module(const struct loaded_module *module)
{
    uint8_t *bits = &definitions.modules[module->number / 8], bit = (uint8_t)(1 << module->number % 8);
    if (*bits & bit)
        return true;
    struct trace_module record = {.build_id_size = module->build_id_length,
                                  .number = module->number,
                                  .path_size = (uint16_t)module->path_length,
                                  .bias = module->bias};
    uint8_t *at = make_room(sizeof record + record.build_id_size + record.path_size);
    if (!at)
        return false;
    memcpy(at, &record, sizeof record);
    memcpy(at + sizeof record, module->build_id, record.build_id_size);
    memcpy(at + sizeof record + record.build_id_size, module_path(module), record.path_size);
    __atomic_store_n(at, TRACE_DEFINE_MODULE, __ATOMIC_RELEASE); /* the tag goes last, as in an event */
    *bits |= bit;
    return true;
}

static bool define_frame(const struct stack_node *node)
{
    const struct loaded_module *module = module_by_number(node->module);
    struct trace_frame record = {.module = node->module,
                                 .number = node->number,
                                 .inner = node->inner,
                                 .address = (depot_node_address(node) & ~STACK_ADDRESS_RETIRED) - 1};
    uint8_t *at = !module || define_module(module) ? make_room(sizeof record) : NULL;
    if (!at)
        return false;
    memcpy(at, &record, sizeof record);
    __atomic_store_n(at, TRACE_DEFINE_FRAME, __ATOMIC_RELEASE);
    return true;
}

bool define_stack(uint32_t stack)
{
    if (trace_file_is_cut())
        return false;
    lock(&trace_lock, RANK_TRACE);
    uint32_t known = stack;
    while (!stack_is_defined(known) && define_frame(depot_node(known)))
        known = depot_node(known)->inner;
    /* Other threads test the bits without the lock, so none is set until the whole stack is written. */
    bool whole = stack_is_defined(known);
    for (uint32_t number = stack; whole && number != known; number = depot_node(number)->inner)
        __atomic_or_fetch(&defined_stacks[number / 8], (uint8_t)(1 << number % 8), __ATOMIC_RELAXED);
    unlock(&trace_lock, RANK_TRACE);
    return whole;
}
