#include "libmcheck/rt/unwind/depot.h"

#include "libmcheck/rt/os/lock.h"
#include "libmcheck/rt/unwind/unwinder.h"

enum {
    HIGHEST_NUMBER = (1 << STACK_NUMBER_BITS) - 1,
    /* The last sixteenth is kept for innermost frames, so that every call site can still be named when deep
     * stacks have filled the depot. */
    HIGHEST_OUTER_NUMBER = HIGHEST_NUMBER - HIGHEST_NUMBER / 16,
    FIRST_INDEX_SLOTS = 1024,
};

/* The first chunk and index are static, so that a short-lived process maps nothing. */
static _Alignas(CACHE_LINE) struct stack_node first_chunk[STACK_CHUNK_NODES];
static uint32_t first_numbers[FIRST_INDEX_SLOTS];
static const struct depot_index first_index = {first_numbers, FIRST_INDEX_SLOTS - 1};
const struct depot_index *depot_index = &first_index;

/* A new node's `likely_outer`.  It matches no frame. */
static const struct stack_node no_node = {.address = STACK_ADDRESS_RETIRED, .rule.kind = STACK_RULE_NONE};

static _Thread_local bool inside; /* this thread has the lock, so its signal handlers must not wait for it */
static uint32_t unloads_seen;

void depot_lock(void)
{
    inside = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    lock_rank(RANK_STACKS);
}

void depot_unlock(void)
{
    unlock_rank(RANK_STACKS);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    inside = false;
}

static uintptr_t plain_address(const struct stack_node *node)
{
    return node->address & ~STACK_ADDRESS_RETIRED;
}

static void add_to_index(const struct depot_index *index, const struct stack_node *node)
{
    uint32_t slot = depot_hash(node->inner, plain_address(node));
    while (index->numbers[slot & index->mask] != 0)
        slot++;
    /* Release: pairs with the acquire in depot_find. */
    __atomic_store_n(&index->numbers[slot & index->mask], node->number, __ATOMIC_RELEASE);
}

static bool grow_index(void)
{
    const struct depot_index *old = depot_index;
    size_t slots = 4 * ((size_t)old->mask + 1);
    if (slots > 2 * ((size_t)HIGHEST_NUMBER + 1))
        slots /= 2;
    struct depot_index *index = os_map_internal(sizeof *index + slots * sizeof(uint32_t));
    if (!index)
        return false;
    *index = (struct depot_index){(uint32_t *)(index + 1), (uint32_t)slots - 1};
    for (uint32_t number = 1; number <= stack_depot.node_count; number++)
        add_to_index(index, depot_node(number));
    __atomic_store_n(&depot_index, index, __ATOMIC_RELEASE);
    /* A thread that is still searching the old index finds zeros, and then searches again under the lock. */
    if (old != &first_index) {
        uintptr_t start = align_up((uintptr_t)old->numbers, os_page_size());
        uintptr_t end = align_down((uintptr_t)(old->numbers + old->mask), os_page_size());
        os_purge((void *)start, excess_over(end, start));
    }
    return true;
}

static bool is_full(uint32_t inner)
{
    return __atomic_load_n(&stack_depot.node_count, __ATOMIC_RELAXED) >=
           (inner ? HIGHEST_OUTER_NUMBER : HIGHEST_NUMBER);
}

static struct stack_node *new_node(struct stack_node node)
{
    if (is_full(node.inner))
        return NULL;
    node.number = stack_depot.node_count + 1;
    node.likely_outer = (uintptr_t)&no_node;
    uint64_t *chunk = &stack_depot.node_chunks[node.number / STACK_CHUNK_NODES];
    if (!*chunk)
        *chunk = (uintptr_t)(node.number == 1 ? first_chunk : os_map_internal(sizeof first_chunk));
    if (!*chunk || (node.number > depot_index->mask / 2 && !grow_index()))
        return NULL;
    struct stack_node *stored = depot_node(node.number);
    *stored = node;
    stack_depot.version = STACK_LAYOUT_VERSION;
    /* Release: for whoever lists the nodes up to this count. */
    __atomic_store_n(&stack_depot.node_count, node.number, __ATOMIC_RELEASE);
    add_to_index(depot_index, stored);
    return stored;
}

/* Finds a node like this one, bringing it back if it was retired with a module that has since returned. */
static struct stack_node *find_or_revive(const struct stack_node *wanted)
{
    for (uint32_t slot = depot_hash(wanted->inner, wanted->address);; slot++) {
        uint32_t number = depot_index->numbers[slot & depot_index->mask];
        if (number == 0)
            return NULL;
        struct stack_node *node = depot_node(number);
        if (node->inner != wanted->inner || plain_address(node) != wanted->address)
            continue;
        if (node->module == wanted->module)
            __atomic_store_n(&node->address, wanted->address, __ATOMIC_RELAXED);
        if (node->address == wanted->address)
            return node;
    }
}

/* Frames in code outside any module are retired too, since a module may be loaded at that address. */
static void retire_unloaded(void)
{
    uint32_t unloads = module_unload_count();
    if (unloads == unloads_seen)
        return;
    unloads_seen = unloads;
    for (uint32_t number = 1; number <= stack_depot.node_count; number++) {
        struct stack_node *node = depot_node(number);
        const struct loaded_module *module = module_by_number(node->module);
        if (!module || __atomic_load_n(&module->state, __ATOMIC_RELAXED) != MODULE_LOADED)
            __atomic_store_n(&node->address, node->address | STACK_ADDRESS_RETIRED, __ATOMIC_RELAXED);
    }
}

void depot_retire_unloaded(void)
{
    if (inside)
        return;
    depot_lock();
    retire_unloaded();
    depot_unlock();
}

static void give_rule(struct stack_node *node, struct stack_rule rule)
{
    node->rule.frame_words = rule.frame_words;
    node->rule.return_word = rule.return_word;
    node->rule.bp_below = rule.bp_below;
    __atomic_store_n(&node->rule.kind, rule.kind, __ATOMIC_RELEASE); /* pairs with depot_find */
}

static struct stack_node *intern(struct stack_node wanted)
{
    depot_lock();
    retire_unloaded();
    struct stack_node *node = find_or_revive(&wanted);
    if (!node)
        node = new_node(wanted);
    else if (node->rule.kind == STACK_RULE_UNASKED)
        give_rule(node, wanted.rule);
    depot_unlock();
    return node;
}

/* An address's node as a first frame also serves as the cache of its rule and module. */
static struct stack_node *first_frame(uintptr_t address)
{
    struct stack_node *node = depot_find(0, address);
    if (node)
        return node;
    const struct loaded_module *module = module_find(address - 1);
    struct stack_node wanted = {.address = address, .module = module ? module->number : 0};
    return unwinder_find_rule(address, module, &wanted.rule) ? intern(wanted) : NULL;
}

static bool may_add(uint32_t inner, uintptr_t address)
{
    return !inside && address != 0 && !(address & STACK_ADDRESS_RETIRED) && !is_full(inner);
}

struct stack_node *depot_add_unasked(uintptr_t address)
{
    const struct loaded_module *module = may_add(0, address) ? module_find(address - 1) : NULL;
    if (!module)
        return depot_add(0, address); /* which adds nothing if a dlclose may be hiding the module */
    return intern(
        (struct stack_node){.address = address, .rule.kind = STACK_RULE_UNASKED, .module = module->number});
}

struct stack_node *depot_add(uint32_t inner, uintptr_t address)
{
    if (!may_add(inner, address))
        return NULL;
    struct stack_node *first = first_frame(address);
    if (!first || inner == 0)
        return first;
    return intern((struct stack_node){
        .address = address, .rule = first->rule, .module = first->module, .inner = inner});
}
