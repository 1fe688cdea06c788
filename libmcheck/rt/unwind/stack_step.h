/* One step up a stack by a plain rule.  Unwind data can be wrong and a frame pointer can be junk, so a
 * step loads only from above the stack pointer, across pages that have all been found readable. */
#pragma once

#include "libmcheck/rt/os/machine.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/stack_layout.h"

enum { STACK_PAGE_BITS = 12, STACK_WINDOW_LENGTH_BITS = 19 };

/* The readable pages around this thread's stack pointer: the first one's number, then how many.  It is one
 * word, so that a signal handler's update cannot tear it. */
extern HIDDEN _Thread_local uint64_t stack_window;

/* Where readable memory above `sp` is known to end; at most `sp` if nothing is known. */
HOT_INLINE uintptr_t stack_known_end(uintptr_t sp)
{
    uint64_t window = __atomic_load_n(&stack_window, __ATOMIC_RELAXED);
    uintptr_t first = window >> STACK_WINDOW_LENGTH_BITS;
    uintptr_t length = window & ((1u << STACK_WINDOW_LENGTH_BITS) - 1);
    return sp >> STACK_PAGE_BITS >= first ? (first + length) << STACK_PAGE_BITS : 0;
}

/* Whether all of [sp, end) can be read; if so the window covers it from now on. */
bool stack_probe(uintptr_t sp, uintptr_t end);

static inline bool stack_rule_is_plain(struct stack_rule rule)
{
    return rule.kind <= STACK_RULE_BP;
}

/* Takes the step if the rule is plain and the whole frame lies in [sp, end). */
HOT_INLINE bool stack_step_within(struct caller *frame, const struct stack_rule *rule, uintptr_t end)
{
    uintptr_t base = frame->sp;
    if (rule->kind != STACK_RULE_SP) {
        base = frame->bp;
        if (unlikely(rule->kind != STACK_RULE_BP || base < frame->sp || base > end))
            return false;
    }
    uintptr_t outer_sp = base + rule->frame_words * sizeof(uintptr_t);
    if (unlikely(outer_sp > end))
        return false;
    const uintptr_t *return_slot = (const uintptr_t *)base + rule->return_word;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no window holds address 0 */
    uintptr_t saved_bp = *(return_slot - rule->bp_below);
    frame->bp = rule->bp_below ? saved_bp : frame->bp;
    frame->ip = machine_code_address(*return_slot);
    frame->sp = outer_sp;
    return true;
}

/* The same for a frame that may reach beyond the window. */
bool stack_step_probing(struct caller *frame, struct stack_rule rule);

/* Moves `frame` to its caller.  Returns false, and leaves it, if the rule is not plain or leads astray. */
HOT_INLINE bool stack_step(struct caller *frame, struct stack_rule rule)
{
    if (likely(stack_step_within(frame, &rule, stack_known_end(frame->sp))))
        return true;
    struct caller copy = *frame; /* so that the caller's frame can stay in registers */
    bool stepped = stack_step_probing(&copy, rule);
    *frame = copy;
    return stepped;
}
