/* Comparing strings without libc.  libmcheck exports checked versions of strcmp and its kin, and finds the
 * real ones by comparing names. */
#pragma once

#include "libmcheck/rt/base.h"

/* What follows `prefix` in `string`; NULL if it does not start so. */
static inline const char *string_after_prefix(const char *string, const char *prefix)
{
    while (*prefix && *prefix == *string)
        prefix++, string++;
    return *prefix ? NULL : string;
}

static inline bool string_equals(const char *string, const char *other)
{
    const char *rest = string_after_prefix(string, other);
    return rest && !*rest;
}

static inline bool string_contains(const char *string, const char *part)
{
    while (!string_after_prefix(string, part))
        if (!*string++)
            return false;
    return true;
}
