/* What a person would call the word of a root that holds a pointer. */
#pragma once

#include "cli/analysis/reach/roots.h"

struct root_place {
    enum root_kind kind;   /* a run of a stack or a mapping may prove to be ROOT_THREAD_LOCAL */
    uint64_t address;      /* 0 for a register or a disguised pointer */
    uint32_t thread;       /* or 0 */
    const char *name;      /* interned: a global's name, or a phrase such as "frame #2 (main) of thread 7" */
    uint64_t offset, size; /* for a named global: how far into it, and its size */
};

struct root_place root_place(const struct target *target, const struct root_run *run, size_t index);

const char *root_kind_name(enum root_kind kind);
