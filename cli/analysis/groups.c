#include "cli/analysis/groups.h"

#include "cli/analysis/reach/retained.h"
#include "cli/base/order.h"
#include "cli/base/progress.h"
#include "libmcheck/rt/base.h"

#include <inttypes.h>

const char *const grouping_names[GROUPINGS] = {"site", "size", "type", "context", "root", "retained"};

/* Blocks are first added up by a code that is cheap to get (a stack number, a size, or an interned name's
 * address), and each code is named once. */
struct tally {
    uint64_t code;
    uint64_t blocks, bytes;
    uint64_t new_blocks, new_bytes;
    uint32_t sample;
};

struct call_tree *heap_call_tree_new(void)
{
    static const struct measure measures[] = {
        [MEASURE_BLOCKS] = {"inuse_objects", "count"},
        [MEASURE_BYTES] = {"inuse_space", "bytes"},
    };
    return call_tree_new(measures, G_N_ELEMENTS(measures));
}

static uint64_t code_of(struct survey *survey, enum grouping by, uint32_t block)
{
    const struct blocks *blocks = &survey->heap->blocks;
    switch (by) {
    case BY_SITE:
        return blocks_site(blocks, block);
    case BY_SIZE:
        return blocks_size(blocks, block);
    case BY_CONTEXT:
        return blocks->contexts ? blocks->contexts[block] : 0;
    default:
        return GPOINTER_TO_SIZE(types_name(survey->types, block));
    }
}

static char *key_of(struct survey *survey, enum grouping by, uint64_t code)
{
    switch (by) {
    case BY_SITE:
        return g_strdup(sites_name(survey->sites, (uint32_t)code));
    case BY_SIZE:
        return g_strdup_printf("%" PRIu64, code);
    case BY_CONTEXT:
        return g_strdup(code != 0 ? survey_context_name(survey, (uint32_t)code) : "(no context)");
    default:
        return g_strdup(GSIZE_TO_POINTER(code));
    }
}

static int heaviest_first(const void *left, const void *right)
{
    const struct tally *a = *(struct tally *const *)left, *b = *(struct tally *const *)right;
    return COMPARE(b->new_bytes, a->new_bytes);
}

static bool existed(const struct blocks *earlier, uint64_t address, uint64_t size)
{
    uint32_t block = earlier ? blocks_find(earlier, address) : NO_BLOCK;
    return block != NO_BLOCK && blocks_is_live(earlier, block) && earlier->addresses[block] == address &&
           blocks_size(earlier, block) == size;
}

static GPtrArray *count_blocks(struct survey *survey, enum grouping by, const struct blocks *earlier)
{
    const struct blocks *blocks = &survey->heap->blocks;
    g_auto(Progress) progress = progress_start("Adding up blocks", blocks->count);
    g_autoptr(GHashTable) by_code = g_hash_table_new(NULL, NULL);
    GPtrArray *tallies = g_ptr_array_new_with_free_func(g_free);
    struct tally *tally = NULL;
    for (uint32_t block = 0; block < blocks->count; block++) {
        if (block % BLOCKS_A_STEP == 0)
            progress_update(&progress, block);
        if (!blocks_is_live(blocks, block))
            continue;
        uint64_t code = code_of(survey, by, block);
        if (!tally || tally->code != code)
            tally = g_hash_table_lookup(by_code, GSIZE_TO_POINTER(code));
        if (!tally) {
            tally = g_new(struct tally, 1);
            *tally = (struct tally){.code = code, .sample = block};
            g_ptr_array_add(tallies, tally);
            g_hash_table_insert(by_code, GSIZE_TO_POINTER(code), tally);
        }
        uint64_t size = blocks_size(blocks, block);
        tally->blocks++;
        tally->bytes += size;
        if (existed(earlier, blocks->addresses[block], size))
            continue;
        /* A late block is more typical of a group than its first, which was made at start-up. */
        if (is_power_of_two(++tally->new_blocks))
            tally->sample = block;
        tally->new_bytes += size;
    }
    g_ptr_array_sort(tallies, heaviest_first);
    return tallies;
}

struct rows *group_blocks(struct survey *survey, const struct group_request *request, GError **error)
{
    enum grouping by = request->by;
    struct call_tree *tree = request->tree;
    if (by == BY_ROOT || by == BY_RETAINED)
        return retained_rows(survey, request, error);

    g_autoptr(GPtrArray) tallies = count_blocks(survey, by, request->earlier);
    struct rows *rows = rows_new();
    for (size_t i = 0; i < tallies->len; i++) {
        const struct tally *tally = tallies->pdata[i];
        const struct call_stack *stack =
            by == BY_SITE ? sites_stack(survey->sites, (uint32_t)tally->code) : NULL;
        g_autofree char *key = key_of(survey, by, tally->code);
        struct row *row = rows_add(rows, key, (int64_t)tally->blocks, (int64_t)tally->bytes);
        if (row->sample == 0) {
            row->sample = survey->heap->blocks.addresses[tally->sample];
            row->stack = stack ? call_stack_copy(stack) : (struct call_stack){0};
        }
        if (tree)
            call_tree_add(tree,
                          stack ? call_tree_stack(tree, stack)
                                : call_tree_child(tree, CALL_TREE_ROOT, key, NULL, 0),
                          (uint64_t[]){[MEASURE_BLOCKS] = tally->blocks, [MEASURE_BYTES] = tally->bytes});
    }
    return rows;
}
