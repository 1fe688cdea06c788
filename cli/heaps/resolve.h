/* A heap's stack numbers as frames, and its blocks and findings with theirs. */
#pragma once

#include "cli/heaps/heap.h"
#include "cli/model/finding.h"

/* Appends the frames of the `most` innermost calls: none if `number` is 0 or the stack is missing. */
void heap_resolve_calls(const struct heap_model *heap, uint32_t number, size_t most,
                        struct call_stack *stack);
/* The same for all of them. */
void heap_resolve_stack(const struct heap_model *heap, uint32_t number, struct call_stack *stack);

/* For resolved_block_clear. */
struct resolved_block heap_resolve_block(const struct heap_model *heap, uint32_t index);

/* Appends the frames of the dying thread, without those of a handler that ran after its fault. */
void heap_resolve_crash(const struct heap_model *heap, struct call_stack *stack);

/* A finding list, in the order of `heap->findings`. */
GPtrArray *heap_resolve_findings(const struct heap_model *heap);
