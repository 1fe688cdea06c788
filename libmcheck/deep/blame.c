#include "libmcheck/deep/blame.h"

#include "libmcheck/arena/block.h"
#include "libmcheck/format/instruction.h"
#include "libmcheck/rt/os/machine_context.h"
#include "libmcheck/rt/unwind/stack.h"

#include <string.h>

static bool find_unaligned(uintptr_t address, struct block *block)
{
    const struct span *span = page_map_find((const void *)address);
    return span && span->kind == SPAN_GUARDED && !is_aligned((uintptr_t)span->base, MIN_ALIGNMENT) &&
           block_find(span->base, false, block);
}

static uint64_t stack_of(const struct block *block)
{
    return stack_fingerprint(block->span->details[block->index].allocated_at);
}

/* Relaxed: the runner reads the list when the run is over, and a race only enters an item twice. */
static void enter(uint32_t *count, void *items, const void *item, size_t size)
{
    for (size_t i = 0; i < min_size(__atomic_load_n(count, __ATOMIC_RELAXED), MOST_LISTED); i++)
        if (memcmp((char *)items + i * size, item, size) == 0)
            return;
    size_t index = __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
    if (index < MOST_LISTED)
        memcpy((char *)items + index * size, item, size);
}

void blame_address(struct outcome *outcome, uintptr_t address)
{
    struct block block;
    if (find_unaligned(address, &block))
        enter(&outcome->blamed.count, outcome->blamed.stacks, &(uint64_t){stack_of(&block)},
              sizeof(uint64_t));
}

void blame_signal(struct outcome *outcome, const siginfo_t *info, const ucontext_t *context)
{
    struct block block;
    uintptr_t address = info->si_signo == SIGSEGV && info->si_code > 0 ? (uintptr_t)info->si_addr : 0;
    if (find_unaligned(address, &block) && address >= (uintptr_t)block.address + block.size) {
        struct suspect suspect = {stack_of(&block), block.size,
                                  stack_fingerprint(stack_capture_signal(context, 1))};
        enter(&outcome->suspects.count, outcome->suspects.suspects, &suspect, sizeof suspect);
        blame_address(outcome, address);
        return;
    }
    uint64_t registers[MAX_REGISTERS] = {0};
    machine_number_registers(context, registers);
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        blame_address(outcome, registers[i]);
}
