#include "cli/run/rules/text_index.h"

#include "cli/base/order.h"

#include <string.h>

/* A pattern may be megabytes of wildcards. */
enum { MOST_KEYS_OF_A_PATTERN = 8 };

void text_index_add(GArray *keys, const char *pattern, const char *wildcards, uint32_t rule)
{
    unsigned added = 0;
    do {
        pattern += strspn(pattern, wildcards);
        struct text_key key = {pattern, (uint32_t)strcspn(pattern, wildcards), rule};
        if (key.length > 0 || added == 0)
            g_array_append_val(keys, key);
        pattern += key.length;
    } while (*pattern && ++added < MOST_KEYS_OF_A_PATTERN);
}

static size_t bucket_of(const struct text_key *key, size_t buckets)
{
    size_t hash = 0;
    for (uint32_t i = 0; i < key->length; i++)
        hash = hash * 131 + (unsigned char)key->text[i];
    return hash % buckets;
}

static int compare_keys(const void *left, const void *right)
{
    const struct text_key *a = left, *b = right;
    int order = memcmp(a->text, b->text, MIN(a->length, b->length));
    return order ? order : COMPARE(a->length, b->length);
}

void text_index_finish(GArray *keys)
{
    struct text_key *all = (struct text_key *)keys->data;
    /* Texts that share a bucket are counted together, which at worst picks a key that is less rare. */
    size_t buckets = keys->len | 1;
    uint32_t *uses = g_new0(uint32_t, buckets);
    for (unsigned i = 0; i < keys->len; i++)
        uses[bucket_of(&all[i], buckets)]++;
    unsigned kept = 0;
    uint32_t fewest = 0;
    for (unsigned i = 0; i < keys->len; i++) {
        uint32_t count = all[i].length ? uses[bucket_of(&all[i], buckets)] : UINT32_MAX;
        bool is_first = kept == 0 || all[kept - 1].rule != all[i].rule;
        if (is_first || count < fewest || (count == fewest && all[i].length > all[kept - 1].length)) {
            kept += is_first;
            all[kept - 1] = all[i];
            fewest = count;
        }
    }
    g_free(uses);
    g_array_set_size(keys, kept);
    g_array_sort(keys, compare_keys);
}

/* Among keys that are longer than `depth` and agree before it, the first whose byte there is at least `byte`.
 */
static const struct text_key *first_with(const struct text_key *low, const struct text_key *high,
                                         size_t depth, unsigned byte)
{
    while (low < high) {
        const struct text_key *middle = low + (high - low) / 2;
        if ((unsigned char)middle->text[depth] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void text_index_search(const GArray *keys, const char *name, GArray *rules)
{
    if (keys->len == 0)
        return;
    const struct text_key *first = (const struct text_key *)keys->data, *end = first + keys->len;
    for (; first < end && first->length == 0; first++)
        g_array_append_val(rules, first->rule);
    /* Sorted keys serve as a trie: each further byte narrows the range of those that start alike. */
    for (; *name; name++) {
        const struct text_key *low = first, *high = end;
        for (size_t depth = 0; name[depth] && low < high; depth++) {
            low = first_with(low, high, depth, (unsigned char)name[depth]);
            high = first_with(low, high, depth, (unsigned char)name[depth] + 1);
            for (; low < high && low->length == depth + 1; low++)
                g_array_append_val(rules, low->rule);
        }
    }
}
