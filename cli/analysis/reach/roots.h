/* The memory outside the heap that can keep a block alive.  The allocator's own records are not roots. */
#pragma once

#include "cli/analysis/contents.h"

/* In order of how much they tell a person: the last two may hold stale values. */
enum root_kind { ROOT_GLOBAL, ROOT_THREAD_LOCAL, ROOT_MAPPING, ROOT_STACK, ROOT_REGISTER };

/* Words that are in the core.  */
struct root_run {
    enum root_kind kind;
    const struct thread *thread; /* NULL for a global or a mapping */
    uint64_t address;            /* 0 for registers */
    const memory_word *words;
    size_t count;
};

/* An array of struct root_run, sorted by kind. */
GArray *roots_find(const struct heap_model *heap);

/* Whether every root and every block is known, without which no block can be called lost. */
bool roots_are_complete(const struct heap_model *heap);
