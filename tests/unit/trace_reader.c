/* The trace reader on made-up events, and on every way to cut or damage a real trace. */
#include "cli/analysis/profile/profile.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static struct profile *profile_bytes(const void *bytes, size_t size)
{
    int descriptor = memfd_create("trace", 0);
    assert_int_equal(write(descriptor, bytes, size), size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    struct trace *trace = trace_open(path, NULL);
    close(descriptor);
    return trace ? profile_new(trace, symbols_new(NULL, NULL), wrappers_new(NULL)) : NULL;
}

static void numbers_survive_packing(void **state)
{
    for (unsigned bit = 0; bit < 64; bit++) {
        const uint64_t power = (uint64_t)1 << bit, numbers[] = {power, power - 1, -power, power + 17};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            uint64_t packed = trace_pack_distance(numbers[i]);
            const uint8_t *at = (const uint8_t *)&packed;
            assert_int_equal(trace_unpack_distance(record_number(&at, trace_width(trace_width_code(packed)))),
                             numbers[i]);
            at = (const uint8_t *)&numbers[i];
            assert_int_equal(record_number(&at, 1u << trace_size_code(numbers[i])), numbers[i]);
        }
    }
}

struct small_chunk {
    struct trace_chunk header;
    uint8_t records[48];
};

/* Both threads have the same time, and the one that frees comes first in the file. */
static void equal_times_are_ordered_by_sense(void **state)
{
    struct small_chunk chunks[] = {
        {.header = {.kind = TRACE_CHUNK_PROCESS}},
        {{.kind = TRACE_CHUNK_EVENTS, .stream = 1}, {TRACE_TAG_RELEASE | 1, 2}},
        {{.kind = TRACE_CHUNK_EVENTS, .stream = 2}, {TRACE_TAG_ALLOCATION | 1, 2, 99}},
    };
    for (size_t i = 0; i < COUNT_OF(chunks); i++) {
        memcpy(chunks[i].header.magic, TRACE_MAGIC, sizeof chunks[i].header.magic);
        chunks[i].header.version = TRACE_VERSION;
        chunks[i].header.size = sizeof chunks[i];
    }
    g_autoptr(Profile) profile = profile_bytes(chunks, sizeof chunks);
    assert_true(profile->complete);
    assert_int_equal(profile->frees, 1);
    assert_int_equal(profile->totals[PROFILE_PEAK].bytes, 99);
    assert_int_equal(profile->totals[PROFILE_UNFREED].blocks, 0);
}

static char *read_sample(size_t *size)
{
    g_autofree char *path = g_build_filename(getenv("SOURCE_DIR"), "tests/trace/version1.trace", NULL);
    char *bytes;
    assert_true(g_file_get_contents(path, &bytes, size, NULL));
    return bytes;
}

static void every_cut_is_reported(void **state)
{
    size_t size;
    g_autofree char *bytes = read_sample(&size);
    uint64_t most = 0;
    for (size_t kept = 0; kept < size; kept++) {
        g_autoptr(Profile) profile = profile_bytes(bytes, kept);
        if (!profile)
            continue;
        assert_false(profile->complete);
        assert_true(profile->events >= most);
        most = profile->events;
    }
    g_autoptr(Profile) whole = profile_bytes(bytes, size);
    assert_true(whole->complete);
    assert_int_equal(whole->events, most);
}

static void damage_is_reported_or_harmless(void **state)
{
    size_t size;
    g_autofree char *bytes = read_sample(&size);
    g_autoptr(Profile) whole = profile_bytes(bytes, size);
    for (size_t at = 0; at < size; at++) {
        bytes[at] ^= (char)(1 << at % 8);
        g_autoptr(Profile) profile = profile_bytes(bytes, size);
        bytes[at] ^= (char)(1 << at % 8);
        if (profile && profile->complete)
            assert_memory_equal(profile->totals, whole->totals, sizeof whole->totals);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_survive_packing),
        cmocka_unit_test(equal_times_are_ordered_by_sense),
        cmocka_unit_test(every_cut_is_reported),
        cmocka_unit_test(damage_is_reported_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
