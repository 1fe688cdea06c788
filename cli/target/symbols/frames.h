/* A target's code addresses as frames, with function, file and line where the module's file was found. */
#pragma once

#include "cli/model/frame.h"
#include "cli/target/target.h"

/* Each appends to `stack`; one address gives several frames where functions were inlined.  Answers are
 * cached.  `address` is inside an instruction, as a `struct call`'s is. */
void target_resolve(const struct target *target, uint64_t address, struct call_stack *stack);

void target_resolve_thread(const struct target *target, const struct thread *thread,
                           struct call_stack *stack);
/* The same.  Returns the frame whose part of the stack holds `address`, or else `stack->count`. */
size_t target_resolve_thread_at(const struct target *target, const struct thread *thread, uint64_t address,
                                struct call_stack *stack);
