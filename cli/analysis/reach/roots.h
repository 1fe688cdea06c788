/* The memory outside the heap that can keep a block alive.  The allocator's own records are not roots. */
#pragma once

#include "cli/analysis/contents.h"

/* In order of how much they tell a person: a stack or a register may hold a stale value. */
enum root_kind { ROOT_GLOBAL, ROOT_THREAD_LOCAL, ROOT_MAPPING, ROOT_STACK, ROOT_REGISTER, ROOT_DISGUISED };

/* Words that are in the core; or for ROOT_DISGUISED, decoded copies of tagged and unaligned pointers. */
struct root_run {
    enum root_kind kind;
    const struct thread *thread; /* NULL for a global or a mapping */
    uint64_t address;            /* 0 for registers and copies */
    const memory_word *words;
    size_t count;
};

/* An array of struct root_run, sorted by kind. */
GArray *roots_find(const struct heap_model *heap);

/* `addresses` is an array of uint64_t. */
void roots_add_disguised(GArray *roots, const GArray *addresses);

/* Whether the input is known to leave out memory that the program wrote, because of MADV_DONTDUMP. */
bool roots_were_withheld(const struct heap_model *heap);

/* Whether every root and every block is known, without which no block can be called lost. */
bool roots_are_complete(const struct heap_model *heap);
