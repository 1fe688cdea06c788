/* Spans that a few survivors keep in use: their free pages go back, and no check is lost with them. */
#include "fuzz/require.h"
#include "libmcheck/alloc/statistics.h"
#include "libmcheck/api/extras.h"
#include "libmcheck/api/malloc.h"
#include "libmcheck/arena/block.h"
#include "libmcheck/arena/thin.h"
#include "libmcheck/process/checks.h"
#include "libmcheck/report/report.h"
#include "tests/stress/child.h"

#include <string.h>
#include <sys/mman.h>

enum { PHASE_BYTES = 40 << 20, SMALLEST = 100, BLOCKS = PHASE_BYTES / SMALLEST, PAGES_PER_SURVIVOR = 8 };

static char *blocks[BLOCKS];
static size_t count, stride;
static struct finding found;

static bool note_finding(const struct finding *finding)
{
    found = *finding;
    return true;
}

static bool survives(size_t i)
{
    return i % stride == stride / 2;
}

static void scatter(size_t size)
{
    count = PHASE_BYTES / size;
    stride = max_size(PAGES_PER_SURVIVOR * (size_t)getpagesize() / size, 2 * (size_t)PAGES_PER_SURVIVOR);
    for (size_t i = 0; i < count; i++)
        blocks[i] = memset(mcheck_malloc(size), (int)(i % 127 + 1), size);
    for (size_t i = 0; i < count; i++)
        if (!survives(i))
            mcheck_free(blocks[i]);
}

static void require_most_pages_gone(size_t size)
{
    size_t page = (size_t)getpagesize(), resident = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned char state = 0;
        mincore((void *)align_down((uintptr_t)blocks[i], page), page, &state);
        resident += state & 1;
    }
    REQUIRE(resident < count / 2, "%zu of %zu blocks of %zu bytes are on resident pages", resident, count,
            size);
}

static size_t thinned_bytes(void)
{
    struct heap_statistics heap;
    statistics_of_heap(&heap);
    return heap.arenas.thinned;
}

static size_t thinned_in_every_span(void)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const struct span *span = page_map_find(blocks[i]);
        bytes += span && span->base == blocks[i] ? thinned_bytes_of(span) : 0;
    }
    return bytes;
}

static void require_sound(void)
{
    REQUIRE(check_heap((struct caller){0}, MOMENT_VERIFY) == 0, "the verifier finds fault");
}

/* Takes the freed slots again, by calloc, and then frees everything. */
static void refill_and_clear(size_t size)
{
    for (size_t i = 0; i < count; i++) {
        if (!survives(i))
            blocks[i] = mcheck_calloc(1, size);
        char wanted = (char)(survives(i) ? i % 127 + 1 : 0);
        REQUIRE(blocks[i][0] == wanted && memcmp(blocks[i], blocks[i] + 1, size - 1) == 0,
                "block %zu of %zu bytes", i, size);
    }
    require_sound();
    for (size_t i = 0; i < count; i++)
        mcheck_free(blocks[i]);
}

static void trim_thins(void)
{
    static const size_t sizes[] = {SMALLEST, 1000, 4095, 17000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        scatter(sizes[i]);
        mcheck_trim(0);
        require_most_pages_gone(sizes[i]);
        REQUIRE(mcheck_mallinfo2().arena < PHASE_BYTES / 2, "%zu bytes count as held",
                mcheck_mallinfo2().arena);
        require_sound();
        refill_and_clear(sizes[i]);
        mcheck_trim(0);
    }
}

static void growth_thins(void)
{
    enum { OTHER_SIZE = 3000 };
    scatter(SMALLEST);
    for (size_t bytes = 0; bytes < PHASE_BYTES; bytes += OTHER_SIZE)
        REQUIRE(mcheck_malloc(OTHER_SIZE), "no memory");
    require_most_pages_gone(SMALLEST);
    struct heap_statistics heap;
    statistics_of_heap(&heap);
    REQUIRE(heap.arenas.peak < (size_t)PHASE_BYTES / 4 * 7, "the peak was %zu bytes", heap.arenas.peak);
    refill_and_clear(SMALLEST);
}

/* Taking thinned slots again is no reason to thin those that will be taken next. */
static void a_steady_heap_keeps_its_pages(void)
{
    enum { KEPT_SIZE = 1000, KEPT_BYTES = 2 << 20 };
    scatter(SMALLEST);
    for (size_t bytes = 0; bytes < KEPT_BYTES; bytes += KEPT_SIZE)
        REQUIRE(mcheck_malloc(KEPT_SIZE), "no memory");
    size_t thinned = thinned_bytes();
    REQUIRE(thinned > 0 && thinned < PHASE_BYTES / 4, "%zu bytes were thinned", thinned);
    for (size_t i = 0; i < count / 2; i++) {
        REQUIRE(mcheck_malloc(SMALLEST), "no memory");
        REQUIRE(i % 1000 != 0 || thinned_bytes() == thinned, "%zu bytes are thinned", thinned_bytes());
    }
}

/* The kernel empties the pages before a locked one, and only then refuses. */
static void a_refusal_leaves_the_poison_whole(void)
{
    report_set_handler(HANDLER_CALLBACK, note_finding);
    scatter(SMALLEST);
    for (size_t i = 0; i < 8; i++)
        REQUIRE(mlock(blocks[count / 2 + i * stride * 3 + i * stride / 8], 1) == 0, "cannot lock a page");
    mcheck_trim(0);
    require_sound();
    refill_and_clear(SMALLEST);
    REQUIRE(found.kind == FINDING_NONE, "kind %d", found.kind);
}

/* The program may have made a survivor's neighbours inaccessible with it. */
static void an_altered_span_is_left_alone(void)
{
    scatter(SMALLEST);
    char *survivor = blocks[count / 2 / stride * stride + stride / 2];
    block_note_altered(survivor, SMALLEST, false);
    mcheck_trim(0);
    REQUIRE(thinned_bytes() > 0 && thinned_bytes_of(page_map_span_of(survivor)) == 0, "it was thinned");
}

static void a_stale_write_is_found_first(void)
{
    report_set_handler(HANDLER_CALLBACK, note_finding);
    scatter(SMALLEST);
    char *stale = blocks[count / 2 / stride * stride];
    *stale = 0;
    mcheck_trim(0);
    REQUIRE(found.kind == FINDING_USE_AFTER_FREE && found.address == (uintptr_t)stale, "kind %d", found.kind);
}

static void misuse_of_thinned_slots_is_found(void)
{
    report_set_handler(HANDLER_CALLBACK, note_finding);
    scatter(SMALLEST);
    mcheck_trim(0);
    char *stale = blocks[count / 2 / stride * stride];
    stale[3] = 1;
    for (size_t i = 0; i < count && found.kind == FINDING_NONE; i++)
        REQUIRE(mcheck_malloc(SMALLEST), "no memory");
    REQUIRE(found.kind == FINDING_USE_AFTER_FREE && found.address == (uintptr_t)stale + 3 &&
                found.block.size == SMALLEST,
            "kind %d", found.kind);

    stale = blocks[count / 4 * 3 / stride * stride];
    mcheck_free(stale);
    REQUIRE(found.kind == FINDING_DOUBLE_FREE && found.block.size == SMALLEST && found.block.freed_at != 0,
            "kind %d", found.kind);
}

static void the_verifier_sees_a_write_to_a_thinned_slot(void)
{
    report_set_handler(HANDLER_CALLBACK, note_finding);
    scatter(SMALLEST);
    mcheck_trim(0);
    char *stale = blocks[count / 2 / stride * stride];
    *stale = 1;
    REQUIRE(check_heap((struct caller){0}, MOMENT_VERIFY) == 1 && found.kind == FINDING_USE_AFTER_FREE &&
                found.address == (uintptr_t)stale,
            "kind %d", found.kind);
}

static void a_thinned_slot_is_checked_before_its_span_goes(void)
{
    report_set_handler(HANDLER_CALLBACK, note_finding);
    scatter(SMALLEST);
    mcheck_trim(0);
    char *stale = blocks[count / 2 / stride * stride];
    *stale = 1;
    for (size_t i = 0; i < count; i++)
        if (survives(i))
            mcheck_free(blocks[i]);
    mcheck_trim(0);
    REQUIRE(found.kind == FINDING_USE_AFTER_FREE && found.address == (uintptr_t)stale, "kind %d", found.kind);
    REQUIRE(thinned_bytes() == thinned_in_every_span(), "%zu bytes count as thinned", thinned_bytes());
}

/* The slots are longer than a page, so the one before a survivor is thinned away but for its fence. */
static void an_underflow_outlasts_the_slot_before(void)
{
    enum { SIZE = 9000 };
    report_set_handler(HANDLER_CALLBACK, note_finding);
    scatter(SIZE);
    mcheck_trim(0);
    size_t victim = stride + stride / 2;
    while (blocks[victim] - blocks[victim - 1] != blocks[victim - 1] - blocks[victim - 2])
        victim += stride;
    blocks[victim][-1] = 0;
    for (size_t i = 0; i < count; i++)
        REQUIRE(mcheck_malloc(SIZE), "no memory");
    check_heap((struct caller){0}, MOMENT_VERIFY);
    REQUIRE(found.kind == FINDING_UNDERFLOW && found.block.address == (uintptr_t)blocks[victim], "kind %d",
            found.kind);
}

static void test_thinning(void **options)
{
    assert_passes_in_child(*options, trim_thins);
    assert_passes_in_child(*options, growth_thins);
    assert_passes_in_child(*options, a_steady_heap_keeps_its_pages);
    assert_passes_in_child(*options, a_refusal_leaves_the_poison_whole);
    assert_passes_in_child(*options, an_altered_span_is_left_alone);
    assert_passes_in_child(*options, a_stale_write_is_found_first);
    assert_passes_in_child(*options, misuse_of_thinned_slots_is_found);
    assert_passes_in_child(*options, the_verifier_sees_a_write_to_a_thinned_slot);
    assert_passes_in_child(*options, a_thinned_slot_is_checked_before_its_span_goes);
    assert_passes_in_child(*options, an_underflow_outlasts_the_slot_before);
}

static void poison_stays(void)
{
    scatter(SMALLEST);
    mcheck_trim(0);
    const char *stale = blocks[count / 2 / stride * stride];
    REQUIRE(thinned_bytes() == 0 && memcmp(stale, root.patterns.poison, PATTERN_SIZE) == 0, "it was thinned");
}

static void test_no_thinning(void **options)
{
    assert_passes_in_child(*options, poison_stays);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE_WITH_OPTIONS(test_thinning, "level=fast,seed=1,sample_rate=0"),
        CASE_WITH_OPTIONS(test_no_thinning, "level=full,seed=2,guard_effort=0,quarantine_size_mb=1"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
