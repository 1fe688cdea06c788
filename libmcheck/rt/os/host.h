/* Where and when the process is, for its reports. */
#pragma once

#include "libmcheck/rt/text/text.h"

/* Writes nothing if the kernel will not say. */
void os_write_host_name(struct text *text);

/* The present moment in UTC, as "2026-01-31T23:59:59.123Z". */
void os_write_time(struct text *text);
