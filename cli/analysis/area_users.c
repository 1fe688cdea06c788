#include "cli/analysis/area_users.h"

#include "cli/analysis/contents.h"
#include "cli/analysis/sites.h"
#include "cli/analysis/types.h"
#include "cli/base/path.h"
#include "cli/target/symbols/demangle.h"

enum {
    SMALLEST_AREA = 128 << 10,
    /* The heap is searched only if the areas are at least this fraction of it, since that takes a whole pass.
     */
    HEAP_FRACTION = 20,
};

/* Memory to find pointers into.  Several ranges may share a table of struct area_user, by name. */
struct goal {
    uint64_t start, end;
    GHashTable *users;
};

struct search {
    const struct target *target;
    const GArray *goals; /* of struct goal, by address */
    uint64_t lowest, extent;
};

static const struct goal *goal_of(const struct search *search, uint64_t word)
{
    return word - search->lowest < search->extent ? RANGE_AT(search->goals, struct goal, word) : NULL;
}

static struct area_user *user_named(GHashTable *users, enum user_kind kind, const char *name, uint64_t sample)
{
    struct area_user *user = g_hash_table_lookup(users, name);
    if (!user) {
        user = g_new(struct area_user, 1);
        *user = (struct area_user){kind, name, .sample = sample};
        g_hash_table_insert(users, (void *)name, user);
    }
    return user;
}

/* Interned.  Variables without symbols go by their module. */
static const char *name_variable(const struct target *target, const struct area *area, uint64_t address)
{
    struct global global;
    if (target_global_at(target, address, &global))
        return demangle_symbol(global.name);
    g_autofree char *name = g_strconcat("the data of ", path_last_part(area->name), NULL);
    return g_intern_string(name);
}

static void search_area(const struct search *search, const struct area *area)
{
    struct word_runs runs = {.target = search->target};
    for (word_runs_over(&runs, area->start, area->end); word_runs_next(&runs);) {
        for (size_t i = 0; i < runs.count; i++) {
            const struct goal *goal = goal_of(search, runs.words[i]);
            uint64_t address = word_runs_address(&runs, i);
            if (goal && area->kind == AREA_FILE)
                user_named(goal->users, USER_GLOBAL, name_variable(search->target, area, address), address)
                    ->pointers++;
            else if (goal && target_stack_owner(search->target, address))
                user_named(goal->users, USER_STACK, area->name, address)->pointers++;
        }
    }
}

/* `counts` has the number of the block's pointers, by table of users. */
static void credit_block(GHashTable *counts, const char *name, uint64_t address)
{
    GHashTableIter next;
    void *users, *count;
    for (g_hash_table_iter_init(&next, counts); g_hash_table_iter_next(&next, &users, &count);
         g_hash_table_iter_remove(&next)) {
        struct area_user *user = user_named(users, USER_BLOCKS, name, address);
        user->blocks++;
        user->pointers += GPOINTER_TO_SIZE(count);
        if (GPOINTER_TO_SIZE(count) > user->sample_pointers) {
            user->sample = address;
            user->sample_pointers = GPOINTER_TO_SIZE(count);
        }
    }
}

static void search_blocks(const struct search *search, const struct heap_model *heap)
{
    const struct blocks *blocks = &heap->blocks;
    g_autoptr(Wrappers) wrappers = wrappers_new(NULL);
    struct sites *sites = sites_new(heap, wrappers);
    struct types *types = types_new(heap);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    struct word_runs runs = {.target = search->target};
    for (uint32_t block = 0; block < blocks->count; block++) {
        if (!blocks_is_live(blocks, block))
            continue;
        for (word_runs_over_block(&runs, blocks, block); word_runs_next(&runs);) {
            for (size_t i = 0; i < runs.count; i++) {
                const struct goal *goal = goal_of(search, runs.words[i]);
                if (goal)
                    g_hash_table_insert(
                        counts, goal->users,
                        GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, goal->users)) + 1));
            }
        }
        uint32_t site = blocks_site(blocks, block);
        if (g_hash_table_size(counts) > 0)
            credit_block(counts, site != 0 ? sites_name(sites, site) : types_name(types, block),
                         blocks->addresses[block]);
    }
    types_free(types);
    sites_free(sites);
}

static void search_all(const struct heap_model *heap, const struct mappings *mappings, const GArray *goals)
{
    if (goals->len == 0)
        return;
    uint64_t lowest = g_array_index(goals, struct goal, 0).start;
    struct search search = {heap->target, goals, lowest,
                            g_array_index(goals, struct goal, goals->len - 1).end - lowest};
    for (guint i = 0; i < mappings->areas->len; i++) {
        const struct area *area = &g_array_index(mappings->areas, struct area, i);
        if (area->kind == AREA_STACK ||
            (area->kind == AREA_FILE && target_module_at(heap->target, area->start)))
            search_area(&search, area);
    }
    if (heap->parts & HEAP_BLOCKS) {
        search_blocks(&search, heap);
    } else if (heap->accounts.live_blocks > 0 &&
               mappings->resident[AREA_ANONYMOUS] >= mappings->resident[AREA_HEAP] / HEAP_FRACTION) {
        g_autoptr(Heap) with_blocks = heap_read(heap->target, heap->parts | HEAP_BLOCKS, NULL);
        if (with_blocks)
            search_blocks(&search, with_blocks);
    }
}

static int most_pointers_first(const void *left, const void *right)
{
    const struct area_user *a = left, *b = right;
    return a->pointers != b->pointers ? COMPARE(b->pointers, a->pointers) : COMPARE(a->sample, b->sample);
}

static struct area_users take_first(GHashTable *users)
{
    struct area_users first = {0};
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_values(users), most_pointers_first);
    for (const GList *user = all; user && first.count < AREA_USERS; user = user->next)
        first.list[first.count++] = *(struct area_user *)user->data;
    return first;
}

GHashTable *area_users_find(const struct heap_model *heap, const struct mappings *mappings)
{
    g_autoptr(GArray) goals = g_array_new(FALSE, FALSE, sizeof(struct goal));
    for (guint i = 0; i < mappings->areas->len; i++) {
        const struct area *area = &g_array_index(mappings->areas, struct area, i);
        if (area->kind != AREA_ANONYMOUS || area->resident < SMALLEST_AREA)
            continue;
        struct goal goal = {area->start, area->end, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
        g_array_append_val(goals, goal);
    }
    search_all(heap, mappings, goals);
    GHashTable *by_area = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < goals->len; i++) {
        const struct goal *goal = &g_array_index(goals, struct goal, i);
        struct area_users users = take_first(goal->users);
        g_hash_table_insert(by_area, RANGE_AT(mappings->areas, struct area, goal->start),
                            g_memdup2(&users, sizeof users));
        g_hash_table_unref(goal->users);
    }
    return by_area;
}

/* Adds the parts of `goal` that `earlier` has no data for. */
static void add_new_parts(GArray *goals, struct goal goal, const struct target *earlier)
{
    for (uint64_t limit = goal.end, old_end; goal.start < limit; goal.start = old_end) {
        goal.end = goal.start;
        if (!target_next_data(earlier, &goal.end, &old_end, limit))
            goal.end = old_end = limit;
        if (goal.start < goal.end)
            g_array_append_val(goals, goal);
    }
}

struct area_users area_users_of_growth(const struct heap_model *heap, const struct mappings *mappings,
                                       const struct target *earlier)
{
    g_autoptr(GHashTable) users = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) goals = g_array_new(FALSE, FALSE, sizeof(struct goal));
    for (guint i = 0; i < mappings->areas->len; i++) {
        const struct area *area = &g_array_index(mappings->areas, struct area, i);
        /* Without holes, the whole area has data; if the earlier core is like that too, only new areas show.
         */
        for (uint64_t start = area->start, end;
             area->kind == AREA_ANONYMOUS && target_next_data(heap->target, &start, &end, area->end);
             start = end)
            add_new_parts(goals, (struct goal){start, end, users}, earlier);
    }
    search_all(heap, mappings, goals);
    return take_first(users);
}
