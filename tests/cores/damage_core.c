/* Reads a core again and again, each time with other words changed, and checks that whatever comes back
 * keeps the model's promises.  usage: damage_core CORE ROUNDS [SEED].  Prints how the rounds ended. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/heaps/resolve.h"
#include "cli/target/target.h"

enum { MOST_CHANGES = 24, STACKS_TRIED = 8 };

struct change {
    size_t index;
    uint64_t old;
};

static void check_model(const struct heap_model *heap)
{
    const struct blocks *blocks = &heap->blocks;
    for (uint32_t i = 0; i < blocks->count; i++) {
        g_assert_cmpuint(blocks_find(blocks, blocks->addresses[i]), ==, i);
        g_assert_true(i == 0 ||
                      blocks->addresses[i - 1] + blocks_size(blocks, i - 1) <= blocks->addresses[i]);
    }
    for (guint i = 0; i < heap->regions->len; i++) {
        const struct heap_region *region = &g_array_index(heap->regions, struct heap_region, i);
        g_assert_true(region->start <= region->end && (i == 0 || region[-1].end <= region->start));
    }
    for (guint i = 1; i < heap->owned->len; i++)
        g_assert_true(g_array_index(heap->owned, struct range, i - 1).end <
                      g_array_index(heap->owned, struct range, i).start);
    AUTO_CALL_STACK stack = {0};
    for (uint32_t i = 0; i < MIN(blocks->count, STACKS_TRIED); i++)
        heap_resolve_stack(heap, blocks_site(blocks, i), &stack);
    g_assert_true(heap->complete == (heap->gaps->len == 0));
}

/* Most of a core is zeros or the program's filler; records are the words that differ from the one before. */
static GArray *find_records(const uint64_t *words, size_t count)
{
    GArray *indices = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 1; i < count; i++)
        if (words[i] != words[i - 1])
            g_array_append_val(indices, i);
    return indices;
}

static size_t pick(GRand *random, const GArray *indices)
{
    return g_array_index(indices, size_t, g_rand_int_range(random, 0, (gint32)indices->len));
}

static uint64_t spoil(GRand *random, uint64_t word, uint64_t other)
{
    const uint64_t choices[] = {
        0,         UINT64_MAX,  other, word ^ UINT64_C(1) << g_rand_int_range(random, 0, 64),  word + 16,
        word - 16, word + 4096, -word, (uint64_t)g_rand_int(random) << 32 | g_rand_int(random)};
    return choices[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))];
}

int main(int argc, char **argv)
{
    g_autofree char *bytes = NULL;
    size_t size;
    if (argc < 3 || !g_file_get_contents(argv[1], &bytes, &size, NULL))
        return 2;
    uint64_t *words = (uint64_t *)(void *)bytes;
    g_autoptr(GArray) records = find_records(words, size / sizeof *words);
    g_autoptr(GRand) random = g_rand_new_with_seed(argc > 3 ? (guint32)atoi(argv[3]) : 1);
    unsigned refused = 0, damaged = 0, sound = 0;
    for (int round = atoi(argv[2]); round > 0; round--) {
        struct change changes[MOST_CHANGES];
        int count = g_rand_int_range(random, 1, MOST_CHANGES);
        for (int i = 0; i < count; i++) {
            size_t index = pick(random, records);
            changes[i] = (struct change){index, words[index]};
            words[index] = spoil(random, words[index], words[pick(random, records)]);
        }
        {
            size_t length = round % 4 == 0 ? pick(random, records) * sizeof *words : size;
            g_autoptr(Target) target = target_open_bytes(bytes, length, NULL);
            g_autoptr(Heap) heap = target ? heap_read(target, HEAP_BLOCKS | HEAP_FINDINGS, NULL) : NULL;
            if (heap)
                check_model(heap);
            ++*(!heap ? &refused : heap->findings->len > 0 ? &damaged : &sound);
        }
        while (count-- > 0)
            words[changes[count].index] = changes[count].old;
    }
    printf("{\"refused\": %u, \"damaged\": %u, \"sound\": %u}\n", refused, damaged, sound);
    return 0;
}
