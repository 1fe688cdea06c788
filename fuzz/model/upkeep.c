#include "fuzz/model/upkeep.h"

#include "fuzz/model/audit.h"
#include "fuzz/require.h"
#include "libmcheck/alloc/statistics.h"
#include "libmcheck/api/extras.h"
#include "libmcheck/arena/arenas.h"
#include "libmcheck/pages/root.h"

#include <limits.h>

void upkeep_tune(struct actor *actor)
{
    static const int parameters[] = {M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_MMAP_MAX,
                                     M_ARENA_MAX,      M_PERTURB, M_MXFAST};
    static const int values[] = {0,           1,         2,         -1,      -2,       4095,    GRANULE,
                                 GRANULE + 1, 128 << 10, 256 << 10, 1 << 20, 32 << 20, INT_MAX, INT_MIN};
    int parameter = CHOOSE_FROM(&actor->choices, parameters);
    mcheck_mallopt(parameter, CHOOSE_FROM(&actor->choices, values));
}

/* A pad is most likely to be mishandled near the amount that there is to give. */
static size_t choose_pad(struct choices *choices, const struct arena_statistics *arenas)
{
    size_t edges[] = {0, 0, arenas->top, arenas->free_run_bytes, arenas->held};
    return choose_one_in(choices, 4) ? choose_size(choices)
                                     : choose_near(choices, CHOOSE_FROM(choices, edges));
}

static void require_only_the_pad_is_left(size_t pad)
{
    for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena)) {
        struct arena_statistics left = {0};
        statistics_add_arena(arena, &left);
        REQUIRE(excess_over(left.free_run_bytes, pad) < span_step(),
                "%zu idle bytes stayed, for a pad of %zu", left.free_run_bytes, pad);
    }
}

void upkeep_trim(struct actor *actor)
{
    struct heap_statistics before, after;
    statistics_of_heap(&before);
    size_t pad = choose_pad(&actor->choices, &before.arenas);
    struct outset outset = model_outset(actor);
    bool gave = mcheck_trim(pad);
    if (!actor->rules->alone || actor->in_handler)
        return;

    statistics_of_heap(&after);
    size_t unused = before.arenas.held + before.arenas.thinned - after.arenas.issued;
    REQUIRE(!gave || before.mapped.cached_blocks > 0 || pad < unused,
            "%zu bytes were to stay, and only %zu were unused", pad, unused);
    struct outset now = model_outset(actor);
    if (now.era == outset.era && now.refusals == outset.refusals)
        require_only_the_pad_is_left(pad);
}

void upkeep_ask_for_totals(struct actor *actor)
{
    struct heap_information totals = mcheck_mallinfo2();
    REQUIRE(totals.uordblks <= totals.arena && totals.uordblks + totals.fordblks == totals.arena,
            "%zu used and %zu free, of %zu", totals.uordblks, totals.fordblks, totals.arena);
}

void upkeep_verify(struct actor *actor)
{
    actor->rules->verify();
}
