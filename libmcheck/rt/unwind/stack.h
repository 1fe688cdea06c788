/* Call stacks, captured without frame pointers and kept as numbers.
 *
 * Everything here works before constructors and in signal handlers, keeps errno, needs under 1 KiB of the
 * thread's stack, and never calls malloc.  A known stack takes no lock.  A new one takes the unwinder's and
 * the depot's; a signal handler that interrupts their holder gets the frames that are known already. */
#pragma once

#include "libmcheck/rt/unwind/module.h"
#include "libmcheck/rt/unwind/stack_step.h"

struct stack_frame {
    uintptr_t address;                  /* as in struct stack_node: `address - 1` lies in the instruction */
    const struct loaded_module *module; /* NULL for code outside any module */
};

/* For a library's constructor.  Afterwards a walk makes only system calls that libmcheck(7) lists.  Returns
 * NULL, or a line to tell the user if stacks will be short. */
const char *stacks_start(void);

/* The number of the stack of at most `depth` frames (1 to STACK_MAX_DEPTH) that starts at `caller`.  When
 * the depot is full, that of as many inner frames as it has; 0 if it has none. */
uint32_t stack_capture_from(uintptr_t ip, uintptr_t sp, uintptr_t bp, unsigned depth);

/* In registers: a struct would be copied through memory by a wide load, which waits for the narrow stores. */
HOT_INLINE uint32_t stack_capture(struct caller caller, unsigned depth)
{
    return stack_capture_from(caller.ip, caller.sp, caller.bp, depth);
}

/* The same, from the instruction that a signal interrupted. */
uint32_t stack_capture_signal(const ucontext_t *context, unsigned depth);

/* For reports: these two walk as the two above, but into `frames`, and need no room in the depot nor any
 * other memory.  They return how many frames they wrote, innermost first: at least 1. */
unsigned stack_collect(struct caller caller, struct stack_frame *frames, unsigned capacity);
unsigned stack_collect_signal(const ucontext_t *context, struct stack_frame *frames, unsigned capacity);

/* Writes the innermost frames of a numbered stack, innermost first, and returns how many. */
unsigned stack_frames(uint32_t stack, struct stack_frame *frames, unsigned capacity);

/* A hash of the frames' modules and offsets, which is the same in every run.  Never 0. */
uint64_t stack_fingerprint(uint32_t stack);

/* The stack `inner` (0 for none) with one more frame outside it; 0 if there is no room. */
uint32_t stack_push(uint32_t inner, uintptr_t return_address);

/* The same number as stack_push(0, return_address), and much cheaper for a new address. */
uint32_t stack_of_one_frame(uintptr_t return_address);

/* The rule that stack_step needs to leave the frame that stack_push added; STACK_RULE_NONE for 0. */
struct stack_rule stack_outer_rule(uint32_t stack);

/* The body of an exported dlclose: calls the next one, then retires the frames of what was unloaded.
 * Afterwards a library must empty any cache of its own that is keyed by return addresses. */
int stack_dlclose(void *handle);

/* Around fork.  `prepare` takes RANK_UNWINDER and RANK_STACKS. */
void stack_fork_prepare(void);
void stack_fork_parent(void);
void stack_fork_child(void);
