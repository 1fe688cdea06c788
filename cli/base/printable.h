/* Makes foreign text harmless to show.  The result is valid UTF-8 on one line, and legal in XML. */
#pragma once

/* A copy, for g_free, in which each byte of a control character, a change of writing direction or
 * invalid UTF-8 reads "\xNN". */
char *printable(const char *text);
