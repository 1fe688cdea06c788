/* Errors are GError values in one domain.  The message says what failed, on which input, and what to do
 * next; only a command prints it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets `*error`, and returns false so that a caller can `return fail(...)`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, with ": " and the text of errno after the message. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
