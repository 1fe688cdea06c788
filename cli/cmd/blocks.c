#include "cli/cmd/heap_flags.h"
#include "cli/output/block_list.h"
#include "cli/output/heap_report.h"

typedef struct filter_flags {
    char *state, *size, *min_size, *max_size, *from, *to, *arena, *site, *context, *text, *limit;
    gboolean count_only;
} FilterFlags;

static void filter_flags_clear(struct filter_flags *flags)
{
    char *values[] = {flags->state, flags->size, flags->min_size, flags->max_size, flags->from, flags->to,
                      flags->arena, flags->site, flags->context,  flags->text,     flags->limit};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        g_free(values[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FilterFlags, filter_flags_clear)

/* Leaves `*value` alone if the flag was not given. */
static bool parse_number(const char *flag, const char *text, uint64_t most, uint64_t *value, GError **error)
{
    guint64 number;
    if (!text)
        return true;
    if (!g_ascii_string_to_unsigned(text, 10, 0, most, &number, NULL))
        return fail(error, "--%s takes a whole number, not '%s'", flag, text);
    *value = number;
    return true;
}

static bool parse_size(const char *flag, const char *text, uint64_t *size, GError **error)
{
    static const char units[] = "KMG";
    if (!text)
        return true;
    size_t digits = strspn(text, "0123456789");
    const char *unit =
        text[digits] && !text[digits + 1] ? strchr(units, g_ascii_toupper(text[digits])) : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    g_autofree char *number = unit ? g_strndup(text, digits) : g_strdup(text);
    if (!parse_number(flag, number, UINT64_MAX >> shift, size, NULL))
        return fail(error, "--%s takes a size such as 48, 4K or 1M, not '%s'", flag, text);
    *size <<= shift;
    return true;
}

static bool parse_filter(const struct filter_flags *flags, struct block_filter *filter, GError **error)
{
    uint64_t arena = ANY_ARENA;
    *filter = (struct block_filter){.max_size = UINT64_MAX,
                                    .to = UINT64_MAX,

                                    .site = flags->site,
                                    .context = flags->context,
                                    .text = flags->text};
    if (g_strcmp0(flags->state, "live") == 0)
        filter->state = BLOCK_LIVE;
    else if (g_strcmp0(flags->state, "free") == 0)
        filter->state = BLOCK_FREE;
    else if (flags->state)
        return fail(error, "--state is live or free, not '%s'", flags->state);
    if (flags->size && (flags->min_size || flags->max_size))
        return fail(error, "give --size, or --min-size and --max-size, but not both");
    if (!parse_size("size", flags->size, &filter->min_size, error) ||
        !parse_size("size", flags->size, &filter->max_size, error) ||
        !parse_size("min-size", flags->min_size, &filter->min_size, error) ||
        !parse_size("max-size", flags->max_size, &filter->max_size, error) ||
        (flags->from && !parse_address(flags->from, &filter->from, error)) ||
        (flags->to && !parse_address(flags->to, &filter->to, error)) ||
        !parse_number("arena", flags->arena, NO_ARENA - 1, &arena, error) ||
        !parse_number("limit", flags->limit, UINT64_MAX, &filter->limit, error))
        return false;
    filter->arena = (uint32_t)arena;
    if (flags->count_only || filter->limit == 0)
        filter->limit = flags->count_only ? 0 : UINT64_MAX;
    if (filter->min_size > filter->max_size || filter->from > filter->to)
        return fail(error, "no block can match: a lower bound is above its upper one");
    return true;
}

static bool filter_suits(const struct block_filter *filter, const struct heap_model *heap, GError **error)
{
    if (heap->allocator == ALLOCATOR_GLIBC && (filter->site || filter->context))
        return fail(
            error,
            "%s: glibc records no %s; run the program on libmcheck, or look for contents with --contains",
            heap->target->name, filter->site ? "sites" : "memory contexts");
    return true;
}

static int run(const struct command *command, int argc G_GNUC_UNUSED, char **argv)
{
    g_auto(FilterFlags) given = {0};
    const GOptionEntry own_flags[] = {
        {"state", 0, 0, G_OPTION_ARG_STRING, &given.state, "Only live blocks, or only free ones",
         "live|free"},
        {"size", 0, 0, G_OPTION_ARG_STRING, &given.size, "Only blocks of this size", "SIZE"},
        {"min-size", 0, 0, G_OPTION_ARG_STRING, &given.min_size, "Only blocks of this size or more", "SIZE"},
        {"max-size", 0, 0, G_OPTION_ARG_STRING, &given.max_size, "Only blocks of this size or less", "SIZE"},
        {"from", 0, 0, G_OPTION_ARG_STRING, &given.from, "Only blocks that end above this address",
         "ADDRESS"},
        {"to", 0, 0, G_OPTION_ARG_STRING, &given.to, "Only blocks that start below this address", "ADDRESS"},
        {"arena", 0, 0, G_OPTION_ARG_STRING, &given.arena, "Only this arena's blocks", "ID"},
        {"site", 0, 0, G_OPTION_ARG_FILENAME, &given.site,
         "Only blocks allocated under this function, file or module", "TEXT"},
        {"context", 0, 0, G_OPTION_ARG_FILENAME, &given.context, "Only this memory context's blocks", "NAME"},
        {"contains", 0, 0, G_OPTION_ARG_FILENAME, &given.text, "Only blocks that hold this text", "TEXT"},
        {"limit", 'n', 0, G_OPTION_ARG_STRING, &given.limit,
         "List the first N, and count the rest; 0 lists all", "N"},
        {"count", 'c', 0, G_OPTION_ARG_NONE, &given.count_only, "List none, and only count them", NULL},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_auto(HeapFlags) flags = {0};
    g_autoptr(Target) target = NULL;
    g_autoptr(Heap) heap = NULL;
    struct block_filter filter;
    if (!heap_flags_parse(&flags, command, argv, own_flags, 0, &error) ||
        !parse_filter(&given, &filter, &error) || !(target = target_open(&flags.source, &error)) ||
        !(heap = heap_read(target, HEAP_BLOCKS, &error)) || !filter_suits(&filter, heap, &error))
        return command_failed(command, error);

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
