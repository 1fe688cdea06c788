/* The word that stands for each slot, beside its span and away from the program's data.
 *
 *     31          15 14         4 3       2 1     0
 *     |    site     |   slack    | variant | state |
 *
 * A slot's bytes are written first and its word last, so the word never promises more than is there. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/base.h"

enum slot_state {
    SLOT_UNUSED, /* never handed out; its bytes mean nothing */
    SLOT_LIVE,   /* the variant is an enum family */
    SLOT_FREE,   /* the variant is an enum free_variant */
    SLOT_BUSY,   /* between the two: a verifier passes over it */
};

enum free_variant {
    FREE_RELEASED, /* the program freed it; the slack and site describe that block */
    FREE_FRESH,    /* poisoned, but never yet a block */
    FREE_RETIRED,  /* damaged and reported; kept as it was found, and never used again */
    FREE_THINNED,  /* released, or fresh if it has no slack; its page went back, so its poison is zeros */
};

enum {
    WORD_STATE_MASK = 3,
    WORD_VARIANT_SHIFT = 2,
    WORD_VARIANT_MASK = 3,
    WORD_SLACK_SHIFT = 4,
    WORD_SITE_SHIFT = 15,
    SLACK_WIDE = (1 << (WORD_SITE_SHIFT - WORD_SLACK_SHIFT)) - 1, /* the slack is in the slot's detail */
    SITES = 1 << (32 - WORD_SITE_SHIFT),
};

/* What does not fit in the word.  Spans of big slots, and all spans with SPAN_STACKS, have one a slot. */
struct slot_detail {
    uint32_t slack;
    uint32_t allocated_at; /* stack numbers */
    uint32_t freed_at;
};

/* A site is where a block came from and, once it is free, where it went.  Site 0 is unknown. */
struct site {
    uint32_t allocated_at; /* stack numbers */
    uint32_t freed_at;
    uint32_t next; /* in its hash bucket */
};

static inline uint32_t word_make(enum slot_state state, unsigned variant, size_t slack, uint32_t site)
{
    return (uint32_t)state | variant << WORD_VARIANT_SHIFT |
           (uint32_t)(slack < SLACK_WIDE ? slack : SLACK_WIDE) << WORD_SLACK_SHIFT | site << WORD_SITE_SHIFT;
}

static inline enum slot_state word_state(uint32_t word)
{
    return word & WORD_STATE_MASK;
}

static inline unsigned word_variant(uint32_t word)
{
    return word >> WORD_VARIANT_SHIFT & WORD_VARIANT_MASK;
}

static inline uint32_t word_slack(uint32_t word)
{
    return word >> WORD_SLACK_SHIFT & SLACK_WIDE;
}

static inline uint32_t word_site(uint32_t word)
{
    return word >> WORD_SITE_SHIFT;
}

/* `word`, which has no slack, with that of `other`. */
static inline uint32_t word_with_slack_of(uint32_t word, uint32_t other)
{
    return word | (other & SLACK_WIDE << WORD_SLACK_SHIFT);
}

static inline uint32_t word_with_state(uint32_t word, enum slot_state state)
{
    return (word & ~(uint32_t)WORD_STATE_MASK) | state;
}

/* With the slack and the site that it has. */
static inline uint32_t word_freed_as(uint32_t word, enum free_variant variant)
{
    return word_make(SLOT_FREE, variant, word_slack(word), word_site(word));
}

static inline bool word_is_free_as(uint32_t word, enum free_variant variant)
{
    return word_state(word) == SLOT_FREE && word_variant(word) == variant;
}

/* Acquire: pairs with the release that published the word after the slot's bytes. */
static inline uint32_t word_load(const uint32_t *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}
