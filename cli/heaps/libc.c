#include "cli/heaps/libc.h"

#include "cli/base/path.h"

#include <string.h>

enum { LONGEST_MESSAGE = 64 << 10, SHORTEST_MESSAGE = 8 };

static bool name_starts_with(const struct target_module *module, const char *const *prefixes)
{

    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(path_last_part(module->path), *prefixes))
            return true;
    return false;
}

static const struct target_module *module_named(const struct target *target, const char *const *prefixes)
{
    for (size_t i = 0; i < target->module_count; i++)
        if (name_starts_with(&target->modules[i], prefixes))
            return &target->modules[i];
    return NULL;
}

const struct target_module *libc_module(const struct target *target)
{
    return module_named(target, (const char *const[]){"libc.so.6", "libc-2.", NULL});
}

const struct target_module *libc_known_replacement(const struct target *target)
{
    static const char *const allocators[] = {
        "libjemalloc", "libtcmalloc", "libmimalloc",       "libsnmalloc",   "libhardened_malloc",
        "libasan",     "libtsan",     "libclang_rt.scudo", "libclang_rt.a", "libtbbmalloc_proxy",
        "ld-musl",     NULL};
    return module_named(target, allocators);
}

const struct target_module *libc_malloc_replacement(const struct target *target)
{
    /* The loader has a malloc for its own start-up, and libmtrace passes every call on. */
    static const char *const harmless[] = {"libc.so.6", "libc-2.", "ld-linux", "ld-2.", "libmtrace", NULL};
    for (size_t i = 0; i < target->module_count; i++) {
        const struct target_module *module = &target->modules[i];
        struct global global;
        if (!name_starts_with(module, harmless) && target_find_global(target, module, "malloc", &global))
            return module;
    }
    return libc_known_replacement(target);
}

/* glibc keeps the message in a mapping of its own: the mapping's size in 32 bits, then the text. */
static const char *message_at(const struct target *target, uint64_t address)
{
    uint32_t size;
    if (address == 0 || address % SMALLEST_PAGE != 0 || !target_read(target, address, &size, sizeof size))
        return NULL;
    if (size == 0 || size % SMALLEST_PAGE != 0 || size > LONGEST_MESSAGE)
        return NULL;
    const char *text = target_string(target, address + sizeof size, size - sizeof size);
    if (!text || strlen(text) < SHORTEST_MESSAGE || !g_str_has_suffix(text, "\n"))
        return NULL;
    return text;
}

bool libc_search_data(const struct target *target, const struct target_module *module, word_test *test,
                      void *context)
{
    for (size_t n = 0; module && n < target->segment_count; n++) {
        const struct segment *segment = &target->segments[n];
        if (!(segment->permissions & PERMIT_WRITE) || segment->start < module->start ||
            segment->start >= module->end)
            continue;
        uint64_t end, limit = MIN(segment->end, module->end);
        for (uint64_t at = segment->start; target_next_data(target, &at, &end, limit); at = end) {
            const uint64_t *words = at % sizeof *words == 0 ? target_bytes(target, at, end - at) : NULL;
            for (size_t i = 0; words && i < (end - at) / sizeof *words; i++)
                if (test(target, at + i * sizeof *words, words[i], context))
                    return true;
        }
    }
    return false;
}

static bool points_to_message(const struct target *target, uint64_t address G_GNUC_UNUSED, uint64_t word,
                              void *message)
{
    const char *text = message_at(target, word);
    *(const char **)message = text;
    return text != NULL;
}

char *libc_abort_message(const struct target *target)
{
    const struct target_module *libc = libc_module(target);
    for (size_t i = 0; !libc && i < target->module_count; i++)
        if (target->modules[i].is_executable)
            libc = &target->modules[i];
    const char *text;
    return libc_search_data(target, libc, points_to_message, &text) ? g_strchomp(g_strdup(text)) : NULL;
}
