/* Spans that a few survivors keep in use: their free pages go back, and no check is lost with them. */
#include "fuzz/require.h"
#include "libmcheck/api/extras.h"
#include "libmcheck/api/malloc.h"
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
    refill_and_clear(SMALLEST);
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
    enum { OTHER_SIZE = 3000, QUARANTINE_BYTES = 2 << 20 };
    report_set_handler(HANDLER_CALLBACK, note_finding);
    scatter(SMALLEST);
    mcheck_trim(0);
    char *stale = blocks[count / 2 / stride * stride];
    *stale = 1;
    for (size_t i = 0; i < count; i++)
        if (survives(i))
            mcheck_free(blocks[i]);
    for (size_t bytes = 0; bytes < QUARANTINE_BYTES; bytes += OTHER_SIZE)
        mcheck_free(mcheck_malloc(OTHER_SIZE));
    mcheck_trim(0);
    REQUIRE(found.kind == FINDING_USE_AFTER_FREE && found.address == (uintptr_t)stale, "kind %d", found.kind);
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
    assert_passes_in_child(*options, a_stale_write_is_found_first);
    assert_passes_in_child(*options, misuse_of_thinned_slots_is_found);
    assert_passes_in_child(*options, the_verifier_sees_a_write_to_a_thinned_slot);
    assert_passes_in_child(*options, a_thinned_slot_is_checked_before_its_span_goes);
    assert_passes_in_child(*options, an_underflow_outlasts_the_slot_before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE_WITH_OPTIONS(test_thinning, "level=fast,seed=1,sample_rate=0"),
        CASE_WITH_OPTIONS(test_thinning, "level=full,seed=2,guard_effort=0,quarantine_size_mb=1"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
