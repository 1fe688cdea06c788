/* What stdio writes to the kernel.  Its calls of write are inside libc, where no wrapper sees them. */
#pragma once

#include "libmcheck/rt/os/machine.h"

typedef void write_listener(const void *bytes, size_t length, const char *function,
                            const struct caller *caller);

/* From now on `listener` hears of each before it is made. */
void stream_writes_listen(write_listener *listener);
