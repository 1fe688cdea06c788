#include "fuzz/heap/space.h"

#include "fuzz/model/shadow.h"
#include "fuzz/require.h"
#include "libmcheck/rt/os/kernel.h"
#include "libmcheck/rt/os/os.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REGION_SIZE (16 * GIB)

enum { MOST_RANGES = 1 << 16 };

long __real_kernel_call(long number, long a, long b, long c, long d, long e, long f);

/* What is mapped, in address order.  No two ranges touch. */
static struct range {
    uintptr_t start, end;
} ranges[MOST_RANGES];
static size_t range_count, mapped_bytes, most_bytes;

/* Far below the program, and so far from wherever the kernel puts things. */
static uintptr_t region_start(void)
{
    return max_size((size_t)1 << floor_log2((uintptr_t)&range_count) >> 1, REGION_SIZE);
}

bool space_holds(uintptr_t address)
{
    return address - region_start() < REGION_SIZE;
}

void space_reset(size_t limit)
{
    munmap((void *)region_start(), REGION_SIZE);
    range_count = mapped_bytes = 0;
    most_bytes = limit;
}

/* The first range that ends after the address. */
static size_t index_of(uintptr_t address)
{
    size_t index = 0;
    while (index < range_count && ranges[index].end <= address)
        index++;
    return index;
}

/* Puts `count` ranges in place of those from `first` to `limit`. */
static void splice_ranges(size_t first, size_t limit, const struct range *with, size_t count)
{
    REQUIRE(range_count + count < MOST_RANGES, "the allocator has too many mappings");
    memmove(&ranges[first + count], &ranges[limit], (range_count - limit) * sizeof *ranges);
    memcpy(&ranges[first], with, count * sizeof *ranges);
    range_count = range_count - (limit - first) + count;
}

static void note_mapped(uintptr_t start, size_t length)
{
    struct range joined = {start, start + length};
    size_t first = index_of(start), limit = first;
    if (first > 0 && ranges[first - 1].end == start)
        joined.start = ranges[--first].start;
    if (limit < range_count && ranges[limit].start == joined.end)
        joined.end = ranges[limit++].end;
    splice_ranges(first, limit, &joined, 1);
    mapped_bytes += length;
}

static void note_unmapped(uintptr_t start, size_t length)
{
    size_t index = index_of(start), count = 0;
    struct range left[2];
    if (ranges[index].start < start)
        left[count++] = (struct range){ranges[index].start, start};
    if (start + length < ranges[index].end)
        left[count++] = (struct range){start + length, ranges[index].end};
    splice_ranges(index, index + 1, left, count);
    mapped_bytes -= length;
}

enum effect { HARMLESS, FORBIDS_WRITES, DISCARDS };

static void require_own(uintptr_t start, size_t length, enum effect effect)
{
    size_t index = index_of(start);
    REQUIRE(is_aligned(start, (size_t)getpagesize()) && index < range_count && ranges[index].start <= start &&
                length <= ranges[index].end - start,
            "the allocator has not mapped the %zu bytes at 0x%lx", length, start);
    const struct shadow_block *live = effect != HARMLESS ? shadow_find((void *)start, length) : NULL;
    /* A guarded block of no bytes has the address of its guard page. */
    REQUIRE(!live || (effect == FORBIDS_WRITES && live->size == 0 && (uintptr_t)live->address == start &&
                      length == (size_t)getpagesize()),
            "the %zu bytes at 0x%lx hold the live block at %p", length, start, live->address);
}

/* 0 if there is none. */
static uintptr_t first_gap(size_t length)
{
    uintptr_t start = region_start();
    for (size_t i = 0; i < range_count && ranges[i].start - start < length; i++)
        start = ranges[i].end;
    return length <= region_start() + REGION_SIZE - start ? start : 0;
}

/* `start` is 0, or that of a gap. */
static long map_in_gap(uintptr_t start, size_t length, long protection, long flags)
{
    if (length > most_bytes - mapped_bytes || start == 0)
        return -ENOMEM;
    long result = __real_kernel_call(SYS_mmap, (long)start, (long)length, protection,
                                     flags | MAP_FIXED_NOREPLACE, -1, 0);
    REQUIRE(result == (long)start || result == -ENOMEM, "mmap at 0x%lx gave %ld", start, result);
    if (!kernel_failed(result))
        note_mapped(start, length);
    return result;
}

/* As the kernel does: in place if there is room, and else anywhere. */
static long remap(uintptr_t start, size_t length, size_t new_length)
{
    require_own(start, length, DISCARDS);
    if (excess_over(new_length, length) > most_bytes - mapped_bytes)
        return -ENOMEM;
    long result = -ENOMEM;
    if (new_length <= region_start() + REGION_SIZE - start)
        result = __real_kernel_call(SYS_mremap, (long)start, (long)length, (long)new_length, 0, 0, 0);
    uintptr_t target = first_gap(new_length);
    if (result == -ENOMEM && target != 0)
        result = __real_kernel_call(SYS_mremap, (long)start, (long)length, (long)new_length,
                                    MREMAP_MAYMOVE | MREMAP_FIXED, (long)target, 0);
    if (!kernel_failed(result)) {
        note_unmapped(start, length);
        note_mapped((uintptr_t)result, new_length);
    }
    return result;
}

static bool advice_discards(long advice)
{
    return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_GUARD_INSTALL;
}

/* The allocator cannot tell whether the kernel took this advice, and taking it is slow. */
static bool advice_is_unseen(long advice)
{
    return advice == MADV_DONTDUMP || advice == MADV_DODUMP || advice == MADV_HUGEPAGE ||
           advice == MADV_NOHUGEPAGE || advice == MADV_COLLAPSE;
}

long space_call(long number, long a, long b, long c, long d, long e, long f)
{
    uintptr_t start = (uintptr_t)a;
    size_t page = (size_t)getpagesize(), length = align_up((size_t)b, page); /* as the kernel does */
    if (number == SYS_mmap && !(d & MAP_FIXED))
        return map_in_gap(start ?: first_gap(length), length, c, d);
    if (number == SYS_mremap)
        return remap(start, length, align_up((size_t)c, page));
    if (number == SYS_mprotect)
        require_own(start, length, c & PROT_WRITE ? HARMLESS : FORBIDS_WRITES);
    else
        require_own(start, length, number != SYS_madvise || advice_discards(c) ? DISCARDS : HARMLESS);
    if (number == SYS_madvise && advice_is_unseen(c))
        return 0;
    long result = __real_kernel_call(number, a, b, c, d, e, f);
    if (number == SYS_munmap && result == 0)
        note_unmapped(start, length);
    return result;
}
