/* heapward blocks: every block that passes some filters. */
#include "cli/cmd/heap_flags.h"
#include "cli/output/heap/block_list.h"
#include "cli/output/heap/heap_report.h"

struct filter_flags {
    const char *state, *size, *min_size, *max_size, *from, *to, *arena, *site, *context, *text, *limit;
    gboolean count_only;
};

static bool parse_filter(const struct filter_flags *flags, struct block_filter *filter, GError **error)
{
    static const char *const states[] = {"live", "free"};
    unsigned state = 0;
    bool wants_pool = g_strcmp0(flags->arena, "pool") == 0;
    uint64_t arena = wants_pool ? THE_POOL : ANY_ARENA;
    *filter = (struct block_filter){.max_size = UINT64_MAX,
                                    .to = UINT64_MAX,

                                    .site = flags->site,
                                    .context = flags->context,
                                    .text = flags->text};
    if (flags->size && (flags->min_size || flags->max_size))
        return fail(error, "give --size, or --min-size and --max-size, but not both");
    if (!parse_choice("state", flags->state, states, G_N_ELEMENTS(states), &state, error) ||
        !parse_size("size", flags->size, &filter->min_size, error) ||
        !parse_size("size", flags->size, &filter->max_size, error) ||
        !parse_size("min-size", flags->min_size, &filter->min_size, error) ||
        !parse_size("max-size", flags->max_size, &filter->max_size, error) ||
        !parse_address(flags->from, &filter->from, error) || !parse_address(flags->to, &filter->to, error) ||
        !parse_count("arena", wants_pool ? NULL : flags->arena, 0, NO_ARENA - 1, &arena, error) ||
        !parse_limit(flags->limit, &filter->limit, error))
        return false;
    filter->state = !flags->state ? BLOCK_NONE : state == 0 ? BLOCK_LIVE : BLOCK_FREE;
    filter->arena = (uint32_t)arena;
    if (flags->count_only || filter->limit == 0)
        filter->limit = flags->count_only ? 0 : UINT64_MAX;
    if (filter->min_size > filter->max_size || filter->from > filter->to)
        return fail(error, "no block can match: a lower bound is above its upper one");
    return true;
}

static bool filter_suits(const struct block_filter *filter, const struct heap_model *heap, GError **error)
{
    bool lacks_sites = filter->site && !heap->allocator->records_stacks;
    if (lacks_sites || (filter->context && !heap->allocator->has_contexts))
        return fail(
            error, "%s: %s records no %s; run the program on libmcheck, or look for contents with --contains",
            heap->target->name, heap->allocator->name, lacks_sites ? "sites" : "memory contexts");
    return true;
}

static int run(struct invocation *invocation, GError **error)
{
    struct filter_flags given = {0};
    const GOptionEntry own_flags[] = {
        {"state", 0, 0, G_OPTION_ARG_STRING, &given.state, "Only live blocks, or only free ones",
         "live|free"},
        {"size", 0, 0, G_OPTION_ARG_STRING, &given.size, "Only blocks of this size", "SIZE"},
        {"min-size", 0, 0, G_OPTION_ARG_STRING, &given.min_size, "Only blocks of this size or more", "SIZE"},
        {"max-size", 0, 0, G_OPTION_ARG_STRING, &given.max_size, "Only blocks of this size or less", "SIZE"},
        {"from", 0, 0, G_OPTION_ARG_STRING, &given.from, "Only blocks that end above this address",
         "ADDRESS"},
        {"to", 0, 0, G_OPTION_ARG_STRING, &given.to, "Only blocks that start below this address", "ADDRESS"},
        {"arena", 0, 0, G_OPTION_ARG_STRING, &given.arena, "Only this arena's blocks", "ID|pool"},
        {"site", 0, 0, G_OPTION_ARG_FILENAME, &given.site,
         "Only blocks allocated under this function, file or module", "TEXT"},
        {"context", 0, 0, G_OPTION_ARG_FILENAME, &given.context, "Only this memory context's blocks", "NAME"},
        {"contains", 0, 0, G_OPTION_ARG_FILENAME, &given.text, "Only blocks that hold this text", "TEXT"},
        {"limit", 'n', 0, G_OPTION_ARG_STRING, &given.limit,
         "List the first N, and count the rest; 0 lists all", "N"},
        {"count", 'c', 0, G_OPTION_ARG_NONE, &given.count_only, "List none, and only count them", NULL},
        {0},
    };
    struct heap_flags flags;
    struct block_filter filter;
    if (!heap_flags_parse(&flags, invocation, own_flags, 0, error) || !parse_filter(&given, &filter, error))
        return STATUS_ERROR;
    g_autoptr(Target) target = target_open(&flags.source, error);
    g_autoptr(Heap) heap = target ? heap_read(target, HEAP_BLOCKS, error) : NULL;
    if (!heap || !filter_suits(&filter, heap, error))
        return STATUS_ERROR;

    struct block_selection selection = blocks_select(heap, &filter);
    if (flags.json) {
        print_block_list_json(stdout, heap, &selection);
    } else {
        print_block_list(stdout, heap, &selection);
        fflush(stdout);
        print_heap_caveats(stderr, heap);
    }
    g_array_unref(selection.indices);
    return STATUS_OK;
}

const struct command command_blocks = {
    .name = "blocks",
    .operands = "HEAP",
    .summary = "List the blocks of a heap",
    .examples = "  heapward blocks core --state live --min-size 1M\n"
                "  heapward blocks core --site parse_request --limit 20\n"
                "  heapward blocks --pid 4242 --contains 'SELECT ' --format json\n",
    .run = run,
};
