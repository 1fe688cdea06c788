/* The system's log, without libc's syslog, which allocates and may wait. */
#pragma once

#include <stddef.h>

/* Sends `header` and `body` as one message, which is dropped if the daemon is absent or has no room. */
void os_send_to_syslog(const char *header, const char *body, size_t size);
