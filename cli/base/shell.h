/* Commands that a user can paste: bash reads each word back as the same bytes, and the text is printable
 * UTF-8 on one line.  Results are freed with g_free. */
#pragma once

#include <stddef.h>

/* Plain words stay bare. */
char *shell_quote(const char *word);

/* `words` is NULL-terminated. */
char *shell_join(const char *const *words);

/* The same for words as the kernel keeps them, each ended by a NUL.  The last may be cut short. */
char *shell_join_packed(const char *words, size_t size);
