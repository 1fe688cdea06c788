/* Which frames a report shows.  Identities and suppressions always see whole stacks. */
#pragma once

#include "cli/model/frame.h"

/* A copy without our own frames, and without those in which libc starts a process or a thread.  It is empty
 * only if `stack` is. */
struct call_stack shown_frames_of(const struct call_stack *stack);
