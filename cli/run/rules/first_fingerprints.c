#include "cli/run/rules/first_fingerprints.h"

#include "cli/base/path.h"

#include <inttypes.h>
#include <string.h>

enum { FRAMES_HASHED = 2, DIGITS = 16, DEFAULT_DEPTH = 16 };

bool first_version_could_find(const struct resolved_finding *finding)
{
    static const char *const checked[] = {
        "memchr",  "memcmp",     "memcpy",      "memmove", "mempcpy", "memset",  "stpcpy",
        "stpncpy", "strcasecmp", "strcat",      "strchr",  "strcmp",  "strcpy",  "strcspn",
        "strdup",  "strlen",     "strncasecmp", "strncat", "strncmp", "strncpy", "strndup",
        "strnlen", "strpbrk",    "strrchr",     "strspn",  "strstr",  NULL};
    return finding->facts.moment != MOMENT_STRING_CALL || g_strv_contains(checked, finding->facts.function);
}

static struct call_stack innermost_calls(const struct call_stack *stack, size_t depth)
{
    size_t count = 0;
    while (count < stack->count && depth > 0)
        depth -= !stack->frames[count++].inlined;
    return (struct call_stack){stack->frames, count};
}

static void hash_text(GChecksum *hash, const char *text)
{
    g_checksum_update(hash, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void hash_stack(GChecksum *hash, const struct call_stack *stack)
{
    const struct frame *first = call_stack_own_frame(stack);
    for (size_t i = 0, taken = 0; i < stack->count && taken < FRAMES_HASHED; i++) {
        const struct frame *frame = &stack->frames[i];
        if (frame != first && frame_is_system(frame))
            continue;
        hash_text(hash, frame_name(frame));
        hash_text(hash, frame->file ? path_last_part(frame->file) : "");
        taken = g_strcmp0(frame->function, "main") == 0 ? FRAMES_HASHED : taken + 1;
    }
    hash_text(hash, "");
}

static uint64_t position_in(const struct call_stack *stack)
{
    const struct frame *frame = call_stack_own_frame(stack);
    return !frame ? 0 : frame->line ? frame->line : frame->offset;
}

static bool counts_as_indirect(const struct resolved_finding *finding, unsigned guess)
{
    const struct finding *facts = &finding->facts;
    bool is_held_from_elsewhere = facts->neighbour.allocated_at != facts->block.allocated_at;
    return facts->flags & FINDING_INDIRECT && !(guess & GUESS_OTHER_HEADS && is_held_from_elsewhere);
}

/* A hash of the names, and then the positions, by which findings with the same names were numbered. */
static char *key_of(const struct resolved_finding *finding, unsigned guess)
{
    size_t depth = guess & GUESS_DEEP_STACKS ? SIZE_MAX : DEFAULT_DEPTH;
    const struct call_stack *whole = resolved_finding_main_stack(finding);
    struct call_stack fault = innermost_calls(whole, whole == &finding->stack ? SIZE_MAX : depth);
    struct call_stack allocation = innermost_calls(&finding->block.allocated_at, depth);
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    hash_text(hash, resolved_finding_kind(finding));
    hash_stack(hash, &fault);
    hash_stack(hash, &allocation);
    return g_strdup_printf("%.*s %016" PRIx64 " %016" PRIx64 " %d", DIGITS, g_checksum_get_string(hash),
                           position_in(&fault), position_in(&allocation), counts_as_indirect(finding, guess));
}

static const char *numbered(const char *key, unsigned ordinal)
{
    g_autofree char *text = g_strdup_printf("%.*s %u", DIGITS, key, ordinal);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *digits = g_strndup(ordinal == 0 ? key : hash, DIGITS);
    return g_intern_string(digits);
}

GPtrArray *first_fingerprints(const GPtrArray *findings, unsigned guess)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < findings->len; i++) {
        g_ptr_array_add(keys, key_of(findings->pdata[i], guess));
        if (first_version_could_find(findings->pdata[i]))
            g_hash_table_insert(by_key, keys->pdata[i], NULL);
    }
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(by_key), (GCompareFunc)strcmp);
    unsigned ordinal = 0;
    for (const GList *key = sorted; key; key = key->next) {
        ordinal = key->prev && strncmp(key->prev->data, key->data, DIGITS) == 0 ? ordinal + 1 : 0;
        g_hash_table_insert(by_key, key->data, (void *)numbered(key->data, ordinal));
    }
    GPtrArray *fingerprints = g_ptr_array_new();
    for (unsigned i = 0; i < keys->len; i++)
        g_ptr_array_add(fingerprints, first_version_could_find(findings->pdata[i])
                                          ? g_hash_table_lookup(by_key, keys->pdata[i])
                                          : NULL);
    return fingerprints;
}
