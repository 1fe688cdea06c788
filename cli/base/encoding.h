/* Text files as editors and other systems save them. */
#pragma once

#include "cli/base/error.h"

/* Whether `bytes` start with UTF-16's byte order mark. */
bool encoding_is_wide(const char *bytes, size_t size);

/* A copy, for g_free, without a byte order mark and converted if it was UTF-16.  Fails for binary data. */
char *encoding_decode(const char *bytes, size_t size, GError **error);
