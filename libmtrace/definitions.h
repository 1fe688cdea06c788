/* Writes each frame and module to the trace once, before the first event that needs it. */
#pragma once

#include "libmcheck/rt/base.h"

/* A bit for each stack that the trace has. */
extern HIDDEN uint8_t defined_stacks[];

/* False once the trace is cut. */
bool define_stack(uint32_t stack);

/* Leaves the parent's definitions behind. */
void definitions_forget(void);

HOT_INLINE bool stack_is_defined(uint32_t stack)
{
    return __atomic_load_n(&defined_stacks[stack / 8], __ATOMIC_RELAXED) >> stack % 8 & 1;
}
