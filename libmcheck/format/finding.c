#include "libmcheck/format/finding.h"

#include <stddef.h>

#define KIND_FACTS(constant, ...) [constant] = {__VA_ARGS__},

static const struct kind_facts kinds[ALL_FINDING_KINDS] = {[FINDING_NONE] = {.name = "unknown"},
                                                           LIBRARY_KINDS(KIND_FACTS) CLI_KINDS(KIND_FACTS)};

const struct kind_facts *finding_kind(unsigned kind)
{
    return &kinds[kind < ALL_FINDING_KINDS ? kind : FINDING_NONE];
}

uint32_t finding_stack(const struct finding *finding, enum stack_role role)
{
    const uint32_t stacks[STACK_ROLES] = {
        [STACK_FOUND] = finding->stack,
        [STACK_ALLOCATED] = finding->block.allocated_at,
        [STACK_FREED] = finding->block.freed_at,
        [STACK_NEIGHBOUR_ALLOCATED] = finding->neighbour.allocated_at,
        [STACK_NEIGHBOUR_FREED] = finding->neighbour.freed_at,
    };
    return stacks[role];
}

enum stack_role finding_main_stack(const struct finding *finding)
{
    if (finding->kind == FINDING_LEAK)
        return STACK_ALLOCATED;
    bool passed_in = finding->block.state == BLOCK_LIVE &&
                     (finding->moment == MOMENT_FREE || finding->moment == MOMENT_REALLOC ||
                      finding->moment == MOMENT_STRING_CALL);
    if (finding->flags & FINDING_AT_ACCESS || finding->block.state == BLOCK_NONE || passed_in)
        return STACK_FOUND;
    /* The call that happened to notice the damage has nothing to do with the block. */
    return finding->kind == FINDING_USE_AFTER_FREE ? STACK_FREED : STACK_ALLOCATED;
}

bool finding_is_identified_by(const struct finding *finding, enum stack_role role)
{
    switch (role) {
    case STACK_FOUND:
        /* Where damage was noticed later says nothing about which bug did it. */
        return finding->flags & FINDING_AT_ACCESS;
    case STACK_FREED:
        return finding->kind == FINDING_USE_AFTER_FREE || finding->kind == FINDING_DOUBLE_FREE;
    default:
        return role == STACK_ALLOCATED;
    }
}
