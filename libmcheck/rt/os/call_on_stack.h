/* Runs a function on another stack, and so leaves nothing on the thread's own, however small that is. */
#pragma once

#include "libmcheck/rt/base.h"

/* `stack_top` is a multiple of 16. */
HIDDEN void call_on_stack(void (*function)(void *), void *argument, void *stack_top);
