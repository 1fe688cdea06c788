#include "libmcheck/rt/unwind/stack_step.h"

enum {
    LONGEST_FRAME = 64 << 20, /* beyond this, a frame pointer is taken for junk */
    LONGEST_WINDOW = (1 << STACK_WINDOW_LENGTH_BITS) - 1,
    REMEMBERED_PAGES = 1024,
};

_Thread_local uint64_t stack_window;

/* Pages of any thread that were found readable, so that a switch between coroutines costs no system call. */
static uintptr_t stack_pages[REMEMBERED_PAGES];

static bool page_is_readable(uintptr_t page)
{
    uintptr_t *remembered = &stack_pages[page % REMEMBERED_PAGES];
    if (page != 0 && __atomic_load_n(remembered, __ATOMIC_RELAXED) == page)
        return true;
    if (!address_is_readable(page << STACK_PAGE_BITS))
        return false;
    __atomic_store_n(remembered, page, __ATOMIC_RELAXED);
    return true;
}

bool stack_probe(uintptr_t sp, uintptr_t end)
{
    if (end <= sp || end - sp > LONGEST_FRAME)
        return false;
    if (end <= stack_known_end(sp))
        return true;
    uint64_t window = __atomic_load_n(&stack_window, __ATOMIC_RELAXED);
    uintptr_t known = window >> STACK_WINDOW_LENGTH_BITS, known_end = known + (window & LONGEST_WINDOW);
    uintptr_t first = sp >> STACK_PAGE_BITS, last = (end - 1) >> STACK_PAGE_BITS, next = first;
    while (next <= last) {
        if (known <= next && next < known_end)
            next = known_end;
        else if (page_is_readable(next))
            next++;
        else
            return false;
    }
    if (first <= known_end && known <= next &&
        max_size(next, known_end) - min_size(first, known) <= LONGEST_WINDOW) {
        first = min_size(first, known);
        next = max_size(next, known_end);
    }
    window = first << STACK_WINDOW_LENGTH_BITS | min_size(next - first, LONGEST_WINDOW);
    __atomic_store_n(&stack_window, window, __ATOMIC_RELAXED);
    return true;
}

bool stack_step_probing(struct caller *frame, struct stack_rule rule)
{
    if (!stack_rule_is_plain(rule))
        return false;
    uintptr_t base = rule.kind == STACK_RULE_SP ? frame->sp : frame->bp;
    uintptr_t end = base + rule.frame_words * sizeof(uintptr_t);
    /* After a stack overflow the lower part of the frame is unreadable, but not the words that a step loads.
     */
    uintptr_t saved = base + (uintptr_t)(rule.return_word - rule.bp_below) * sizeof(uintptr_t);
    return (stack_probe(frame->sp, end) || (!address_is_readable(frame->sp) && stack_probe(saved, end))) &&
           stack_step_within(frame, &rule, end);
}
