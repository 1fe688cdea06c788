/* The trie of stacks (see stack_layout.h), and the index that finds a node from its inner node and its
 * address.  Readers take no lock: a node is published whole, and a replaced index stays readable. */
#pragma once

#include "libmcheck/rt/unwind/module.h"

/* An open-addressed table of node numbers, at most half full. */
struct depot_index {
    uint32_t *numbers;
    uint32_t mask;
};

extern HIDDEN const struct depot_index *depot_index;

/* `number` is in use. */
HOT_INLINE struct stack_node *depot_node(uint32_t number)
{
    return (struct stack_node *)stack_depot.node_chunks[number / STACK_CHUNK_NODES] +
           number % STACK_CHUNK_NODES;
}

HOT_INLINE uint64_t depot_node_address(const struct stack_node *node)
{
    return __atomic_load_n(&node->address, __ATOMIC_RELAXED);
}

HOT_INLINE uint32_t depot_hash(uint32_t inner, uintptr_t address)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return (uint32_t)(((address ^ (uint64_t)inner << 20) * golden_ratio) >> 40);
}

/* The node for this frame outside the stack `inner`, if there is one.  It may lack its rule. */
HOT_INLINE struct stack_node *depot_find_any(uint32_t inner, uintptr_t address)
{
    /* Both acquires pair with releases in depot.c. */
    const struct depot_index *index = __atomic_load_n(&depot_index, __ATOMIC_ACQUIRE);
    for (uint32_t slot = depot_hash(inner, address);; slot++) {
        uint32_t number = __atomic_load_n(&index->numbers[slot & index->mask], __ATOMIC_ACQUIRE);
        if (unlikely(number == 0))
            return NULL;
        struct stack_node *node = depot_node(number);
        if (likely(depot_node_address(node) == address && node->inner == inner))
            return node;
    }
}

/* The same, if it has its rule. */
HOT_INLINE struct stack_node *depot_find(uint32_t inner, uintptr_t address)
{
    struct stack_node *node = depot_find_any(inner, address);
    /* Acquire: pairs with the release in give_rule. */
    return likely(node) && likely(__atomic_load_n(&node->rule.kind, __ATOMIC_ACQUIRE) != STACK_RULE_UNASKED)
               ? node
               : NULL;
}

/* The same node, made if need be; NULL if there is no room, or this thread is in the depot already. */
struct stack_node *depot_add(uint32_t inner, uintptr_t address);

/* As depot_add for an innermost frame, but its rule, which takes libunwind microseconds, is left until a
 * walk needs it. */
struct stack_node *depot_add_unasked(uintptr_t address);

/* Stops the nodes of unloaded modules from matching. */
void depot_retire_unloaded(void);

/* For fork. */
void depot_lock(void);
void depot_unlock(void);
