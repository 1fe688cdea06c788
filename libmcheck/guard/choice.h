/* Which blocks get a guard page without being asked for.  Both choices follow from a thread's count of
 * allocations and its seed, never from the clock, so that a seeded run repeats.
 *
 * The fast level guards a random sample, one block in `sample_rate`.
 *
 * The full level guards where bugs are likeliest to show: a process's first blocks, and the first few from
 * each allocating stack, with ever fewer of the later ones.  A guard costs some microseconds, a page and two
 * mappings, so it does that within a budget, which grows with the number of allocations. */
#pragma once

#include "libmcheck/rt/base.h"

/* Each thread has one.  Its allocations are numbered from 1. */
struct chooser {
    uint64_t random;
    uint64_t next_sample; /* 0 until that is drawn */
    uint64_t credited;    /* allocations that have been added to the budget */
};

void choice_start(uint64_t seed);

/* Whether this allocation is in the sample.  Afterwards `next_sample` lies beyond it. */
bool choice_samples(struct chooser *chooser, uint64_t allocation);

/* Each time a stack has had this many guards, its blocks' chance of one is halved. */
enum { GUARDS_PER_HALVING = 16 };

/* Relaxed throughout: a race costs a guard more or less. */
extern HIDDEN struct choice {
    uint8_t *guards_by_stack; /* NULL while the full level is not choosing */
    bool takes_all;           /* the process is still at its first blocks */
    uint64_t salt;
} choice;

/* Whether the full level wants to guard this allocation, if the budget allows.  It changes nothing. */
HOT_INLINE bool choice_wants(uint32_t stack, uint64_t allocation)
{
    const uint8_t *guards = __atomic_load_n(&choice.guards_by_stack, __ATOMIC_RELAXED);
    if (!guards)
        return false;
    uint64_t draw = (allocation + choice.salt) * UINT64_C(0x9e3779b97f4a7c15);
    unsigned halvings = __atomic_load_n(&guards[stack], __ATOMIC_RELAXED) / GUARDS_PER_HALVING;
    return unlikely(draw <= UINT64_MAX >> halvings || __atomic_load_n(&choice.takes_all, __ATOMIC_RELAXED));
}

/* After that has said yes: whether the budget allows, in which case the guard is paid for. */
bool choice_affords(struct chooser *chooser, uint32_t stack, uint64_t allocation, size_t size);

/* Every guard makes fork slower, so a process that keeps forking gives its own up.  Its children, which may
 * be the tests, get theirs. */
void choice_before_fork(void);
void choice_in_forked_child(void);
