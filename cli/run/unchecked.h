/* Why a program that was started under the runner was not checked. */
#pragma once

#include "cli/run/census.h"

enum unchecked_reason {
    UNCHECKED_OWN_ALLOCATOR,
    UNCHECKED_STATIC,
    UNCHECKED_SET_UID,
    UNCHECKED_FOREIGN,
    UNCHECKED_OTHER_LIBC,
    UNCHECKED_NO_PRELOAD,
    UNCHECKED_NO_OPTION,
    UNCHECKED_UNKNOWN,
};

struct unchecked {
    const char *program; /* interned, as is `command` */
    const char *command; /* of the first such process */
    enum unchecked_reason reason;
    uint64_t count; /* of processes */
};

/* A new array with a struct unchecked for each program and reason, sorted by program. */
GArray *unchecked_list(const struct census *census);

/* A word for scripts, and a clause for people. */
const char *unchecked_name(enum unchecked_reason reason);
const char *unchecked_explanation(enum unchecked_reason reason);
