/* We export some functions that an older libc lacks.  A program that looks for one by name finds ours, so it
 * has to work. */
#pragma once

/* NULL for a function whose callers expect an old kernel to refuse it. */
void *stand_in_for(const char *name);

/* Fails with ENOSYS. */
long stand_in_refusal(void);
