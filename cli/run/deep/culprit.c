#include "cli/run/deep/culprit.h"

enum { FIRST_PAIRS = 2, USUAL_STEPS = 16 };

/* `outcome` may be NULL. */
static bool shows_below(struct inquiry *inquiry, struct byte_rank limit, struct outcome *outcome)
{
    inquiry->plan.limit = limit;
    g_autoptr(Sample) sample = study_run(inquiry->study, &inquiry->plan, "");
    if (sample && outcome)
        *outcome = sample->outcome;
    return sample && symptom_shows(inquiry->symptom, sample->conduct);
}

static uint64_t fingerprint_at(const GPtrArray *origins, size_t index)
{
    return ((const struct allocating_stack *)origins->pdata[index])->fingerprint;
}

/* The symptom shows with `*field` at `high`, and not at `low`.  Leaves it at the last value where it does
 * not. */
static void bisect(struct inquiry *inquiry, struct byte_rank *limit, uint64_t *field, uint64_t low,
                   uint64_t high)
{
    while (high > low + 1 && !inquiry->study->is_cut_short) {
        *field = low + (high - low) / 2;
        *(shows_below(inquiry, *limit, NULL) ? &high : &low) = *field;
    }
    *field = low;
}

static const struct allocating_stack *find_origin(struct inquiry *inquiry, const GPtrArray *origins)
{
    size_t low = 0, high = origins->len;
    while (high > low + 1 && !inquiry->study->is_cut_short) {
        size_t middle = low + (high - low) / 2;
        *(shows_below(inquiry, (struct byte_rank){.stack = fingerprint_at(origins, middle)}, NULL) ? &high
                                                                                                   : &low) =
            middle;
    }
    return origins->pdata[low];
}

bool culprit_repeats(struct inquiry *inquiry, struct culprit *culprit, unsigned pairs)
{
    struct byte_rank without = {culprit->origin->fingerprint, culprit->offset, culprit->block},
                     with = without;
    with.block = culprit->block ? culprit->block + 1 : UINT64_MAX;
    struct outcome outcome = {0};
    for (unsigned run = 0; run < 2 * pairs; run++) {
        /* The Thue-Morse order, which no state that a command keeps between runs is likely to follow. */
        bool has_byte = __builtin_parity(run);
        if (shows_below(inquiry, has_byte ? with : without, has_byte ? &outcome : NULL) != has_byte)
            return false;
    }
    culprit->address = outcome.block_address;
    culprit->size = outcome.block_size;
    return !inquiry->study->is_cut_short && culprit->offset < culprit->size;
}

bool culprit_find(struct inquiry *inquiry, const GPtrArray *origins, struct culprit *culprit)
{
    if (origins->len == 0)
        return false;
    inquiry->study->runs_to_come += g_bit_storage(origins->len) + USUAL_STEPS;
    *culprit = (struct culprit){.origin = find_origin(inquiry, origins)};
    struct byte_rank limit = {.stack = culprit->origin->fingerprint};

    /* Either run may be the one that is cut short, and so has fewer and smaller blocks. */
    struct outcome ends[2] = {0};
    if (shows_below(inquiry, limit, &ends[0]) ||
        !shows_below(inquiry, (struct byte_rank){limit.stack, .offset = INT64_MAX}, &ends[1]))
        return false;
    bisect(inquiry, &limit, &limit.offset, 0, MAX(ends[0].largest, ends[1].largest));
    /* Most such bugs are in every block, and so in the first. */
    uint64_t blocks = MAX(ends[0].most_blocks, ends[1].most_blocks);
    limit.block = 1;
    if (blocks > 1 && !shows_below(inquiry, (struct byte_rank){limit.stack, limit.offset, 2}, NULL))
        bisect(inquiry, &limit, &limit.block, 2, blocks + 1);
    culprit->offset = limit.offset;
    culprit->block = limit.block;
    if (culprit_repeats(inquiry, culprit, FIRST_PAIRS))
        return true;
    culprit->block = 0; /* threads may take their blocks in any order */
    return culprit_repeats(inquiry, culprit, 2 * FIRST_PAIRS);
}
