#include "cli/heaps/resolve.h"

#include "cli/base/shell.h"
#include "cli/heaps/reader.h"
#include "cli/model/hunt_command.h"
#include "cli/target/arguments.h"
#include "cli/target/symbols/frames.h"

void heap_resolve_calls(const struct heap_model *heap, uint32_t number, size_t most, struct call_stack *stack)
{
    if (number == 0 || heap->stack_depot == 0)
        return;
    GArray *returns = g_hash_table_lookup(heap->stacks, GUINT_TO_POINTER(number));
    if (!returns) {
        returns = mcheck_read_stack(heap->target, heap->stack_depot, number);
        g_hash_table_insert(heap->stacks, GUINT_TO_POINTER(number), returns);
    }
    for (size_t i = 0; i < MIN(returns->len, most); i++)
        target_resolve(heap->target, g_array_index(returns, uint64_t, i) - 1, stack);
}

void heap_resolve_stack(const struct heap_model *heap, uint32_t number, struct call_stack *stack)
{
    heap_resolve_calls(heap, number, SIZE_MAX, stack);
}

static void resolve_stack(void *heap, uint32_t number, struct call_stack *stack)
{
    heap_resolve_stack(heap, number, stack);
}

struct resolved_block heap_resolve_block(const struct heap_model *heap, uint32_t index)
{
    struct heap_block block = blocks_get(&heap->blocks, index);
    struct block_record record = {
        .address = block.address,
        .size = block.size,
        .allocated_at = block.allocated_at,
        .freed_at = block.freed_at,
        .state = block.place == PLACE_LIVE ? BLOCK_LIVE : BLOCK_FREE,
    };
    return resolved_block_from(&record, resolve_stack, (void *)heap);
}

void heap_resolve_crash(const struct heap_model *heap, struct call_stack *stack)
{
    const struct target *target = heap->target;
    if (target->signal.number == 0 || target->thread_count == 0)
        return;
    size_t count;
    const struct call *calls = target_calls(target, target->threads, &count);
    for (size_t i = heap->crash.fault.first_call; i < count; i++)
        target_resolve(target, calls[i].pc, stack);
}

GPtrArray *heap_resolve_findings(const struct heap_model *heap)
{
    GPtrArray *findings = finding_list_new();
    for (guint i = 0; i < heap->findings->len; i++) {
        const struct heap_finding *found = &g_array_index(heap->findings, struct heap_finding, i);
        struct resolved_finding *finding = resolved_finding_new(&found->record, resolve_stack, (void *)heap);
        finding->process = (uint32_t)heap->target->pid;
        if (found->detail)
            resolved_finding_note(finding, "%s", found->detail);
        if (found->at_crash)
            heap_resolve_crash(heap, &finding->stack);
        g_ptr_array_add(findings, finding);
    }
    g_auto(GStrv) words = findings->len > 0 ? target_arguments(heap->target) : NULL;
    if (words) {
        g_autofree char *command = shell_join((const char *const *)words);
        findings_offer_hunt(findings, "", "", command);
    }
    return findings;
}
