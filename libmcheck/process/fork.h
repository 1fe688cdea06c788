/* Fork.  Every lock is taken before it, so that the child starts with a whole heap.  Our handlers must be
 * the first registered: those registered earlier would run inside our locks, and may allocate. */
#pragma once

/* Does nothing after the first time. */
void fork_handlers_register(void);

/* What pthread_atfork calls.  No header of libc declares it. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *module);
