/* Makes text from a user's program safe to show.  The result is valid UTF-8 on one line, and legal in XML. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A copy, for g_free, in which each byte of a control character, a change of writing direction or
 * invalid UTF-8 reads "\xNN". */
char *printable(const char *text);

/* Any bytes, for g_free: as "6869ff", and as "hi.". */
char *printable_hex(const uint8_t *bytes, size_t size);
char *printable_ascii(const uint8_t *bytes, size_t size);
